"""A text's n-grams, as hashes. Model folders store these, so a change here is a new format."""

import re
from zlib import crc32

import numpy as np

BUCKETS = 2**22
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_TOKEN = re.compile(r"\w+|[^\w\s]|\n")


def grams(text: str) -> dict[str, np.ndarray]:
    """For each kind of n-gram, the bucket of every occurrence."""
    tokens = _TOKEN.findall(text)
    words = _hashed([crc32(token.encode()) for token in tokens], [1, 2])
    return {
        "characters": _hashed(list(map(ord, text)), [4]),
        "words": words,
        "topic": words,
        "shapes": _hashed([crc32(_shape(token).encode()) for token in tokens], [1, 2, 3]),
    }


def _shape(token: str) -> str:
    """Hide names, numbers and long words, which carry the topic, and keep the grammar."""
    if token[0].isdigit():
        return re.sub(r"\d", "0", token)
    if token[0].isupper() and len(token) > 3:
        return "X"
    return f"x{token[-2:]}" if len(token) > 4 else token


def _hashed(codes: list[int], orders: list[int]) -> np.ndarray:
    units = np.array(codes, np.uint64)
    hashes, found = np.ones(len(units), np.uint64), []
    for order in range(1, max(orders) + 1):
        tail = units[order - 1 :]
        hashes = (hashes[: len(tail)] + tail) * _MULTIPLIER
        if order in orders:
            found.append(hashes // np.uint64(2**64 // BUCKETS))
    return np.concatenate(found).astype(np.int32)
