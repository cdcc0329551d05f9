"""A document: its text, and where each paragraph lies in it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Kind = Literal["prose", "heading", "quotation", "list", "other"]
"""`other` is a table, code, a caption, a note or a reference."""

MAX_LINES = 1_000_000
_LONGEST_ITEM = 300
"""In characters. A longer list item or table cell is a numbered or boxed paragraph."""


@dataclass(frozen=True, slots=True)
class Paragraph:
    start: int
    end: int
    """With `start`, a slice of the document's text."""
    text: str
    """As it is read: on one line, and without markup."""
    kind: Kind = "prose"
    """What the file's styles, markup or layout make it."""


@dataclass(frozen=True)
class Document:
    text: str
    paragraphs: list[Paragraph]
    divided: bool = False
    """Whether its paragraphs are the units to compare, and are not to be cut into sentences."""

    @classmethod
    def joined(cls, paragraphs: Iterable[tuple[str, Kind]]) -> "Document":
        """The document that has these paragraphs, one a line."""
        found, start = [], 0
        for text, kind in paragraphs:
            found.append(Paragraph(start, start + len(text), text, kind))
            start += len(text) + 1
        return cls("\n".join(paragraph.text for paragraph in found), found)


def unless_long(kind: Kind, text: str) -> Kind:
    return kind if len(text) <= _LONGEST_ITEM else "prose"
