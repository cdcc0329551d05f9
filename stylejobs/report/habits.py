"""Habits that a reader can count. They describe texts, and have no part in any score."""

import re
from dataclasses import dataclass
from math import sqrt

_WORD = re.compile(r"\w+(?:['’]\w+)*")
_COUNTED = {
    "Sentences": r"(?<![.!?])[.!?]++[\"”’')]*+(?:\s++(?=[^a-z])|\Z)",
    "Commas": r",(?!\d)",
    "Semicolons": r";",
    "Colons": r":(?![\d/])",
    "Dashes": r"[–—]|--+|\s-\s",
    "Brackets": r"\(",
    "Question marks": r"\?",
    "Exclamation marks": r"!",
    "Ellipses": r"\.\.\.+|…",
    "Straight quotes and apostrophes": r"['\"]",
    "Curly quotes and apostrophes": r"[‘’“”]",
    "Contractions (don’t, we’re)": r"(?i)\w(?:n['’]t|['’](?:re|ve|ll|d|m))\b",
    "Words of 9 letters or more": r"\b[^\W\d]{9,}",
    "Words in capitals": r"\b[A-Z]{2,}\b",
    "Numbers": r"\b\d[\d.,]*",
    "Words in -ly": r"\wly\b",
    "I, me, my": r"(?i)\b(?:i|me|my)\b",
    "We, us, our": r"\b(?:[Ww]e|us|[Oo]ur)\b",
    "You, your": r"(?i)\byour?\b",
} | {f"“{word}”": rf"(?i)\b{word}\b" for word in ("the", "of", "and", "but", "that", "which")}
_LEAST_DEVIATIONS = 1.5


@dataclass(frozen=True)
class Habit:
    name: str
    counts: tuple[int, int]
    rates: tuple[float, float]
    """In 100 words."""
    deviations: float
    """How far the counts are from one shared rate, were each use independent."""


def differences(first: str, second: str, most: int) -> list[Habit]:
    """The habits that differ most, of those that differ by more than a stray use or two."""
    m, n = (max(len(_WORD.findall(text)), 1) for text in (first, second))
    habits = []
    for name, pattern in _COUNTED.items():
        a, b = (len(re.findall(pattern, text)) for text in (first, second))
        deviations = abs(a * n - b * m) / sqrt(max(a + b, 1) * m * n)
        if deviations >= _LEAST_DEVIATIONS and a + b > 2:
            habits.append(Habit(name, (a, b), (100 * a / m, 100 * b / n), deviations))
    return sorted(habits, key=lambda habit: -habit.deviations)[:most]
