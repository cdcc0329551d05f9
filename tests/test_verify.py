import json
import random
import shutil
from dataclasses import asdict

import numpy as np
import pytest
import samples
from samples import essay, refused

import stylejobs
from stylejobs.model.grams import grams
from stylejobs.model.manifest import read_manifest
from stylejobs.training.recipes import resolve


@pytest.fixture(scope="module")
def model(verifier_folder):
    return stylejobs.load(verifier_folder)


@pytest.fixture
def draw():
    return random.Random(99)


def test_unseen_authors_are_told_apart_and_the_answer_has_its_reason(model, draw):
    assert model.manifest.validation["toy"]["benchmark"].auc > 0.9
    same = model.verify([essay(100, draw), essay(100, draw)], essay(100, draw))
    different = model.verify(essay(100, draw), essay(105, draw))
    assert (same.decision, different.decision) == ("same", "different")
    assert "from one author as from two" in same.reason
    assert same.probability == pytest.approx(1 / (1 + np.exp(-same.log_likelihood_ratio)))


def test_too_little_text_gets_no_answer(model):
    verdict = model.verify("We left early.", "Rain fell again.", "benchmark")
    assert (verdict.decision, verdict.probability) == ("no answer", 0.5)
    assert "too little text" in verdict.reason


def test_less_text_is_less_evidence(model, draw):
    cases = [(essay(a, draw), essay(a, draw)) for a in range(100, 130)]
    whole, short = (
        np.mean([v.log_likelihood_ratio for v in model.verify_many(own)])
        for own in (cases, [(a[:160], b[:160]) for a, b in cases])
    )
    assert whole > short > 0


def test_texts_of_another_kind_get_no_confident_answer(model):
    verdict = model.verify("1,204.50 | 77 | #3\n" * 40, "9,381.25 | 12 | #8\n" * 40)
    assert (verdict.decision, verdict.probability) == ("no answer", 0.5)
    assert "calibrate" in verdict.reason


@pytest.mark.parametrize(
    ("known", "questioned", "side"),
    [("a", " \n", "questioned text"), (["a", ""], "b", "known text 2"), ([], "b", "known text")],
)
def test_an_empty_side_is_named(model, known, questioned, side):
    with pytest.raises(stylejobs.InputError, match=f"The {side} is empty"):
        model.verify(known, questioned)


def test_endings_are_read(model, draw):
    start, third = essay(100, draw, 26), essay(101, draw)
    assert len(start.split()) > 550
    own, other = (model.verify(f"{start}\n{essay(a, draw, 26)}", third) for a in (101, 102))
    assert own.log_likelihood_ratio > other.log_likelihood_ratio


def test_a_score_depends_on_no_other_case_and_not_on_order(model, draw):
    cases = [(essay(a, draw), essay(a + a % 2, draw)) for a in range(100, 110)]
    together = [v.log_likelihood_ratio for v in model.verify_many(cases)]
    alone = [model.verify([b, b], a).log_likelihood_ratio for a, b in cases]
    assert together == pytest.approx(alone, abs=1e-4)


def test_how_files_were_saved_changes_nothing(cli, verifier_folder, draw, tmp_path):
    texts = [essay(100, draw), essay(100, draw), essay(100, draw) + "\nThe café’s owner paid £5."]
    files = [tmp_path / name for name in "abc"]
    results = set()
    for encoding, end in [
        ("utf-8", "\n"),
        ("utf-8-sig", "\r\n"),
        ("utf-16", "\n\n"),
        ("cp1252", "\r"),
    ]:
        for file, text in zip(files, texts, strict=True):
            file.write_bytes(text.replace("\n", end).encode(encoding))
        sides = ("--known", *files[:2], "--questioned", files[2])
        results.add(cli("verify", "--model", verifier_folder, *sides, "--json").stdout)
    (result,) = results
    assert json.loads(result) == asdict(stylejobs.load(verifier_folder).verify(texts[:2], texts[2]))
    files[2].write_text("")
    refused(cli("verify", "--model", verifier_folder, *sides), "questioned text", "empty")


def test_verify_then_evaluate_gives_the_score_of_the_card(
    cli, model, verifier_folder, authors, tmp_path
):
    cli("verify", "--model", verifier_folder, "-i", authors / "validation", "-o", tmp_path)
    evaluate = ("evaluate", "--truth", authors / "validation", "--predictions", tmp_path)
    found = json.loads(cli(*evaluate, "--json").stdout)
    expected = model.manifest.validation["toy"]["benchmark"]
    assert (found["overall"], found["cllr"]) == pytest.approx(
        (expected.overall, expected.cllr), abs=1e-4
    )
    assert 0.5 < found["baseline"]["auc"] <= 1
    assert list(found["discourse_types"]) == ["email / essay"]
    assert "character 4-grams" in cli(*evaluate, "--plot", tmp_path / "plot.png").stdout
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_no_break_spaces_change_nothing(model, draw):
    known, questioned = essay(100, draw), essay(100, draw)
    assert model.verify(known, questioned.replace(" ", "\xa0")) == model.verify(known, questioned)


