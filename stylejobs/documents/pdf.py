"""Paragraphs in a PDF, from the gaps, indents and type sizes of its lines."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise

from stylejobs.documents.document import Document, Kind, unless_long
from stylejobs.documents.marks import LIST_MARKER, ends_sentence
from stylejobs.documents.pdf_lines import Line, read_lines
from stylejobs.documents.plain import unwrap
from stylejobs.errors import InputError

_SAME_SIZE = 1.12
_DEEPEST_INDENT = 100
"""In points. A line further in than this starts another column."""
_WORD = re.compile(r"\w+(?:-\w+)*")


def read_pdf(raw: bytes) -> Document:
    if not (lines := read_lines(raw)):
        raise InputError("It holds no text, as a scan does not. Run text recognition (OCR) on it.")
    layout = _Layout(lines)
    groups: list[list[Line]] = []
    body: list[Line] = []
    for line in lines:
        # Footnotes come between the two parts of a paragraph that runs over a page.
        resumed = body and line.page > body[-1].page and layout.is_body(line)
        group = body if resumed or not groups else groups[-1]
        if group and layout.continues(group, line):
            group.append(line)
        else:
            groups.append(group := [line])
        body = group if layout.is_body(line) else body
    words = _whole_words([line.text.lower() for line in lines])
    texts = [unwrap(_unhyphenated([line.text for line in group], words)) for group in groups]
    return Document.joined((t, layout.kind(g, t)) for g, t in zip(groups, texts, strict=True))


class _Layout:
    """What is usual in this file."""

    def __init__(self, lines: Sequence[Line]) -> None:
        sizes: Counter[float] = Counter()
        for line in lines:
            sizes[round(line.height, 1)] += len(line.text)
        self._height = sizes.most_common(1)[0][0]
        body = [line for line in lines if self.is_body(line)]
        drops = [
            a.bottom - b.bottom
            for a, b in pairwise(body)
            if a.page == b.page and not ends_sentence(a.text)
        ]
        self._pitch = _quantile([d for d in drops if d > self._height / 2] or [self._height], 0.5)
        # A book's odd and even pages have different margins.
        rights = defaultdict(list)
        for line in body:
            rights[line.page % 2, round(line.left)].append(line.right)
        self._columns = {}
        for side, left in rights:
            near = [k for k in rights if k[0] == side and abs(k[1] - left) < _DEEPEST_INDENT]
            margin = _quantile([k[1] for k in near for _ in rights[k]], 0.1)
            self._columns[side, left] = margin, _quantile([r for k in near for r in rights[k]], 0.9)

    def is_body(self, line: Line) -> bool:
        return _alike(line.height, self._height)

    def continues(self, group: list[Line], line: Line) -> bool:
        last, in_list = group[-1], LIST_MARKER.match(group[0].text)
        ended = ends_sentence(last.text)
        if not _alike(last.height, line.height) or (
            LIST_MARKER.match(line.text) and (in_list or ended)
        ):
            return False
        drop = last.bottom - line.bottom if last.page == line.page else 0
        if drop < -line.height and line.left < last.right:  # Up the page, but to no new column.
            return False
        # Spacing may differ between paragraphs, and a picture may stand within a sentence.
        before = group[-2].bottom - last.bottom if len(group) > 1 else 0
        pitch = before if 0 < before < 3 * line.height else self._pitch
        if drop > 1.2 * max(pitch, line.height) and (
            ended or (before and not line.text[0].islower())
        ):
            return False
        if not self.is_body(last):
            return last.page == line.page and drop < 2 * line.height
        if ended and not in_list and self._indent(line) > self._indent(last) + line.height / 2:
            return False
        left, right = self._column(last)
        word = (line.right - line.left) * (len(line.text.split()[0]) + 1) / len(line.text)
        reach = last.right + word + self._indent(last) * (len(group) > 1) - left
        return reach > (0.93 if ended else 0.6) * (right - left)

    def kind(self, group: list[Line], text: str) -> Kind:
        if not self.is_body(group[0]):
            # A long passage in another font may be just what was pasted in.
            return unless_long("heading" if group[0].height > self._height else "other", text)
        inset = len(group) > 1 and all(self._indent(line) > line.height for line in group)
        return "quotation" if inset and not LIST_MARKER.match(text) else "prose"

    def _column(self, line: Line) -> tuple[float, float]:
        return self._columns.get((line.page % 2, round(line.left)), (line.left, line.right))

    def _indent(self, line: Line) -> float:
        return line.left - self._column(line)[0]


def _whole_words(lines: list[str]) -> set[str]:
    """Without the parts of those that are split over two lines."""
    return set(_WORD.findall("\n".join(lines).replace("-\n", "_")))


def _unhyphenated(lines: list[str], words: set[str]) -> list[str]:
    """Close up a word that was split over two lines, unless its hyphen belongs to it."""
    closed = lines[:1]
    for line in lines[1:]:
        head, tail = re.search(r"([^\W\d]+)-\Z", closed[-1][-40:]), re.match(r"[^\W\d]+", line)
        if head and tail and tail[0].islower():
            a, b = head[1].lower(), tail[0]
            compound = f"{a}-{b}" in words or ({a, b} <= words and a + b not in words)
            if not compound:
                closed[-1] = closed[-1][:-1] + line
                continue
        closed.append(line)
    return closed


def _alike(a: float, b: float) -> bool:
    return max(a, b) <= _SAME_SIZE * min(a, b)


def _quantile(values: Sequence[float], share: float) -> float:
    return sorted(values)[int(share * len(values))]
