"""Decisions about whole documents, on evidence whose true likelihood ratios are known."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stylejobs.evaluation.metrics import alarms, calibration_error
from stylejobs.model.grouping import group
from stylejobs.model.rules import Evidence, contrast, given_a_change
from stylejobs.pairs.examples import Example
from stylejobs.training.rules import fit_rules

STYLES = np.linalg.qr(np.random.default_rng(0).normal(size=(32, 32)))[0]


def examine(documents, random, blur=0.05):
    """A paragraph is its author's number, modulo 3. The classifier is miscalibrated."""
    found = []
    for authors in map(np.array, documents):
        signal = random.normal(np.where(authors[1:] != authors[:-1], 1, -1))
        embeddings = STYLES[authors % 3] + random.normal(0, blur, (len(authors), 32))
        embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True)
        noise = random.normal(size=len(signal))
        found.append(
            Evidence(
                {"classifier": 5 * signal + 3, "habits": noise, "layout": noise[::-1]}, embeddings
            )
        )
    return found


def examples(count, stay, random):
    """Full of changes, unless the chance that an author stays is high."""
    for number in range(count):
        changes = (random.random(6) > stay).astype(int)
        authors = np.cumsum([0, *changes * random.integers(1, 3, 6)]) % 3
        yield Example("toy", (authors + 3 * number).tolist(), changes.tolist(), len(set(authors)))


def fitted(stay, blur=0.05):
    random = np.random.default_rng(0)
    return fit_rules(
        list(examples(2000, stay, random)),
        lambda own: examine(own, random, blur),
        lambda example: example,
    )[0]


@pytest.fixture(scope="module")
def rules():
    return fitted(stay=0.3)


def test_benchmark_is_calibrated_for_documents_like_the_training_data(rules):
    random = np.random.default_rng(1)
    unseen = list(examples(2000, 0.3, random))
    evidence = examine([example.paragraphs for example in unseen], random)
    probabilities = np.concatenate([rules.judge(e, "benchmark").probabilities for e in evidence])
    assert calibration_error(np.concatenate([e.changes for e in unseen]), probabilities) < 0.02


@pytest.mark.parametrize("stay", [0.3, 0.7])
def test_cautious_does_not_inherit_the_share_of_changes(stay):
    weights = fitted(stay, blur=100).weights["cautious"]
    true = {"classifier": 2 / 5, "habits": 0, "contrast": 0, "intercept": -6 / 5}
    assert weights == pytest.approx(true, abs=0.08)


def test_looking_like_a_corpus_that_is_full_of_changes_is_no_evidence():
    random = np.random.default_rng(0)
    busy = [replace(example, corpus="busy") for example in examples(1000, 0.1, random)]
    calm = [
        replace(e, paragraphs=[-3 - p for p in e.paragraphs]) for e in examples(1000, 0.9, random)
    ]

    def told(documents):
        found = examine(documents, random, blur=100)
        for paragraphs, own in zip(documents, found, strict=True):
            own.log_odds["habits"] = np.full(len(paragraphs) - 1, np.sign(paragraphs[0] + 0.5))
        return found

    rules, _ = fit_rules(busy + calm, told, lambda example: example)
    assert rules.weights["benchmark"]["habits"] > 1
    assert rules.weights["cautious"]["habits"] < 0.1


@given(st.integers(2, 12), st.integers(0, 100))
def test_contrast_equals_a_loop_over_the_pairs(count, seed):
    (evidence,) = examine([[0] * count], np.random.default_rng(seed), blur=0.2)
    cosines, expected = evidence.embeddings @ evidence.embeddings.T, []
    for boundary in range(1, count):
        left, right = range(count)[:boundary][-3:], range(count)[boundary:][:3]
        across = np.mean([cosines[pair] for pair in itertools.product(left, right)])
        within = [cosines[p] for side in (left, right) for p in itertools.combinations(side, 2)]
        size = 1 / (1 / len(left) + 1 / len(right))
        expected.append((np.mean(within) - across) * size**0.5 if within else 0)
    assert contrast(evidence.embeddings) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("paragraphs", [2, 5, 30, 300])
def test_one_author_is_seldom_flagged_at_any_length(rules, paragraphs):
    evidence = examine([[0] * paragraphs] * 600, np.random.default_rng(2))
    judged = [rules.judge(own, "cautious") for own in evidence]
    found = alarms([own.changes for own in judged])
    assert found.flagged_documents <= 0.15 * found.documents
    if paragraphs > 2:  # Else the one boundary is the document.
        assert found.flagged_boundaries <= 0.05 * found.boundaries
    assert np.median([own.multi_author_probability for own in judged]) < 0.5


def test_cautious_still_finds_changes(rules):
    evidence = examine([[0, 0, 1, 1, 2, 2]] * 300, np.random.default_rng(3))
    found = np.array([rules.judge(own, "cautious").changes for own in evidence])
    assert found[:, 1::2].mean() > 0.5
    assert found[:, ::2].mean() < 0.15


def test_two_separable_examples_do_not_give_certainty():
    random = np.random.default_rng(0)
    few = [Example("toy", [0, 0, 1], [0, 1])] * 2
    rules, _ = fit_rules(few, lambda own: examine(own, random), lambda example: example)
    for point in ("cautious", "benchmark"):
        assert rules.judge(examine([[0, 0, 1]], random)[0], point).probabilities.max() < 0.97


@given(st.lists(st.floats(-8, 8), min_size=1, max_size=6))
def test_the_probabilities_given_a_change_equal_a_sum_over_all_labellings(log_ratios):
    count = len(log_ratios)
    labellings = np.array(list(itertools.product([0, 1], repeat=count))[1:])
    weights = 0
    for log_odds in np.linspace(-np.log(2 * count), 0, 8):
        prior = np.exp(log_odds * labellings.sum(1))
        weights += prior / prior.sum() * np.exp(labellings @ log_ratios)
    expected = weights @ labellings / weights.sum()
    assert given_a_change(np.array(log_ratios)) == pytest.approx(expected, abs=1e-9)


@given(st.lists(st.floats(-1e4, 1e4), min_size=1, max_size=300))
def test_extreme_ratios_still_give_probabilities(log_ratios):
    found = given_a_change(np.array(log_ratios))
    assert found.min() >= 0 and found.max() <= 1 and found.sum() > 0.999


@given(st.lists(st.integers(0, 4), min_size=1, max_size=20))
def test_runs_are_grouped_by_author_in_order_of_appearance(authors):
    runs = [author for author, _ in itertools.groupby(authors)]
    order = list(dict.fromkeys(runs))
    assert group(STYLES[authors], np.diff(authors) != 0, 0.5) == list(map(order.index, runs))


def test_a_change_always_brings_another_author():
    assert group(STYLES[[0, 0, 0]], np.array([True, True]), 0.5) == [0, 1, 0]


def test_the_fitted_similarity_tells_a_return_from_a_new_author(rules):
    returning, new = examine([[0, 1, 0], [0, 1, 2]], np.random.default_rng(0))
    both = np.array([True, True])
    assert group(returning.embeddings, both, rules.same_author_similarity) == [0, 1, 0]
    assert group(new.embeddings, both, rules.same_author_similarity) == [0, 1, 2]
