"""PAN's verification formats, and the measures."""

import json

import numpy as np
import pytest
import samples
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from stylejobs import InputError
from stylejobs.corpora import cases, text
from stylejobs.corpora.location import Location
from stylejobs.corpora.sources import find_sources
from stylejobs.evaluation.measures import measure

PAIR = '{"id": "a", "pair": ["one", "two"]}\n'
TRUTH = '{"id": "a", "same": true}\n'


def labelled(folder, truth="truth.jsonl"):
    return list(cases.read_labelled(Location.of(folder), folder / truth))


def test_tags_become_line_breaks_and_lose_their_numbers():
    assert cases.untag("Hi <addr12_FN>,<nl>3 < 4 <new> <cough>") == "Hi <addr_FN>,\n3 < 4\n<cough>"


@pytest.mark.parametrize(
    ("pairs", "truth", "message"),
    [
        (PAIR + '\n{"id": "b", "pair": ["one', TRUTH, "pairs.jsonl, line 3 is not one JSON"),
        (PAIR * 2, TRUTH, "pairs.jsonl, line 2 repeats the id 'a' of .*line 1"),
        (PAIR, TRUTH * 2, "truth.jsonl, line 2 repeats the id 'a'"),
        (PAIR + PAIR.replace('"a"', '"b"'), TRUTH, "pairs.jsonl, line 2: the id 'b' has no truth"),
        (PAIR, TRUTH + TRUTH.replace('"a"', "7"), "truth.jsonl, line 2: the id '7' has no texts"),
        (PAIR.replace("two", " <nl> "), TRUTH, "line 1: the second text is empty"),
        (PAIR.replace('"two"', "null"), TRUTH, "line 1: pair.1"),
        (PAIR, '{"id": "a", "same": true, "authors": ["x", "y"]}', "line 1: 'same' contradicts"),
    ],
)
def test_a_bad_case_is_named_with_its_file_and_line(tmp_path, pairs, truth, message):
    (tmp_path / "pairs.jsonl").write_text(pairs)
    (tmp_path / "truth.jsonl").write_text(truth)
    with pytest.raises(InputError, match=message):
        labelled(tmp_path)


def test_the_limit_on_size_is_for_each_line(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "MAX_TEXT_MB", 1)
    records = [{"id": n, "pair": ["é" * 200_000, "two"]} for n in range(4)]
    samples.write_lines(tmp_path / "pairs.jsonl", records)
    assert [case.known for case in cases.read_cases(Location.of(tmp_path))] == [["é" * 200_000]] * 4
    samples.write_lines(tmp_path / "pairs.jsonl", [{"id": 1, "pair": ["a" * 2**21, "two"]}])
    with pytest.raises(InputError, match="a line of over 1 MB"):
        list(cases.read_cases(Location.of(tmp_path)))


def test_case_folders_as_pan_released_them(tmp_path):
    (tmp_path / "EE1").mkdir()
    for name in ("known01", "known02", "unknown"):
        (tmp_path / f"EE1/{name}.txt").write_bytes(f"{name} café\r\n".encode("utf-8-sig"))
    (tmp_path / "truth.txt").write_bytes("EE1 Y\r\n\r\n".encode("utf-8-sig"))
    ((case, truth),) = labelled(tmp_path, "truth.txt")
    assert (case.id, truth.same, case.questioned.strip()) == ("EE1", True, "unknown café")
    assert len(case.known) == 2
    assert [source.kind for source in find_sources([tmp_path], "verify")] == ["cases"]
    with pytest.raises(InputError, match="--task"):
        find_sources([tmp_path], "change")
    (tmp_path / "EE1/unknown.txt").unlink()
    with pytest.raises(InputError, match=r"EE1 lacks unknown\.txt"):
        labelled(tmp_path, "truth.txt")


def test_the_measures_of_a_worked_example():
    found = measure(np.array([1, 1, 1, 0, 0], bool), np.array([0.8, 0.5, 0.2, 0.6, 0.2]))
    assert found.auc == pytest.approx(3.5 / 6)
    assert found.c_at_1 == pytest.approx((2 + 2 / 5) / 5)
    assert found.f05u == pytest.approx(1.25 / (1.25 + 0.25 * 2 + 1))
    assert found.f1 == pytest.approx(0.5)
    assert found.brier == pytest.approx(1 - (0.04 + 0.25 + 0.64 + 0.36 + 0.04) / 5)
    assert found.cllr == pytest.approx(-(np.log2(0.08) / 3 + np.log2(0.32) / 2) / 2)
    assert measure(np.array([True, False]), np.array([0.5, 0.5])).cllr == 1


@given(st.lists(st.tuples(st.booleans(), st.sampled_from([0, 0.2, 0.5, 0.7, 1]))))
def test_auc_equals_sklearns_with_ties(rows):
    labels, answers = map(np.array, zip((True, 0.5), (False, 0.5), *rows, strict=True))
    assert measure(labels, answers).auc == pytest.approx(roc_auc_score(labels, answers))


@pytest.mark.parametrize(
    ("run", "expected"),
    [
        ("boenninghoff20-large", [0.969, 0.928, 0.918, 0.936, 0.933, 0.937]),
        ("kipnis20-small", [0.866, 0.801, 0.819, 0.809, 0.852, 0.829]),
        ("faber20-small", [0.293, 0.331, 0.294, 0.262, 0.610, 0.358]),
    ],
)
def test_the_measures_equal_those_of_pans_evaluator(cli, corpora, run, expected):
    folder = corpora / "pan20-answers"
    result = cli("evaluate", "--truth", folder, "--predictions", folder / run, "--json")
    found = json.loads(result.stdout)
    names = ["auc", "c@1", "f05u", "f1", "brier", "overall"]
    assert [round(found[name], 3) for name in names] == expected
    assert all(found["intervals"][n][0] < found[n] < found["intervals"][n][1] for n in names)


def test_answers_as_entrants_wrote_them(cli, tmp_path):
    types = [["email", "essay"], ["essay", "email"], ["memo", "memo"], ["memo", "memo"]]
    truths = [{"id": n, "same": n % 2 == 0, "discourse_types": types[n]} for n in range(4)]
    samples.write_lines(tmp_path / "truth.jsonl", truths)
    answers = [{"id": "1", "value": 0}, {"id": 0, "value": [0.9]}, {"id": 2, "value": "1e-1"}]
    samples.write_lines(tmp_path / "answers.jsonl", answers)
    evaluate = ("evaluate", "--truth", tmp_path, "--predictions", tmp_path)
    found = json.loads(cli(*evaluate, "--json").stdout)
    assert (found["missing"], found["unanswered"], found["auc"]) == (1, 0.25, 0.75)
    assert {name: own["auc"] for name, own in found["discourse_types"].items()} == {
        "email / essay": 1,
        "memo / memo": 0,
    }
    for bad, message in [({"id": 9, "value": 1}, "no truth"), ({"id": 3, "value": 2}, "value=2")]:
        samples.write_lines(tmp_path / "answers.jsonl", [*answers, bad])
        samples.refused(cli(*evaluate), "answers.jsonl, line 4", message)
