"""Paragraphs in a Word file, as it reads with its tracked changes accepted."""

import re
from collections.abc import Iterator
from functools import cache
from io import BytesIO
from typing import Any
from unicodedata import normalize
from zipfile import ZipFile

import docx
from docx.enum.style import WD_STYLE_TYPE

from stylejobs.documents.document import Document, Kind, unless_long
from stylejobs.documents.plain import unwrap
from stylejobs.errors import InputError

_MAX_UNPACKED_MB = 512
_MAX_XML_MB = 64
_STYLES: dict[str, Kind] = {
    "heading": "heading",
    "title": "heading",
    "quot": "quotation",
    "block text": "quotation",
    "list": "list",
    "caption": "other",
    "toc": "other",
    "bibliography": "other",
    "code": "other",
}
_MAX_STYLE_DEPTH = 20
# python-docx's own `text` leaves out tracked insertions, content controls and fields.
_PARAGRAPHS = ".//w:p[not(ancestor::w:txbxContent)]"
_RUNS = ".//w:r[not(ancestor::w:del or ancestor::w:moveFrom or ancestor::w:txbxContent)]"


def read_word(raw: bytes) -> Document:
    try:
        members = ZipFile(BytesIO(raw)).infolist()
        xml = sum(m.file_size for m in members if not m.filename.startswith("word/media/"))
        if (
            sum(m.file_size for m in members) > _MAX_UNPACKED_MB * 2**20
            or xml > _MAX_XML_MB * 2**20
        ):
            raise InputError(
                f"It unpacks to over {_MAX_XML_MB} MB of text, or {_MAX_UNPACKED_MB} MB in all. "
                "Split it up."
            )
        return Document.joined(_paragraphs(docx.Document(BytesIO(raw))))
    except InputError:
        raise
    except Exception:  # Damage comes out of zipfile, zlib, lxml and python-docx as many types.
        raise InputError(
            "It is damaged, has a password, or is no Word file. Save it again as .docx."
        ) from None


def _paragraphs(file: Any) -> Iterator[tuple[str, Kind]]:
    @cache
    def styled(style_id: str | None) -> Kind:
        style = file.styles.get_by_id(style_id, WD_STYLE_TYPE.PARAGRAPH)
        for _ in range(_MAX_STYLE_DEPTH):
            if style is None:
                break
            for word, kind in _STYLES.items():
                if word in (style.name or "").lower():
                    return kind
            style = style.base_style
        return "prose"

    for element in file.element.body.xpath(_PARAGRAPHS):
        kind = styled(element.style)
        if kind == "prose" and element.xpath("./w:pPr/w:numPr/w:numId[@w:val != '0']"):
            kind = "list"
        boxed = kind == "prose" and bool(element.xpath("ancestor::w:tc"))
        whole = normalize("NFC", "".join(run.text for run in element.xpath(_RUNS)))
        # Two manual line breaks look like a new paragraph.
        for part in re.split(r"\n\s*\n", whole):
            if text := unwrap([line.strip() for line in part.split("\n")]):
                if boxed or kind == "list":
                    yield text, unless_long("other" if boxed else "list", text)
                else:
                    yield text, kind
