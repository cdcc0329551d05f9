"""Which part of a run each document or author belongs to."""

import hashlib
from collections.abc import Collection, Iterable
from typing import Literal

Part = Literal["train", "held_out", "validation", "leaked", "unused"]
"""`held_out` chooses the checkpoint, calibration and thresholds; `validation` is only reported.

`leaked` documents share text with another part, and `unused` ones are outside `train_share`.
"""

USED_PARTS: tuple[Part, ...] = ("train", "held_out", "validation")

BOILERPLATE_DOCUMENTS = 10
"""A paragraph found in this many documents is boilerplate, and sharing it is no leak."""

_MIN_LEAK_CHARACTERS = 40


def draw(*keys: object) -> int:
    """A 63-bit number that depends on the keys alone, in every process."""
    digest = hashlib.blake2b(repr(keys).encode(), digest_size=8).digest()
    return int.from_bytes(digest) >> 1


def assign_parts(
    names: Iterable[str], share: float, seed: int, *, minimum: int, with_validation: bool
) -> dict[str, Part]:
    """Hold out a share of the names, and at least `minimum`; as many again `with_validation`."""
    order = sorted(names, key=lambda name: draw(seed, name))
    count = max(minimum, round(share * len(order)))
    parts: dict[str, Part] = dict.fromkeys(order, "train")
    parts.update(dict.fromkeys(order[:count], "held_out"))
    if with_validation:
        parts.update(dict.fromkeys(order[count : 2 * count], "validation"))
    return parts


def fingerprints(paragraphs: Collection[str]) -> list[int]:
    """One number for each distinct paragraph that is too long to recur by chance."""
    texts = {" ".join(p.split()) for p in paragraphs if len(p) >= _MIN_LEAK_CHARACTERS}
    return sorted(map(draw, texts))
