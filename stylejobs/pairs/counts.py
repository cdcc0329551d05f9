"""What a corpus holds, and whether that is enough."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from stylejobs.errors import InputError
from stylejobs.pairs.splits import USED_PARTS


@dataclass(frozen=True, kw_only=True)
class Count:
    """What one part of one corpus holds."""

    corpus: str
    part: str
    documents: int
    paragraphs: int
    changes: int
    same_pairs: int
    different_pairs: int


@dataclass(frozen=True, kw_only=True)
class TextCount:
    """The same for verification. Pairs are the given cases, or else all that can be drawn."""

    corpus: str
    part: str
    authors: int
    texts: int
    same_pairs: int
    different_pairs: int


def add_up(tallies: Iterable[dict[str, Any]]) -> list[Count]:
    totals: dict[tuple[str, str], Counter[str]] = {}
    for row in tallies:
        totals.setdefault((row.pop("corpus"), row.pop("part")), Counter()).update(row)
    return [Count(corpus=c, part=p, **total) for (c, p), total in sorted(totals.items())]


def check_labels(counts: Iterable[Count], parts: Sequence[str] = USED_PARTS) -> None:
    """Refuse a corpus that cannot train, calibrate or score a model."""
    documents: Counter[str] = Counter()
    changes: Counter[str] = Counter()
    others: Counter[str] = Counter()
    for count in counts:
        documents[count.part] += count.documents
        changes[count.part] += count.changes
        others[count.part] += count.paragraphs - count.documents - count.changes
    for part in parts:
        if not (changes[part] and others[part]):
            leaked = f" {documents['leaked']} more share text with another part, and were left out."
            raise InputError(
                f"The {part} part ({documents[part]} documents) has {changes[part]} boundaries "
                f"with a change and {others[part]} without, and needs both."
                f"{leaked if documents['leaked'] else ''} Add documents with the missing label."
            )
