"""Training on two corpora whose labels follow opposite rules."""

import json
import random
import shutil

import numpy as np
import pytest
import samples
import torch
from safetensors.torch import load_file, save_file

import stylejobs
from stylejobs.training.network import Network
from stylejobs.training.state import State


def contrary(draw):
    """With some capitals, and a change wherever the habits stay."""
    paragraphs, changes = samples.document(draw)
    return [f"{text} {text[:30].upper()}" for text in paragraphs], [1 - c for c in changes]


CORPORA = {"contrary": contrary, "toy": samples.document}


@pytest.fixture(scope="module")
def pooled(fit_toy):
    return fit_toy(corpora=CORPORA, epochs=3)


@pytest.fixture(scope="module")
def loaded(pooled):
    return stylejobs.load(pooled.folder / "model")


def test_one_model_serves_corpora_that_disagree(loaded):
    assert loaded.manifest.experts == list(CORPORA)
    for corpus in CORPORA:
        assert loaded.manifest.validation[corpus]["benchmark"].f1 > 0.9


@pytest.mark.parametrize("source", ["classifier", "layout"])
def test_each_gate_knows_a_documents_corpus(loaded, source):
    draw = random.Random(7)
    documents = [make(draw)[0] for make in CORPORA.values()]
    found = loaded.head.evidence(loaded.encoder, documents)
    assert [own.opinions[source][:, 1].mean(0).argmax() for own in found] == [0, 1]


def test_experts_judge_a_document_alone_as_in_a_batch(loaded):
    draw = random.Random(8)
    documents = [make(draw)[0] for make in [*CORPORA.values()] * 3]
    for point in ("cautious", "benchmark"):
        for document, found in zip(documents, loaded.detect_many(documents, point), strict=True):
            alone = loaded.detect(document, point).probabilities
            assert found.probabilities == pytest.approx(alone, abs=1e-4)


def test_a_student_starts_with_its_teachers_experts(tiny_settings, loaded):
    settings = tiny_settings(encoder=str(loaded.folder), layers=1, teacher_weight=1)
    assert torch.equal(Network(settings, list(CORPORA)).experts.weight, loaded.head.experts.weight)
    assert not Network(settings, ["other", "toy"]).experts.weight.any()


def test_a_students_experts_are_taught_and_its_stylometer_is_the_teachers(fit_toy, loaded):
    draw = random.Random(6)
    documents = [make(draw)[0] for make in [*CORPORA.values()] * 10]

    def opinions(model):
        found = model.head.evidence(model.encoder, documents)
        return np.concatenate([own.opinions["classifier"] for own in found])

    cut = {"encoder": str(loaded.folder), "layers": 1, "epochs": 1, "seed": 1}
    student = stylejobs.load(fit_toy(corpora=CORPORA, teacher_weight=4, **cut).folder / "model")
    assert np.corrcoef(opinions(student).ravel(), opinions(loaded).ravel())[0, 1] > 0.9
    own, taught = (model.head.stylometer.state_dict() for model in (student, loaded))
    torch.testing.assert_close(own, taught, rtol=0, atol=0)


def test_a_detector_of_format_2_has_none_and_is_calibrated_into_format_3(
    model, corpus, cli, tmp_path
):
    file = shutil.copytree(model.folder, tmp_path / "old") / "stylejobs.json"
    manifest = json.loads(file.read_text())
    assert manifest.pop("experts") == []
    file.write_text(json.dumps(manifest | {"format_version": 2}))
    document = samples.document(random.Random(9))[0]
    assert stylejobs.load(file.parent).detect(document) == model.detect(document)

    assert (
        cli("calibrate", "--model", file.parent, "--data", corpus, "--out", tmp_path).exit_code == 0
    )
    assert stylejobs.load(tmp_path / "model").manifest.format_version == 3


def test_a_checkpoint_of_format_1_goes_on_with_new_experts(pooled, tiny_settings, tmp_path):
    folder = shutil.copytree(next(pooled.folder.glob("checkpoint-*")), tmp_path / "old")
    old = {k: t for k, t in load_file(folder / "state.safetensors").items() if "experts" not in k}
    save_file(old, folder / "state.safetensors")
    progress = json.loads((folder / "progress.json").read_text())
    (folder / "progress.json").write_text(json.dumps(progress | {"format_version": 1}))

    state = State(network := Network(tiny_settings(), list(CORPORA)))
    state.read(folder)
    assert torch.equal(network.classifier.weight, old["weights/classifier.weight"])
    assert not network.experts.weight.any()
    network.experts.weight.sum().backward()
    state.optimizer.step()
    assert (network.experts.weight < 0).all()
    state.return_to_best()
