"""Paragraphs in plain text: one a line, between blank lines, or hard-wrapped."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple
from unicodedata import normalize

from stylejobs.documents.document import MAX_LINES, Document, Kind, Paragraph
from stylejobs.documents.marks import LIST_MARKER, ends_sentence
from stylejobs.errors import InputError

_NARROWEST_WRAP, _WIDEST_WRAP = 25, 160
_WIDEST_VERSE = 100
_BROKEN_WORD = re.compile(r"[^\W\d][-–—]\Z|\w--\Z")


class Line(NamedTuple):
    start: int
    end: int
    text: str
    """In one Unicode form, so that its width is the same however it was saved."""
    indent: int
    blanks_before: int

    @property
    def width(self) -> int:
        return self.indent + len(self.text)


class _Wrap(NamedTuple):
    """A paragraph ends with a line that would be no wider than this with the next word on it."""

    within_sentence: float
    after_sentence: float
    spacing: int
    """Blank lines between the lines of a paragraph."""


def read_plain(text: str) -> Document:
    lines = list(_lines(text))
    wrap = _wrapping(lines) or _stanzas(lines)
    groups: list[list[Line]] = []
    for line in lines:
        if groups and wrap and _continues(groups[-1], line, wrap):
            groups[-1].append(line)
        else:
            groups.append([line])
    margin = min((line.indent for group in groups for line in group[1:]), default=0)
    paragraphs = []
    for group in groups:
        inset = len(group) > 1 and all(line.indent > margin + 1 for line in group)
        kind: Kind = "quotation" if inset and not LIST_MARKER.match(group[0].text) else "prose"
        end = group[-1].end
        paragraphs.append(Paragraph(group[0].start, end, unwrap([n.text for n in group]), kind))
    return Document(text, paragraphs)


def unwrap(lines: Sequence[str]) -> str:
    """Join lines with spaces, but for those that were broken after a hyphen or dash."""
    return "".join(line + ("" if _BROKEN_WORD.search(line[-3:]) else " ") for line in lines).strip()


def line_end(text: str) -> str:
    """Only a line feed ends a line, unless the text has old Macintosh line ends.

    PAN's paragraphs may hold a bare carriage return, and `splitlines` would shift their labels.
    """
    return "\n" if "\n" in text else "\r"


def _lines(text: str) -> Iterator[Line]:
    if text.count(line_end(text)) > MAX_LINES:
        raise InputError(f"The text has over {MAX_LINES:,} lines. Split it up.")
    start = blanks = 0
    for raw in text.split(line_end(text)):
        spaced = raw.replace("\ufeff", " ")
        if own := spaced.strip():
            lead = len(spaced) - len(spaced.lstrip())
            indent = len(raw[:lead].replace("\ufeff", "").expandtabs(4))
            composed = normalize("NFC", raw[lead : lead + len(own)])
            yield Line(start + lead, start + lead + len(own), composed, indent, blanks)
        start, blanks = start + len(raw) + 1, 0 if own else blanks + 1


def is_wrapped(text: str) -> bool:
    return _wrapping(list(_lines(text))) is not None


def _wrapping(lines: Sequence[Line]) -> _Wrap | None:
    """Wrapping leaves most lines nearly full, and in the middle of a sentence."""
    if not lines:
        return None
    # In a double-spaced text it takes two blank lines to end a paragraph.
    spacing = min([1, *(line.blanks_before for line in lines[1:])])
    adjacent = [(a, b) for a, b in pairwise(lines) if b.blanks_before == spacing]
    # A passage that was pasted in may be unwrapped.
    joints = [(a, b) for a, b in adjacent if a.width <= _WIDEST_WRAP]
    if len(joints) <= max(len(adjacent) / 2, 2 * spacing):
        return None
    width = sorted(a.width for a, _ in joints)[len(joints) * 9 // 10]
    full = [(a, b) for a, b in joints if _with_next_word(a, b) > 0.8 * width]
    broken = [(a, b) for a, b in full if not ends_sentence(a.text) and not b.text[0].isupper()]
    if width < _NARROWEST_WRAP or 2 * len(full) < len(joints) or 3 * len(broken) <= len(full):
        return None
    reaches = sorted(_with_next_word(a, b) for a, b in broken)
    overflow = min(width, reaches[len(reaches) // 20] - 1)
    spaced = len(adjacent) < len(lines) - 1
    return _Wrap(0.6 * width, 0.8 * overflow if spaced else overflow, spacing)


def _stanzas(lines: Sequence[Line]) -> _Wrap | None:
    """Verse, addresses and a sentence a line still have blank lines between paragraphs."""
    narrow = sum(line.width <= _WIDEST_VERSE for line in lines) >= 0.85 * len(lines)
    return _Wrap(0, 0, 0) if narrow and any(line.blanks_before for line in lines[1:]) else None


def _continues(group: list[Line], line: Line, wrap: _Wrap) -> bool:
    first, last = group[0], group[-1]
    in_list, ended = LIST_MARKER.match(first.text), ends_sentence(last.text)
    if line.blanks_before > wrap.spacing or max(last.width, line.width) > 1.5 * _WIDEST_WRAP:
        return False
    # A quotation has ">" on every line, or on its first only.
    quoted = line.text.startswith(">")
    if quoted != last.text.startswith(">") and (quoted or len(group) > 1):
        return False
    # A wrapped sentence may also put a dash or a number at the start of a line.
    if LIST_MARKER.match(line.text) and (in_list or last.text.endswith(":")):
        return False
    if ended and not in_list and line.indent > last.indent:
        return False
    return _with_next_word(last, line) > (wrap.after_sentence if ended else wrap.within_sentence)


def _with_next_word(line: Line, following: Line) -> int:
    return line.width + 1 + len(following.text.split(maxsplit=1)[0])
