"""From labelled texts to pairs for verification."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stylejobs import InputError
from stylejobs.pairs.authorship import Entry, prove
from stylejobs.pairs.dealing import PILE_TEXTS, deal
from stylejobs.pairs.huang import huang_pairs
from stylejobs.pairs.piles import Pile
from stylejobs.pairs.topics import Topics
from stylejobs.training.recipes import resolve

SETTINGS = resolve("default", task="verify")


def text(key, author, validation=False):
    return Entry("c", validation, key + 10**6 * validation, key, author, "", False, False)


def case(a, b, same):
    return [
        Entry("c", False, k, k, "", f"case {a} {b}", q, same) for k, q in [(a, False), (b, True)]
    ]


def pile_of(authors, **fields):
    return Pile(corpus="c", part="train", authors=authors, **fields)


def test_labels_prove_chains_and_their_rivals_and_nothing_more():
    proven = prove([*case(0, 1, True), *case(1, 2, True), *case(2, 3, False), *case(3, 4, False)])
    pile = pile_of([proven.authors[key] for key in range(5)], rivals=list(proven.rivals))
    assert sorted(huang_pairs(pile, np.random.default_rng(0))) == sorted(
        [(0, 1, 1), (0, 2, 1), (1, 2, 1), (0, 3, 0), (1, 3, 0), (2, 3, 0), (3, 4, 0)]
    )
    assert pile.label_counts() == (3, 4)


def test_labels_that_contradict_each_other_are_named():
    with pytest.raises(InputError, match="case 0 2 is labelled"):
        prove([*case(0, 1, True), *case(1, 2, True), *case(0, 2, False)])


@given(st.lists(st.integers(0, 4), min_size=2, max_size=60), st.integers(0, 9))
def test_huang_pairs_are_true_distinct_and_balanced(authors, seed):
    pile = pile_of(authors)
    pairs = huang_pairs(pile, np.random.default_rng(seed))
    assert len(set(pairs)) == len(pairs)
    assert all(i < j and same == (authors[i] == authors[j]) for i, j, same in pairs)
    labels = Counter(same for _, _, same in pairs)
    assert labels[1] == min(pile.label_counts()[0], labels[0])
    met = Counter(index for i, j, same in pairs if not same for index in (i, j))
    assert all(met[i] >= min(8, len(authors) - authors.count(a)) for i, a in enumerate(authors))
    assert pairs == huang_pairs(pile, np.random.default_rng(seed))


@given(st.lists(st.integers(2, 30), min_size=6, max_size=20))
def test_no_author_is_in_two_parts_and_no_text_is_lost_or_doubled(sizes):
    entries = [
        text(100 * a + n, f"writer {a}") for a, size in enumerate(sizes) for n in range(size)
    ]
    dealt = deal(entries * 2, 32, training=SETTINGS)
    authors, keys = {}, []
    for pile, rows in zip(dealt.piles, dealt.rows, strict=True):
        if pile.part != "reference":
            keys += rows
            assert all(authors.setdefault(row // 100, pile.part) == pile.part for row in rows)
    unused = sum(count.texts for count in dealt.counts if count.part == "unused")
    assert len(set(keys)) == len(keys) == sum(sizes) - unused


def test_validation_authors_and_texts_under_two_names_never_train():
    entries = [text(10 * a + n, f"writer {a}") for a in range(8) for n in range(4)]
    entries += [text(900 + n, f"writer {n // 2}", validation=True) for n in range(4)]
    counts = deal([*entries, text(70, "writer 6")], 600, training=SETTINGS).counts
    texts = {count.part: count.texts for count in counts}
    assert (texts["leaked"], texts["disputed"], texts["validation"]) == (8, 1, 4)


def test_a_prolific_author_is_spread_over_piles_of_bounded_size():
    entries = [text(n, "prolific" if n % 5 else f"writer {n % 400}") for n in range(20_000)]
    piles = deal(entries, 600, training=SETTINGS).piles
    assert max(len(pile.authors) for pile in piles) <= PILE_TEXTS
    assert all(min(pile.label_counts()) > 0 for pile in piles)


def test_cases_with_one_label_are_refused_with_the_counts():
    entries = [entry for n in range(0, 80, 2) for entry in case(n, n + 1, True)]
    with pytest.raises(InputError, match="40 same-author and 0 different-author"):
        deal(entries, 600, training=None)


@pytest.mark.parametrize("by_genre", [False, True])
def test_bundles_pair_rivals_within_a_topic_and_one_author_across_topics(by_genre):
    topics = [n % 4 for n in range(160)]
    pile = pile_of(
        [n // 20 for n in range(160)],
        texts=[f"own{n} rare{n} " + f"topic{t}" * (not by_genre) for n, t in enumerate(topics)],
        genres=[str(t) * by_genre for t in topics],
    )
    windows = [[[n, k] for k in range(3)] for n in range(160)]
    bundles = list(Topics(pile, np.random.default_rng(0)).bundles(windows, authors=4, texts=2))
    shared = {0: [], 1: []}
    for bundle in bundles:
        for i, j, same in bundle.pairs:
            a, b = bundle.texts[i][0], bundle.texts[j][0]
            assert a != b
            assert same == (a // 20 == b // 20)
            shared[same].append(topics[a] == topics[b])
    # By chance, a quarter of either kind would share a topic.
    assert np.mean(shared[1]) < 0.12
    assert np.mean(shared[0]) > 0.3
    used = [tuple(window) for bundle in bundles for window in bundle.texts]
    assert len(set(used)) == 480
    assert len(used) < 1.25 * 480
