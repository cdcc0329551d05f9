import random
from collections import Counter
from itertools import accumulate, combinations

import pyarrow as pa
import pytest
import samples
from hypothesis import given
from hypothesis import strategies as st

from stylejobs import InputError
from stylejobs.pairs import stages
from stylejobs.pairs.bundles import Bundle, cut, windows
from stylejobs.pairs.compose import compose, passages
from stylejobs.pairs.liu import liu_pairs
from stylejobs.pairs.plan import split_authors
from stylejobs.pairs.splits import assign_parts
from stylejobs.pairs.table import BundleTable
from stylejobs.training.network import Network

labels = st.lists(st.integers(0, 1), max_size=40)


def test_a_change_label_means_different_authors():
    assert liu_pairs([0, 1, 1]) == [(0, 1, 1), (0, 2, 0), (1, 2, 0), (2, 3, 0)]


@given(labels)
def test_liu_pairs_are_those_that_the_labels_prove(changes):
    group = [0, *accumulate(changes)]
    everything = combinations(range(len(group)), 2)
    expected = [(i, j, int(group[i] == group[j])) for i, j in everything if group[j] - group[i] < 2]
    assert liu_pairs(changes) == expected


def test_long_runs_give_few_pairs_and_keep_every_boundary():
    changes = [0] * 9_999 + [1] + [0] * 9_999
    pairs = liu_pairs(changes)
    assert len(pairs) < 25_000
    assert [1 - same for i, j, same in pairs if j == i + 1] == changes


@given(st.data(), labels, st.none() | st.integers(1, 60))
def test_bundles_hold_each_boundary_once_and_keep_their_labels(data, changes, limit):
    sizes = [data.draw(st.integers(1, 30)) for _ in range(len(changes) + 1)]
    document = Bundle([[n] * size for n, size in enumerate(sizes)], liu_pairs(changes))
    bundles = list(cut(document, windows(sizes, limit)))
    kept = [(b.texts[i][0], b.texts[j][0], same) for b in bundles for i, j, same in b.pairs]
    assert len(kept) == len(set(kept))
    assert set(kept) <= set(document.pairs)
    assert [1 - same for b in bundles for _, _, same in b.boundaries().pairs] == changes
    if limit is None:
        assert kept == document.pairs
    else:
        assert all(len(b.texts) == 2 or sum(map(len, b.texts)) <= limit for b in bundles)


@given(st.text(alphabet="ab .\n", max_size=3000), st.integers(0, 9))
def test_passages_keep_every_word_in_order(text, seed):
    assert [w for p in passages(text, seed) for unit in p for w in unit.split()] == text.split()


def test_a_text_on_one_line_is_cut_after_sentences():
    units = [unit for passage in passages("One two three four five. " * 200, 0) for unit in passage]
    assert len(units) > 5
    assert all(unit.endswith(".") and 20 <= len(unit.split()) <= 150 for unit in units)


@given(st.lists(st.tuples(st.sampled_from("xyz"), st.integers(1, 5)), max_size=40), st.integers())
def test_composed_documents_use_each_passage_once_with_true_labels(shapes, seed):
    labelled = [(a, [f"{a}{n}.{k}" for k in range(size)]) for n, (a, size) in enumerate(shapes)]
    documents = list(compose(labelled, seed))
    assert sorted(p for d in documents for _, p in d) == sorted(p for _, d in labelled for p in d)
    assert all(author == paragraph[0] for d in documents for author, paragraph in d)
    assert all([(a, p) for p in long] in documents for a, long in labelled if len(long) > 3)


def test_composed_sentences_change_author_only_between_passages():
    rows = [
        {
            "corpus": "c",
            "part": "train",
            "key": n,
            "author": a,
            "paragraphs": [f"{a} ran. {a} sat."],
        }
        for n, a in enumerate(["Ann", "Bob"])
    ]
    pile = pa.Table.from_pylist(rows, stages.PASSAGE_SCHEMA)
    (document,) = stages.compose_pile(pile, 0, "sentence").to_pylist()
    assert sorted(document["paragraphs"]) == ["Ann ran.", "Ann sat.", "Bob ran.", "Bob sat."]
    assert (document["changes"], document["authors"]) == ([0, 1, 0], 2)


def test_training_also_sees_a_documents_longest_run_alone(tiny_settings):
    settings = tiny_settings(single_author_share=1)
    layout = Network(settings).encoder.layout
    row = {"corpus": "c", "key": 0, "paragraphs": ["a", "old", "town"], "changes": [1, 0]}
    documents = pa.Table.from_pylist([row | {"part": part} for part in ("train", "held_out")])
    whole, run, held_out = BundleTable(list(stages.bundle(documents, layout, settings)))
    assert run == Bundle(whole.texts[1:], [(0, 1, 1)], "c")
    assert held_out == whole


def test_parts_depend_on_the_seed_and_not_on_order():
    names = [f"n{number}" for number in range(100)]
    parts = assign_parts(names, 0.1, 0, minimum=2, with_validation=True)
    assert Counter(parts.values()) == {"train": 80, "held_out": 10, "validation": 10}
    assert parts == assign_parts(names[::-1], 0.1, 0, minimum=2, with_validation=True)
    assert parts != assign_parts(names, 0.1, 1, minimum=2, with_validation=True)


@given(st.integers(6, 60), st.floats(0.01, 0.4))
def test_every_part_gets_two_authors(authors, share):
    parts, _ = split_authors({("c", "train", f"a{n}"): 5 for n in range(authors)}, share, 0)
    sizes = Counter(parts.values())
    assert min(sizes[part] for part in ("train", "held_out", "validation")) >= 2


def test_an_author_of_the_validation_split_never_trains():
    counts = {("c", "train", name): 5 for name in "abcde"} | {("c", "validation", "a"): 5}
    parts, _ = split_authors(counts, 0.1, 0)
    assert parts["c", "a"] == "leaked"


def test_too_few_authors_are_refused_with_the_count():
    with pytest.raises(InputError, match="has 3 authors, and needs 6"):
        split_authors({("c", "train", name): 5 for name in "abc"}, 0.1, 0)


def test_a_shard_returns_the_bundles_that_went_in():
    draw = random.Random(0)
    texts = [[draw.randrange(99) for _ in range(n)] for n in (3, 1, 4, 2)]
    whole = Bundle(texts, liu_pairs([0, 1, 1]))
    table = samples.table_of([whole])
    assert table[0] == whole
    assert table.pick(0, [3, 1]) == Bundle([texts[0], *texts[2:]], [(1, 2, 0), (0, 1, 0)])
