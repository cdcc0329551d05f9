"""Paragraphs in Markdown."""

import re
from collections.abc import Iterator
from itertools import accumulate
from unicodedata import normalize

from markdown_it import MarkdownIt
from markdown_it.token import Token

from stylejobs.documents.document import Document, Kind, Paragraph, unless_long
from stylejobs.documents.marks import ends_sentence
from stylejobs.documents.plain import read_plain, unwrap

_PARSER = MarkdownIt("commonmark").enable("table")
_VERBATIM = ("fence", "code_block", "html_block", "table_open")
_FRONT_MATTER = re.compile(r"---\n\w+:.*?\n---\n", re.DOTALL)
_TWO_SENTENCES = re.compile(r"[a-z]{2}[.!?] +[A-Z]")


def read_markdown(text: str) -> Document:
    """`text` has line feeds for line ends. Offsets count its markup."""
    plain = read_plain(text)  # It also refuses a text past the limit.
    skipped = match.end() if (match := _FRONT_MATTER.match(text)) else 0
    # To the parser a bare carriage return ends a line, which would shift its line numbers.
    tokens = _PARSER.parse(text[skipped:].replace("\r", " "))
    starts = list(accumulate((len(n) + 1 for n in text[skipped:].split("\n")), initial=skipped))
    paragraphs: list[Paragraph] = []
    inside: list[str] = []
    indented = 0
    for token in tokens:
        if token.map and "table" not in inside and token.type in ("inline", *_VERBATIM):
            for first, last, own in _parts(token, token.map[0], token.map[1], len(text)):
                source = text[starts[first] : starts[last]].rstrip()
                kind = _kind(inside, own) if token.type == "inline" else "other"
                if own := own if token.type == "inline" else source.strip():
                    end = starts[first] + len(source)
                    paragraphs.append(Paragraph(starts[first], end, own, kind))
            indented += len(token.content) * (token.type == "code_block")
        if token.nesting > 0:
            inside.append(token.tag)
        elif token.nesting < 0:
            inside.pop()
    # Paragraphs that start with a tab are code to Markdown, but not to whoever typed them.
    return plain if 2 * indented > len(text) else Document(text, paragraphs)


def _parts(token: Token, first: int, last: int, characters: int) -> Iterator[tuple[int, int, str]]:
    """Lines and words. Markdown runs paragraphs together that were typed one a line."""
    lines = token.content.split("\n") if token.type == "inline" else []
    whole = len(lines) == last - first > 1 and all(ends_sentence(n.rstrip("*_ ")) for n in lines)
    if whole and (2 * len(token.content) > characters or _TWO_SENTENCES.search(token.content)):
        for number, line in enumerate(lines, first):
            yield number, number + 1, _words(_PARSER.parseInline(line.strip())[0])
    else:
        yield first, last, _words(token)


def _words(inline: Token) -> str:
    pieces = []
    for child in inline.children or []:
        tag = child.content.lower() if child.type == "html_inline" else ""
        if child.type.endswith("break") or tag.startswith("<br"):
            pieces.append("\n")
        elif not tag and child.type != "image":
            pieces.append(child.content)
    return unwrap(list(filter(None, normalize("NFC", "".join(pieces)).split("\n"))))


def _kind(inside: list[str], text: str) -> Kind:
    if text.startswith("[^"):
        return "other"
    if "blockquote" in inside:
        return "quotation"
    if inside[-1].startswith("h"):
        return "heading"
    return unless_long("list", text) if "li" in inside else "prose"
