"""Sentences, for finding a change of author inside a paragraph."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, get_args

from sentencex import get_sentence_boundaries

from stylejobs.documents.document import Document, Paragraph
from stylejobs.documents.marks import apparent_kind, references

Unit = Literal["paragraph", "sentence"]
UNITS: tuple[Unit, ...] = get_args(Unit)

_TOKEN = re.compile(r"[A-Za-z0-9]+|\S")
_LONGEST_MARKUP = 500


def sentences(text: str) -> list[slice]:
    """Without the space around them. The rules for abbreviations are those of English."""
    spans = []
    for found in get_sentence_boundaries("en", text):
        own = text[found["start_index"] : found["end_index"]]
        if stripped := own.strip():
            start = found["start_index"] + own.index(stripped)
            spans.append(slice(start, start + len(stripped)))
    return spans


def in_units(document: Document, unit: Unit) -> Document:
    """For `sentence`, with each sentence of prose in the place of a paragraph."""
    if unit == "paragraph" or document.divided:
        return document
    cited, units = references(document), []
    for number, paragraph in enumerate(document.paragraphs):
        if number in cited:  # Once all is in short sentences, nothing shows where their list ends.
            units.append(replace(paragraph, kind="other"))
        elif paragraph.kind == apparent_kind(paragraph.text) == "prose":
            units += _split(paragraph, document.text)
        else:
            units.append(paragraph)
    return Document(document.text, units, divided=True)


def _split(paragraph: Paragraph, source: str) -> Iterator[Paragraph]:
    """The source may hold markup and line breaks that the text lacks, so follow it word by word."""
    texts = [paragraph.text[span] for span in sentences(paragraph.text)] or [paragraph.text]
    place = paragraph.start
    for number, text in enumerate(texts, 1):
        starts = [] if number > 1 else [place]
        for token in _TOKEN.findall(text):
            reach = min(paragraph.end, place + len(token) + _LONGEST_MARKUP)
            # A letter with an accent may be in another Unicode form there, and recur further on.
            if not token.isascii() and token.isalpha():
                reach = min(reach, place + len(token) + 2)
            if (found := source.find(token, place, reach)) >= 0:
                starts.append(found)
                place = found + len(token)
        yield Paragraph(
            min(starts, default=place), place if number < len(texts) else paragraph.end, text
        )
