"""Splitting a verification corpus by author and dealing it into piles, from hashes alone."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from scipy.cluster.hierarchy import DisjointSet

from stylejobs.errors import InputError
from stylejobs.pairs.authorship import Authorship, Entry, Question, prove
from stylejobs.pairs.counts import TextCount
from stylejobs.pairs.piles import Pile, Trial
from stylejobs.pairs.plan import assign_authors
from stylejobs.pairs.splits import USED_PARTS, draw
from stylejobs.training.settings import Settings

PILE_TEXTS = 3000
_PILE_CASES = 1000
_RUN_TEXTS = 8
"""An author's texts are dealt in runs of this many, so that every pile has same-author pairs."""
_MIN_GROUPS = 12


@dataclass(frozen=True)
class Deal:
    piles: list[Pile]
    """Without their texts."""
    rows: list[list[int]]
    """For each pile, the rows that hold its texts."""
    counts: list[TextCount]


def deal(entries: Sequence[Entry], check_texts: int, *, training: Settings | None) -> Deal:
    """Without `training`, all but the corpus's own validation is `held_out`, to calibrate on.

    A `reference` pile repeats some training texts, as a sample of how people write.
    """
    by_corpus = defaultdict(list)
    for entry in entries:
        by_corpus[entry.corpus].append(entry)
    reported = {entry.key for entry in entries if entry.validation}
    check_texts = -(-check_texts // len(by_corpus))
    result = Deal([], [], [])
    for name, own in sorted(by_corpus.items()):
        corpus = _Corpus(name, prove(own), training.seed if training else 0)
        parts = corpus.split(own, reported, training)
        sample = corpus.balanced(parts["held_out"])
        parts["held_out"] = sample[:check_texts]
        parts["unused"] += sample[check_texts:]

        piles = [
            *corpus.piles("train", parts["train"]),
            *corpus.piles("reference", corpus.balanced(parts["train"])[:check_texts]),
            *corpus.piles("held_out", parts["held_out"]),
            *corpus.reported(parts["validation"]),
        ]
        row_of = {entry.key: entry.row for entry in own}
        result.piles.extend(pile for pile, _ in piles)
        result.rows.extend([row_of[key] for key in keys] for _, keys in piles)
        for part, keys in sorted(parts.items()):
            labels = [pile.label_counts() for pile, _ in piles if pile.part == part]
            count = TextCount(
                corpus=name,
                part=part,
                authors=len({corpus.authors[key] for key in keys}),
                texts=len(keys),
                same_pairs=sum(same for same, _ in labels),
                different_pairs=sum(different for _, different in labels),
            )
            result.counts.extend([count] if keys else [])
    _check(result.counts, USED_PARTS if training else ["held_out"])
    return result


class _Corpus:
    def __init__(self, name: str, authorship: Authorship, seed: int) -> None:
        self.name, self.authorship, self.seed = name, authorship, seed
        self.authors = authorship.authors
        # Authors with no name stay with their rivals, or the labels between them would be lost.
        linked = DisjointSet(self.authors.values())
        for a, b in sorted(authorship.rivals):
            linked.merge(a, b)
        self.groups = {key: linked[author] for key, author in self.authors.items()}
        sizes = Counter(self.groups.values())
        if len(sizes) < _MIN_GROUPS or 2 * max(sizes.values()) > len(self.authors):
            self.groups = self.authors

    def split(
        self, entries: Sequence[Entry], reported: Collection[int], settings: Settings | None
    ) -> defaultdict[str, list[int]]:
        """The keys in each part. `reported` are the validation texts of all corpora."""
        validation = {entry.key for entry in entries if entry.validation}
        leaked = {author for key, author in self.authors.items() if key in reported}
        parts = defaultdict(list)
        free = []
        for key, author in self.authors.items():
            if key in validation:
                parts["validation"].append(key)
            elif key in self.authorship.disputed:
                parts["disputed"].append(key)
            elif author in leaked:
                parts["leaked"].append(key)
            else:
                free.append(key)
        if settings is None or not free:
            parts["held_out"] = free
            return parts
        groups = {str(self.groups[key]) for key in free}
        assigned = assign_authors(
            self.name, groups, settings.held_out_share, self.seed, with_validation=not validation
        )
        for key in free:
            part = assigned[str(self.groups[key])]
            unused = part == "train" and draw(self.seed, key) >= settings.train_share * 2**63
            parts["unused" if unused else part].append(key)
        return parts

    def balanced(self, keys: Sequence[int]) -> list[int]:
        """In an order whose every beginning has many authors, each with several texts."""
        runs = self._runs(keys)
        return sorted(runs, key=lambda k: (runs[k], draw(self.seed, self.groups[k])))

    def piles(self, part: str, keys: Sequence[int]) -> Iterator[tuple[Pile, list[int]]]:
        """Piles of equal size, over which a prolific author is spread."""
        runs = self._runs(keys)
        order = sorted(runs, key=lambda k: draw(self.seed, self.groups[k], runs[k]))
        count = -(-len(order) // PILE_TEXTS)
        for n in range(count):
            own = order[n * len(order) // count : (n + 1) * len(order) // count]
            authors = [self.authors[key] for key in own]
            present = set(authors)
            rivals = sorted(list(r) for r in self.authorship.rivals if present.issuperset(r))
            yield Pile(corpus=self.name, part=part, authors=authors, rivals=rivals), own

    def reported(self, keys: Sequence[int]) -> Iterator[tuple[Pile, list[int]]]:
        """The corpus's own validation cases as they are; without any, texts to draw cases from."""
        questions = [q for _, q in sorted(self.authorship.questions.items()) if q.validation]
        if not questions:
            yield from self.piles("validation", keys)
        for start in range(0, len(questions), _PILE_CASES):
            yield self._given(questions[start : start + _PILE_CASES])

    def _given(self, questions: Sequence[Question]) -> tuple[Pile, list[int]]:
        keys = list(dict.fromkeys(chain.from_iterable([*q.known, q.questioned] for q in questions)))
        at = {key: index for index, key in enumerate(keys)}
        cases = [
            Trial([at[key] for key in q.known], [at[q.questioned]], q.same_author)
            for q in questions
        ]
        authors = [self.authors[key] for key in keys]
        return Pile(corpus=self.name, part="validation", authors=authors, cases=cases), keys

    def _runs(self, keys: Sequence[int]) -> dict[int, int]:
        """For each key, in a seeded order: which of its author's runs it is in."""
        dealt: Counter[int] = Counter()
        runs = {}
        for key in sorted(keys, key=lambda key: draw(self.seed, "run", key)):
            runs[key] = dealt[self.authors[key]] // _RUN_TEXTS
            dealt[self.authors[key]] += 1
        return runs


def _check(counts: Sequence[TextCount], parts: Sequence[str]) -> None:
    for part in parts:
        own = [count for count in counts if count.part == part]
        same, different = sum(c.same_pairs for c in own), sum(c.different_pairs for c in own)
        if not (same and different):
            raise InputError(
                f"The {part} part ({sum(c.texts for c in own)} texts) has {same} same-author and "
                f"{different} different-author pairs, and needs both. Add texts or cases with the "
                "missing label."
            )
