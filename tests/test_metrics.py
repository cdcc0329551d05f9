import json

import numpy as np
import pytest
import samples
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from stylejobs.evaluation.metrics import calibration_error, interval, macro_f1, resampled_f1


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 1)), min_size=1))
def test_macro_f1_is_scikit_learns(labels):
    truth, predicted = zip(*labels, strict=True)
    expected = f1_score(truth, predicted, labels=[0, 1], average="macro", zero_division=0)
    assert macro_f1(truth, predicted) == pytest.approx(expected)


def test_calibration_error_by_hand():
    # The gaps are 0.5 - 0.12 in one bin and 1 - 0.95 in the last.
    assert calibration_error([0, 1, 1, 1], [0.1, 0.14, 0.9, 1.0]) == pytest.approx(0.215)


def test_repeating_boundaries_within_documents_does_not_narrow_the_interval():
    random = np.random.default_rng(0)
    truths = random.integers(2, size=(400, 1))
    predictions = truths ^ (random.random((400, 1)) < 0.2)
    low, high = interval(resampled_f1(truths, predictions))
    assert low < macro_f1(truths[:, 0], predictions[:, 0]) < high
    assert high - low == pytest.approx(2 * 1.96 * (0.2 * 0.8 / 400) ** 0.5, rel=0.15)
    repeated = resampled_f1(truths.repeat(9, 1), predictions.repeat(9, 1))
    assert interval(repeated) == pytest.approx([low, high])


def test_evaluate_gives_lengths_and_calibration_where_it_can(cli, tmp_path):
    samples.write_problem(tmp_path, 1, ["a " * n for n in (19, 20, 90, 80)], [1, 0, 1])
    solution = tmp_path / "solution-problem-1.json"
    evaluate = "evaluate", "--truth", tmp_path, "--predictions", tmp_path

    solution.write_text('{"changes": [1, 1, 0], "probabilities": [0.9, 0.6, 0.2]}')
    found = json.loads(cli(*evaluate, "--json").stdout)
    assert found["calibration_error"] == pytest.approx((0.1 + 0.6 + 0.8) / 3)
    counts = {k: (v["found"], v["false_alarms"]) for k, v in found["by_words"].items()}
    assert counts == {"under 20": (1, 0), "20 to 39": (0, 1), "80 or more": (0, 0)}
    assert "calibration error 0.500" in cli(*evaluate).stdout

    (tmp_path / "problem-1.txt").unlink()
    for odd in ("[0.9]", "[9, 6, 2]", '"high"', "null"):
        solution.write_text(f'{{"changes": [1, 1, 0], "probabilities": {odd}}}')
        bare = json.loads(cli(*evaluate, "--json").stdout)
        assert (bare["f1"], bare["calibration_error"], bare["by_words"]) == (found["f1"], None, {})


def test_detect_writes_probabilities_only_when_asked(cli, model_folder, corpus, tmp_path):
    detect = "detect", "--model", model_folder, "-i", corpus / "validation", "-o", tmp_path
    more = ["changes", "probabilities", "authors"]
    for options, keys in [([], ["changes"]), (["--probabilities"], more)]:
        assert cli(*detect, *options).exit_code == 0
        assert list(json.loads((tmp_path / "solution-problem-1.json").read_text())) == keys
    found = cli("evaluate", "--truth", corpus / "validation", "--predictions", tmp_path, "--json")
    assert json.loads(found.stdout)["calibration_error"] < 0.15
