"""The writing systems that a text is in."""

import unicodedata
from collections import Counter
from collections.abc import Collection
from functools import cache

_LEAST_TRAINING_SHARE = 0.01
_MOST_FOREIGN_SHARE = 0.3


def count_letters(text: str) -> Counter[str]:
    """By script, such as `Latin`."""
    counts: Counter[str] = Counter()
    for character, count in Counter(unicodedata.normalize("NFC", text)).items():
        if character.isalpha():
            counts[_script(character)] += count
    return counts


def common_scripts(letters: Counter[str]) -> list[str]:
    return sorted(s for s, n in letters.items() if n >= _LEAST_TRAINING_SHARE * letters.total())


def foreign_script(letters: Counter[str], known: Collection[str]) -> str | None:
    """The main script that is not `known`, if those make up more than a quoted word or two."""
    foreign = Counter({script: n for script, n in letters.items() if script not in known})
    if foreign.total() > _MOST_FOREIGN_SHARE * letters.total():
        return foreign.most_common(1)[0][0]
    return None


@cache
def _script(letter: str) -> str:
    """A letter's Unicode name starts with its script."""
    word = unicodedata.name(unicodedata.normalize("NFKC", letter)[0], "Unnamed").split()[0]
    return word if word == "CJK" else word.title()
