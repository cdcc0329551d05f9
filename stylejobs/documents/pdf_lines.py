"""The lines of a PDF's text, each with its place on the page."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from statistics import median
from typing import Any, NamedTuple

import pypdfium2

from stylejobs.errors import InputError

MAX_PAGES = 5000
# PDFium puts one of these in place of a hyphen and the line end after it.
_HYPHEN_AT_END = "\x02\ufffe"
_LINE = re.compile(rf"[^\s{_HYPHEN_AT_END}][^\r\n{_HYPHEN_AT_END}]*[{_HYPHEN_AT_END}]?")
_SPELLED_OUT = str.maketrans(
    {ligature: unicodedata.normalize("NFKC", ligature) for ligature in "ﬀﬁﬂﬃﬄﬅﬆ"}
    | dict.fromkeys(_HYPHEN_AT_END + "\xad", "-")
)
_PAGE_NUMBER = re.compile(r"\W*(page )?#( of #)?\W*", re.IGNORECASE)
_LONGEST_HEADER = 120


class Line(NamedTuple):
    """Lengths are in points, and `bottom` grows up the page."""

    text: str
    page: int
    left: float
    right: float
    bottom: float
    height: float


def read_lines(raw: bytes) -> list[Line]:
    """In the order of the file, without running headers and page numbers."""
    try:
        with pypdfium2.PdfDocument(raw) as file:
            if len(file) > MAX_PAGES:
                raise InputError(f"It has over {MAX_PAGES:,} pages. Split it up.")
            pages = []
            for number, page in enumerate(file):
                pages.append(list(_lines(page.get_textpage(), number)))
                page.close()
    except pypdfium2.PdfiumError:
        raise InputError("It is damaged, has a password, or is no PDF. Save it again.") from None
    edges = [_edges(page) for page in pages]
    counts = Counter(place for own in edges for place in set(own.values()))
    # Few, because each chapter may have its own header.
    repeats = 1 if len(pages) < 6 else 2
    return [
        line
        for page, own in zip(pages, edges, strict=True)
        for line in page
        if line not in own
        or not (counts[own[line]] > repeats or _PAGE_NUMBER.fullmatch(own[line][0]))
    ]


def _lines(page: Any, number: int) -> Iterator[Line]:
    # One code for each index of `get_charbox`, which `get_text_range` does not promise.
    codes = (pypdfium2.raw.FPDFText_GetUnicode(page.raw, i) for i in range(page.count_chars()))
    for match in _LINE.finditer(
        "".join(chr(code if 0 < code <= 0x10FFFF else 0xFFFD) for code in codes)
    ):
        text = match[0].rstrip()
        inked = [match.start() + i for i, character in enumerate(text) if not character.isspace()]
        sample = [*inked[:: len(inked) // 6 + 1], inked[-1]]
        lefts, bottoms, rights, tops = zip(
            *(page.get_charbox(i, loose=True) for i in sample), strict=True
        )
        height = median(top - bottom for top, bottom in zip(tops, bottoms, strict=True))
        # On some systems a character past U+FFFF comes in two halves.
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        text = text.translate(_SPELLED_OUT)
        yield Line(text, number, min(lefts), max(rights), median(bottoms), height)


def _edges(page: list[Line]) -> dict[Line, tuple[str, int]]:
    """The top and bottom lines, each with what would stay the same from page to page."""
    ordered = sorted(page, key=lambda line: line.bottom)
    return {
        line: (re.sub(r"\d+", "#", line.text), round(line.bottom))
        for line in ordered[:2] + ordered[-2:]
        if len(line.text) <= _LONGEST_HEADER
    }
