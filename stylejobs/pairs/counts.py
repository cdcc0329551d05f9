"""What a corpus holds, and whether that is enough."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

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


def check_labels(counts: Iterable[Count]) -> None:
    """Refuse a corpus that cannot train, calibrate or score a model."""
    documents: Counter[str] = Counter()
    changes: Counter[str] = Counter()
    others: Counter[str] = Counter()
    for count in counts:
        documents[count.part] += count.documents
        changes[count.part] += count.changes
        others[count.part] += count.paragraphs - count.documents - count.changes
    for part in USED_PARTS:
        if not (changes[part] and others[part]):
            leaked = f" {documents['leaked']} more share text with validation and were set aside."
            raise InputError(
                f"The {part} part ({documents[part]} documents) has {changes[part]} boundaries "
                f"with a change and {others[part]} without, and needs both."
                f"{leaked if documents['leaked'] else ''} Add documents with the missing label."
            )
