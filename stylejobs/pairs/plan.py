"""Splitting whole corpora into parts, from their file names and authors alone."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

import pyarrow as pa

from stylejobs.corpora import pan
from stylejobs.corpora.location import Location
from stylejobs.corpora.sources import Source
from stylejobs.errors import InputError
from stylejobs.pairs.splits import Part, assign_parts, draw

_MIN_HELD_OUT_DOCUMENTS = 8
_MIN_AUTHORS_A_PART = 2
_PILE_PASSAGES = 20_000


def file_tables(
    sources: Sequence[Source], locations: Sequence[Location], share: float, seed: int
) -> Iterator[pa.Table]:
    """For each corpus, its files in a seeded order. Problems get their part here, by document."""
    by_corpus = defaultdict(list)
    for source in sources:
        by_corpus[source.corpus].append(source)
    for corpus, members in sorted(by_corpus.items()):
        files = [(source, *file) for source in members for file in _files(source)]
        names = [name for s, name, _, _ in files if s.kind == "problem" and not s.validation]
        parts = assign_parts(
            set(names),
            share,
            seed,
            minimum=min(_MIN_HELD_OUT_DOCUMENTS, -(-len(names) // 4)),
            with_validation=not any(source.validation for source in members),
        )
        rows = [
            {
                "location": locations.index(source.location),
                "file": file,
                "kind": source.kind,
                "label": label,
                "corpus": corpus,
                "part": "validation" if source.validation else parts.get(name, "train"),
                "key": draw(seed, "order", name),
            }
            for source, name, file, label in files
        ]
        yield pa.Table.from_pylist(rows).sort_by("key")


def _files(source: Source) -> list[tuple[str, str, str]]:
    """Each file's name, path and label. A problem's label is its truth file."""
    if source.kind != "problem":
        return [(source.file.name, str(source.file), source.label)]
    folder = source.location.below(source.file)
    names = next((names for below, names in folder.folders() if not below.name), [])
    problems = pan.labelled(folder, names).items()
    return [(name, f"{source.file}/{name}", f"{source.file}/{truth}") for name, truth in problems]


def split_authors(
    passages: Mapping[tuple[str, str, str], int], share: float, seed: int
) -> tuple[dict[tuple[str, str], Part], dict[tuple[str, str], int]]:
    """From passage counts by (corpus, part, author): each author's part, and each part's piles.

    An author whom the corpus puts in its validation split is kept out of training.
    """
    parts: dict[tuple[str, str], Part] = {}
    for corpus in sorted({corpus for corpus, _, _ in passages}):
        authors = {author for c, _, author in passages if c == corpus}
        reported = {author for c, part, author in passages if (c, part) == (corpus, "validation")}
        assigned = assign_authors(
            corpus, authors - reported, share, seed, with_validation=not reported
        )
        parts |= {(corpus, author): assigned.get(author, "leaked") for author in authors}

    sizes: Counter[tuple[str, str]] = Counter()
    for (corpus, part, author), count in passages.items():
        sizes[corpus, part if part == "validation" else parts[corpus, author]] += count
    return parts, {key: -(-size // _PILE_PASSAGES) for key, size in sizes.items()}


def assign_authors(
    corpus: str, authors: Collection[str], share: float, seed: int, *, with_validation: bool
) -> dict[str, Part]:
    """At least two authors for each part."""
    needed = _MIN_AUTHORS_A_PART * (3 if with_validation else 2)
    if len(authors) < needed:
        outside = "" if with_validation else " outside its validation split"
        raise InputError(
            f"The corpus {corpus} has {len(authors)} authors{outside}, and needs {needed}: "
            "a model is calibrated and scored on authors that it never saw. Add authors."
        )
    share = min(share, (len(authors) - _MIN_AUTHORS_A_PART) // 2 / len(authors))
    return assign_parts(
        authors, share, seed, minimum=_MIN_AUTHORS_A_PART, with_validation=with_validation
    )