def test_no_answer_is_exactly_one_half_for_pan(cli, verifier_folder, tmp_path):
    samples.write_lines(tmp_path / "pairs.jsonl", [{"id": "a", "pair": ["We left.", "Rain."]}])
    cli("verify", "--model", verifier_folder, "-i", tmp_path, "-o", tmp_path)
    assert (tmp_path / "answers.jsonl").read_text() == '{"id": "a", "value": 0.5}\n'


def test_each_task_needs_its_own_model(model, model_folder):
    with pytest.raises(stylejobs.InputError, match="--task change"):
        model.detect(["a", "b"])
    with pytest.raises(stylejobs.InputError, match="--task verify"):
        stylejobs.load(model_folder).verify("a", "b")


def test_a_missing_or_cut_reference_is_named(verifier_folder, tmp_path):
    file = shutil.copytree(verifier_folder, tmp_path / "model") / "reference.safetensors"
    for damage in (lambda: file.write_bytes(file.read_bytes()[:999]), file.unlink):
        damage()
        with pytest.raises(stylejobs.InputError, match=file.name):
            stylejobs.load(file.parent)


def test_calibrate_fits_a_verifier_to_another_genre(cli, model, verifier_folder, draw, tmp_path):
    samples.write_cases(tmp_path / "in", 120, range(200, 260), str.upper, named=False)
    result = cli(
        "calibrate", "--model", verifier_folder, "--data", tmp_path / "in", "--out", tmp_path
    )
    assert result.exit_code == 0, result.output
    cases = [(essay(a, draw).upper(), essay(a + a % 2, draw).upper()) for a in range(300, 340)]
    truth = ["same", "different"] * 20
    before, after = (
        [v.decision for v in own.verify_many(cases, "benchmark")]
        for own in (model, stylejobs.load(tmp_path / "model"))
    )
    assert set(before) == {"no answer"}
    assert np.mean(np.array(after) == truth) > 0.8
    weights = [folder / "model.safetensors" for folder in (verifier_folder, tmp_path / "model")]
    assert weights[0].read_bytes() == weights[1].read_bytes()
    assert "calibrated anew" in (tmp_path / "model/README.md").read_text()


def test_calibrate_teaches_a_detector_that_its_evidence_fails(cli, model_folder, draw, tmp_path):
    for n in range(150):
        paragraphs, changes = samples.document(draw)
        samples.write_problem(
            tmp_path / "in", n, paragraphs, [int(draw.random() < 0.1) for _ in changes]
        )
    cli("calibrate", "--model", model_folder, "--data", tmp_path / "in", "--out", tmp_path)
    document = [samples.paragraph(author, draw) for author in (0, 1)]
    before, after = map(stylejobs.load, (model_folder, tmp_path / "model"))
    assert before.detect(document, "benchmark").probabilities[0] > 0.5
    assert 0.04 < after.detect(document, "benchmark").probabilities[0] < 0.2
    assert before.detect(document).multi_author_probability > 0.8
    assert 0.35 < after.detect(document).multi_author_probability < 0.65


def test_calibrate_takes_texts_by_author_for_a_detector(cli, model_folder, authors, tmp_path):
    cli("calibrate", "--model", model_folder, "--data", authors, "--out", tmp_path)
    (count,) = read_manifest(tmp_path / "model").calibrated_on
    assert count.paragraphs == 40 * 8 * 6


def test_calibrate_refuses_one_label_and_saves_nothing(
    cli, model_folder, verifier_folder, tmp_path
):
    for n in range(9):
        samples.write_problem(tmp_path / "problems", n, ["river", "town"], [1])
    samples.write_cases(tmp_path / "cases", 1, range(2))
    for folder, data, counts in [
        (model_folder, "problems", "9 boundaries with a change and 0 without"),
        (verifier_folder, "cases", "1 same-author and 0 different-author"),
    ]:
        options = ("--model", folder, "--data", tmp_path / data, "--out", tmp_path / "out")
        refused(cli("calibrate", *options), counts)
    assert not (tmp_path / "out").exists()


def test_huang2023_keeps_the_paper_and_also_reports_unseen_authors(fit_toy_verifier, draw):
    paper = {"encoder": "google-bert/bert-base-cased", "max_tokens": 512, "batch_pairs": 16}
    paper |= {"learning_rate": 1e-5, "epochs": 20, "warmup_share": 0.1, "seen_share": 0.25}
    assert paper.items() <= asdict(resolve("huang2023", task="verify")).items()

    model = stylejobs.load(fit_toy_verifier("huang2023", epochs=1, train_share=0.3))
    assert list(model.manifest.validation) == ["toy", "toy, texts seen in training"]
    cases = [(essay(a, draw), essay(a + a % 2, draw)) for a in range(100, 140)]
    u, v = (model.encoder.embed(side) for side in zip(*cases, strict=True))
    cosines = (u * v).sum(1) / np.linalg.norm(u, axis=1) / np.linalg.norm(v, axis=1)
    decisions = [verdict.decision for verdict in model.verify_many(cases, "benchmark")]
    assert decisions == ["same" if cosine > 0.5 else "different" for cosine in cosines]


def test_the_hashes_that_model_folders_store_never_change():
    assert {view: own.tolist() for view, own in grams("Café 12").items()} == {
        "characters": [650977, 2185829, 1031149, 1110490],
        "words": [1981005, 3184990, 2313432],
        "topic": [1981005, 3184990, 2313432],
        "shapes": [3819393, 1877784, 3175475],
    }
