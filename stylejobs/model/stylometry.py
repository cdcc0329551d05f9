"""What can be counted in paragraphs. Models store weights for these: a change is a new format."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stylejobs.model.grams import grams
from stylejobs.model.typesetting import plain

GRAM_KINDS = ("characters", "words", "shapes")
GRAM_SLOTS = 2**17

_MARKS = r""",(?!\d) ; : \s-\s \w-\w \( \? ! \.\.+ " / & [*_~^\[>] [$%€£] \d+ [^\x00-\x7f]"""
_CASE = (
    r"\b[A-Z]{2,}\b \b[A-Z][a-z] [.!?]\s[a-z] ^[a-z] \bi\b \bI\b (?:^|[.!?]\s)(?:And|But|So|Or)\b"
)
_SLIPS = r"\s[,.?!] [a-z][,.][A-Za-z] [!?]{2} [^.!?\"')]$"
_FORMS = r"n't\b \w'(?:re|ve|ll|d|m|s)\b \b\w{9,} ly\b ing\b ed\b ,\s(?:and|but|or|so)\b"
_PATTERNS = [re.compile(p) for group in (_MARKS, _CASE, _SLIPS, _FORMS) for p in group.split()]
_WORD_CLASSES = [
    "dont cant wont im ive thats didnt doesnt isnt theyre youre theres wouldnt wasnt arent",
    *("not cannot", "me my", "we us our", "you your", "he his him she her", "they them their"),
    *("the", "of", "and", "but", "that", "which who whom", "a an", "is are", "was were had"),
    "would could should will",
]
_CLASS_OF = {word: n for n, words in enumerate(_WORD_CLASSES) for word in words.split()}
_WORD, _SENTENCE_END = re.compile(r"\w+"), re.compile(r"[.!?]\s")
_TYPING = [
    re.compile(p) for p in ("[‘’]", "'", "[“”]", '"', "…", r"\.\.\.", "[–—]", " - |--", "  ")
]

_HABITS = len(_PATTERNS) + len(_WORD_CLASSES) + 3
PAIR_WIDTH = 4 * _HABITS + len(GRAM_KINDS)
CONTEXT_WIDTH = 2 * len(_TYPING) + 2 * len(GRAM_KINDS) + 7


@dataclass(frozen=True)
class Counted:
    """One document's paragraphs."""

    habits: np.ndarray
    typing: np.ndarray
    """Whether each has each mark that `plain` removes, or its plain form."""
    grams: list[list[np.ndarray]]
    """For each kind and paragraph, its distinct slots."""

    @classmethod
    def of(cls, paragraphs: Sequence[str]) -> "Counted":
        texts = list(map(plain, paragraphs))
        typing = [[bool(mark.search(text)) for mark in _TYPING] for text in paragraphs]
        found = list(map(grams, texts))
        slots = [[np.unique(own[kind] % GRAM_SLOTS) for own in found] for kind in GRAM_KINDS]
        return cls(np.array(list(map(_habits, texts))), np.array(typing, float), slots)

    def features(self, rarity: np.ndarray) -> np.ndarray:
        """(boundaries, `PAIR_WIDTH` + `CONTEXT_WIDTH`), from each kind's weight for each slot.

        The first columns depend on a boundary's two paragraphs alone, and not on their typing.
        """
        a, b = self.habits[:-1], self.habits[1:]
        pair = [a, b, abs(a - b), np.minimum(a, b), self._overlaps(rarity, 1)]
        across = np.pad(self._overlaps(rarity, 2), ((1, 1), (0, 0)))
        typed, before = self.typing, np.arange(len(a))
        quotes = np.sign(typed[:, 0] + typed[:, 2] - typed[:, 1] - typed[:, 3])
        context = [
            typed[:-1] * typed[1:],
            abs(typed[:-1] - typed[1:]),
            across[:-1],
            across[1:],
            quotes[:-1] * quotes[1:] < 0,
            (carried := _carried(quotes)[:-1] * _carried(quotes[::-1])[::-1][1:]).clip(max=0),
            carried.clip(min=0),
            1 / (before + 1),
            1 / (len(a) - before),
            np.full(len(a), 1 / len(a)),
            np.full(len(a), np.log(min(len(a), 32))),
        ]
        return np.column_stack(pair + context).astype(np.float32)

    def _overlaps(self, rarity: np.ndarray, distance: int) -> np.ndarray:
        """The root of the weighted cosine of each paragraph and the one `distance` after it."""
        columns = []
        for weights, slots in zip(rarity, self.grams, strict=True):
            sizes = np.sqrt([weights[own].sum() + 1 for own in slots])
            pairs = zip(slots, slots[distance:], strict=False)
            shared = [weights[np.intersect1d(a, b, assume_unique=True)].sum() for a, b in pairs]
            columns.append(shared / (sizes[:-distance] * sizes[distance:]))
        return np.sqrt(np.column_stack(columns))


def rarity_of(documents: Sequence[Counted]) -> np.ndarray:
    """The squared inverse paragraph frequency of each slot: (kinds, `GRAM_SLOTS`)."""
    counts = np.ones((len(GRAM_KINDS), GRAM_SLOTS), np.float32)
    for document in documents:
        for own, slots in zip(counts, document.grams, strict=True):
            np.add.at(own, np.concatenate(slots), np.float32(1))
    return np.log((1 + sum(len(document.habits) for document in documents)) / counts) ** 2


def _habits(text: str) -> np.ndarray:
    words = _WORD.findall(text.lower())
    classes = [_CLASS_OF[word] for word in words if word in _CLASS_OF]
    marks = [len(pattern.findall(text)) for pattern in _PATTERNS]
    counts = np.concatenate([marks, np.bincount(classes, minlength=len(_WORD_CLASSES))])
    size = len(words) + 1
    lengths = [size, (len(text) + 1) / size, size / (len(_SENTENCE_END.findall(text)) + 1)]
    return np.concatenate([np.sqrt(counts / (size + 10)), np.log(lengths)])


def _carried(values: np.ndarray) -> np.ndarray:
    """The last value that is not 0, fading with each paragraph since."""
    places = np.arange(len(values))
    last = np.maximum.accumulate(np.where(values, places, 0))
    return values[last] / (1 + places - last)
