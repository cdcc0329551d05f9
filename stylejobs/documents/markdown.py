"""Paragraphs in Markdown."""

from itertools import accumulate
from unicodedata import normalize

from markdown_it import MarkdownIt
from markdown_it.token import Token

from stylejobs.documents.document import Document, Kind, Paragraph, unless_long
from stylejobs.documents.plain import read_plain, unwrap

_VERBATIM = ("fence", "code_block", "html_block", "table_open")


def read_markdown(text: str) -> Document:
    """`text` has line feeds for line ends. Offsets count its markup."""
    plain = read_plain(text)
    # To the parser a bare carriage return ends a line, which would shift its line numbers.
    tokens = MarkdownIt("commonmark").enable("table").parse(text.replace("\r", " "))
    starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    paragraphs = []
    inside: list[str] = []
    for token in tokens:
        if token.map and "table" not in inside and token.type in ("inline", *_VERBATIM):
            start, end = (starts[line] for line in token.map)
            source = text[start:end].rstrip()
            if own := _words(token) if token.type == "inline" else source.strip():
                kind = _kind(inside, own) if token.type == "inline" else "other"
                paragraphs.append(Paragraph(start, start + len(source), own, kind))
        if token.nesting > 0:
            inside.append(token.tag)
        elif token.nesting < 0:
            inside.pop()
    # Markdown runs a text of one paragraph a line together, which whoever typed it did not mean.
    for p in paragraphs:
        most = p.kind == "prose" and 2 * (p.end - p.start) > len(text)
        if most and sum(p.start <= own.start < p.end for own in plain.paragraphs) > 1:
            return plain
    return Document(text, paragraphs)


def _words(inline: Token) -> str:
    pieces = [
        "\n" if child.type.endswith("break") else child.content
        for child in inline.children or []
        if child.type not in ("image", "html_inline")
    ]
    return unwrap(normalize("NFC", "".join(pieces)).split("\n"))


def _kind(inside: list[str], text: str) -> Kind:
    if "blockquote" in inside:
        return "quotation"
    if inside[-1].startswith("h"):
        return "heading"
    return unless_long("list", text) if "li" in inside else "prose"
