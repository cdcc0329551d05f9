"""Composing documents, by one author or several, from texts labelled by author."""

import random
import re
from collections.abc import Iterable, Iterator

from stylejobs.corpora.text import paragraphs

_MIN_WORDS, _MAX_WORDS = 20, 150
_SENTENCE_END = re.compile(r"[.!?][\"'”’)]*$")
_MAX_PASSAGE_PARAGRAPHS = 3
_LONG_PASSAGES, _LONG_PASSAGE_PARAGRAPHS = 0.12, (4, 10)
"""A long passage is a document of its own, as most real documents have one author."""
_DOCUMENT_PASSAGES = (2, 4)
_SAME_AUTHOR_JOINS = 0.2
"""Some joins keep the author and change the text, so that a new topic is not a new author."""

Passage = list[str]
"""Consecutive paragraphs of one text."""


def passages(text: str, seed: int) -> Iterator[Passage]:
    """Cut a whole text into passages, most of one to three paragraphs."""
    draw = random.Random(seed)
    units, start = _sized_paragraphs(text), 0
    while start < len(units):
        long = draw.random() < _LONG_PASSAGES
        size = draw.randint(*_LONG_PASSAGE_PARAGRAPHS if long else (1, _MAX_PASSAGE_PARAGRAPHS))
        yield units[start : start + size]
        start += size


def compose(labelled: Iterable[tuple[str, Passage]], seed: int) -> Iterator[list[tuple[str, str]]]:
    """Yield documents, as (author, paragraph), that use each (author, passage) once."""
    draw = random.Random(seed)
    by_author: dict[str, list[Passage]] = {}
    for author, passage in labelled:
        if len(passage) > _MAX_PASSAGE_PARAGRAPHS:
            yield [(author, unit) for unit in passage]
        else:
            by_author.setdefault(author, []).append(passage)

    turns: list[tuple[str, list[Passage]]] = []
    for author, own in by_author.items():
        draw.shuffle(own)
        for index, passage in enumerate(own):
            if not index or draw.random() >= _SAME_AUTHOR_JOINS:
                turns.append((author, []))
            turns[-1][1].append(passage)
    draw.shuffle(turns)

    stream = [(author, passage) for author, turn in turns for passage in turn]
    start = 0
    while start < len(stream):
        end = start + draw.randint(*_DOCUMENT_PASSAGES)
        end += end == len(stream) - 1
        yield [(author, unit) for author, passage in stream[start:end] for unit in passage]
        start = end


def _sized_paragraphs(text: str) -> list[str]:
    """Paragraphs, with short ones joined to the next and long ones cut after a sentence."""
    units: list[list[str]] = [[]]
    for paragraph in paragraphs(text):
        words = paragraph.split()
        for index, word in enumerate(words, 1):
            units[-1].append(word)
            size, left = len(units[-1]), len(words) - index
            at_end = size >= _MIN_WORDS and not left
            too_long = size >= _MAX_WORDS // 2 and size + left > _MAX_WORDS
            if at_end or size >= 2 * _MAX_WORDS or (too_long and _SENTENCE_END.search(word)):
                units.append([])
    if len(units) > 1 and len(units[-1]) < _MIN_WORDS:
        tail = units.pop()
        units[-1] += tail
    return [" ".join(unit) for unit in units if unit]
