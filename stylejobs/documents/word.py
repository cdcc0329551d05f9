"""Paragraphs in a Word file, as it reads with its tracked changes accepted."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache, partial
from io import BytesIO
from itertools import groupby
from operator import itemgetter
from typing import Any
from unicodedata import normalize
from zipfile import ZipFile

import docx
from docx.enum.style import WD_STYLE_TYPE

from stylejobs.documents.document import Document, Kind, unless_long
from stylejobs.documents.plain import is_wrapped, read_plain
from stylejobs.errors import InputError

_MAX_UNPACKED_MB = 512
_MAX_XML_MB = 64
_STYLES: dict[str, Kind] = {
    "heading|title|subtitle": "heading",
    "quot|block ?(?:quote|text)": "quotation",
    "list": "list",
    r"caption|toc\b|bibliography|code\b": "other",
}
_QUOTATION_TWIPS = 500
_MAX_STYLE_DEPTH = 20
# python-docx's own `text` leaves out tracked insertions, content controls and fields.
_PARAGRAPHS = ".//w:p[not(ancestor::w:txbxContent)]"
_RUNS = (
    ".//w:r[not(ancestor::w:del or ancestor::w:moveFrom or ancestor::w:txbxContent)]"
    "[not(w:rPr/w:vanish[not(@w:val = '0' or @w:val = 'false')])]"
)
_NUMBERED = "./w:pPr/w:numPr/w:numId[@w:val != '0']"
_INDENT = "./w:pPr/w:ind[not(@w:hanging > 0)]/@w:*[local-name()='left' or local-name()='start']"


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
            "It is damaged, has a password, is Strict Open XML, or is no Word file. Save it again "
            "as an ordinary .docx."
        ) from None


def _paragraphs(file: Any) -> Iterator[tuple[str, Kind]]:
    """Text that was pasted in may come as a paragraph for each line, or as one for them all."""
    for kind, run in groupby(_marked(file), key=itemgetter(1)):
        texts = [text for text, _ in run]
        if kind == "prose" and is_wrapped(joined := "\n".join(texts)):
            texts = [joined]
        for text in texts:
            for paragraph in read_plain(text).paragraphs:
                yield paragraph.text, kind


def _marked(file: Any) -> Iterator[tuple[str, Kind]]:
    """Word's own paragraphs, empty ones too."""
    elements = file.element.body.xpath(_PARAGRAPHS)
    texts = [normalize("NFC", "".join(run.text for run in e.xpath(_RUNS))) for e in elements]
    indents: Counter[int] = Counter()
    for element, text in zip(elements, texts, strict=True):
        indents[_indent(element)] += len(text)
    margin = min((i for i, n in indents.items() if 4 * n >= indents.total()), default=0)
    styled, carried = cache(partial(_styled, file)), ""
    for element, text in zip(elements, texts, strict=True):
        carried += text
        if element.xpath("./w:pPr/w:rPr/w:del") and element is not elements[-1]:
            continue
        kind = styled(element.style)
        if kind == "list" or (kind == "prose" and element.xpath(_NUMBERED)):
            kind = unless_long("list", carried)
        elif kind == "prose" and element.xpath("ancestor::w:tc"):
            kind = unless_long("other", carried)
        elif kind == "prose" and _indent(element) >= margin + _QUOTATION_TWIPS:
            kind = "quotation"
        yield carried, kind
        carried = ""


def _styled(file: Any, style_id: str | None) -> Kind:
    style = file.styles.get_by_id(style_id, WD_STYLE_TYPE.PARAGRAPH)
    for _ in range(_MAX_STYLE_DEPTH):
        if style is None:
            break
        for pattern, kind in _STYLES.items():
            if re.search(rf"\b(?:{pattern})", (style.name or "").lower()):
                return kind
        style = style.base_style
    return "prose"


def _indent(element: Any) -> int:
    """Of all its lines, in twentieths of a point."""
    found = element.xpath(_INDENT)
    return int(found[0]) if found and found[0].isdecimal() else 0
