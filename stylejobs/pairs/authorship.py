"""Who wrote each distinct text of a corpus, as far as names and labels prove it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from scipy.cluster.hierarchy import DisjointSet

from stylejobs.errors import InputError


class Entry(NamedTuple):
    """One occurrence of a text in a corpus, without the text."""

    corpus: str
    validation: bool
    row: int
    """Names the row that holds its text."""
    key: int
    """A hash of the text."""
    author: str
    """Empty where the corpus gives no name."""
    case: str
    """The place of the case that it occurs in, if any."""
    questioned: bool
    same_author: bool


class Question(NamedTuple):
    """A case, as keys of texts."""

    known: list[int]
    questioned: int
    same_author: bool
    validation: bool


@dataclass(frozen=True)
class Authorship:
    authors: dict[int, int]
    """By a text's key. As in a pile, an author with no name is below 0."""
    rivals: set[tuple[int, int]]
    questions: dict[str, Question]
    disputed: set[int]
    """Texts that stand under two names. They prove nothing."""


def prove(entries: Sequence[Entry]) -> Authorship:
    """Join texts that a name or a chain of same-author labels gives to one person."""
    names: dict[int, set[str]] = defaultdict(set)
    sides: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        names[entry.key].update([entry.author] if entry.author else [])
        if entry.case:
            sides[entry.case].append(entry)
    questions = {
        place: Question(
            [entry.key for entry in own if not entry.questioned],
            next(entry.key for entry in own if entry.questioned),
            own[0].same_author,
            own[0].validation,
        )
        for place, own in sides.items()
    }
    disputed = {key for key, own in names.items() if len(own) > 1}
    # A text stands for its author where nothing names one.
    node = {key: min(own) if len(own) == 1 else key for key, own in names.items()}
    proofs = {p: q for p, q in questions.items() if disputed.isdisjoint([*q.known, q.questioned])}

    people = DisjointSet(sorted(set(node.values()), key=str))
    for known, questioned, same_author, _ in proofs.values():
        for key in known[1:] + [questioned] * same_author:
            people.merge(node[known[0]], node[key])
    numbers: dict[str | int, int] = {}
    for number, person in enumerate(people.subsets()):
        has_name = any(isinstance(member, str) for member in person)
        numbers |= dict.fromkeys(person, number if has_name else -1 - number)
    authors = {key: numbers[node[key]] for key in sorted(node)}

    rivals = set()
    for place, (known, questioned, same_author, _) in proofs.items():
        a, b = sorted([authors[known[0]], authors[questioned]])
        if a == b and not same_author:
            raise InputError(
                f"{place} is labelled as having different authors, but its texts are equal, or "
                "other cases give them one author. Fix or remove the wrong case."
            )
        if a < 0 and not same_author:
            rivals.add((a, b))
    return Authorship(authors, rivals, questions, disputed)
