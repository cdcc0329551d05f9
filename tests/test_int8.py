"""The exported graph: where it is used, and that it stands in for float32."""

import json
import random
import shutil

import pytest
import samples
import torch

import stylejobs
from stylejobs.errors import InputError
from stylejobs.model import manifest
from stylejobs.model.int8 import Int8Encoder
from stylejobs.model.pretrained import open_encoder
from stylejobs.training.export import export
from stylejobs.training.quantize import Inputs, Int8Linear

DOCUMENTS = [samples.document(random.Random(seed))[0] for seed in range(100, 130)]


@pytest.fixture(scope="module")
def folder(fit_toy):
    return fit_toy(epochs=3, int8=True).folder / "model"


def probabilities(model, documents=DOCUMENTS):
    return [p for found in model.detect_many(documents) for p in found.probabilities]


@pytest.mark.skipif(torch.cuda.is_available(), reason="a GPU scores in float32")
def test_a_faithful_graph_is_the_default_and_embed_stays_exact(folder):
    rounded, exact = stylejobs.load(folder), stylejobs.load(folder, int8=False)
    assert probabilities(rounded) != probabilities(exact)
    assert probabilities(rounded) == pytest.approx(probabilities(exact), abs=0.03)
    assert (rounded.embed(DOCUMENTS[0]) == exact.embed(DOCUMENTS[0])).all()
    assert "detects in int8" in (folder / "README.md").read_text()


def test_a_score_does_not_depend_on_the_batch(folder):
    model = stylejobs.load(folder)
    alone = [p for document in DOCUMENTS for p in probabilities(model, [document])]
    assert probabilities(model) == pytest.approx(alone, abs=1e-6)


@pytest.mark.skipif(torch.cuda.is_available(), reason="a GPU scores in float32")
def test_it_scores_without_transformers_or_telemetry(folder):
    program = (
        f"import os, sys, stylejobs; stylejobs.load({str(folder)!r}).detect({DOCUMENTS[0]});"
        "print('transformers' in sys.modules, os.environ['ORT_DISABLE_TELEMETRY'])"
    )
    assert samples.run("-c", program, env={}).stdout == "False 1\n"


def test_the_graph_names_no_path(folder):
    assert b".py" not in (folder / "int8.onnx").read_bytes()


@pytest.mark.skipif(torch.cuda.is_available(), reason="a GPU scores in float32")
@pytest.mark.parametrize("name", ["int8.onnx", "tokenizer.json"])
def test_a_cut_or_missing_file_is_named(folder, tmp_path, name):
    file = shutil.copytree(folder, tmp_path / "copy") / name
    file.write_bytes(file.read_bytes()[:1000])
    with pytest.raises(InputError, match=f"{name} is damaged"):
        stylejobs.load(file.parent)
    file.unlink()
    with pytest.raises(InputError, match=f"lacks {name}"):
        stylejobs.load(file.parent)


def test_a_graph_that_fails_its_check_is_left_out(cli, folder, corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(manifest, "_LEAST_EQUAL_DECISIONS", 1.01)
    assert cli("calibrate", "--model", folder, "--data", corpus, "--out", tmp_path).exit_code == 0
    assert json.loads((tmp_path / "model/stylejobs.json").read_text())["int8"]["boundaries"] > 200
    assert not (tmp_path / "model/int8.onnx").exists()
    default, exact = (stylejobs.load(tmp_path / "model", int8=int8) for int8 in (True, False))
    assert probabilities(default) == probabilities(exact)


@pytest.mark.parametrize(
    ("equal", "gap", "faithful"), [(0.99, 0.003, True), (0.989, 0, False), (1, 0.0031, False)]
)
def test_what_counts_as_faithful(equal, gap, faithful):
    assert manifest.Fidelity(boundaries=1, equal_decisions=equal, f1_gap=gap).faithful == faithful


@pytest.mark.parametrize("family", ["bert", "distilbert"])
def test_other_families_export(tmp_path, family):
    name = str(samples.write_encoder(tmp_path, family))
    encoder = open_encoder(name, together=False, max_tokens=128)
    graph = export(encoder, lambda: encoder.embed([p for own in DOCUMENTS[1:] for p in own]))
    rounded = Int8Encoder(graph, encoder.layout, together=False)
    texts = [*DOCUMENTS[0], "a"]
    assert rounded.embed(texts) == pytest.approx(encoder.embed(texts), abs=0.01)


def test_rounding_passes_its_errors_on_and_copes_with_an_outlier_channel():
    torch.manual_seed(0)
    layer, x = torch.nn.Linear(200, 50), torch.randn(4000, 40) @ torch.randn(40, 200)
    x[:, 0] += 1000
    seen = Inputs()
    seen(layer, (x,))
    own = Int8Linear(layer, seen)
    plain = (layer.weight.T / own.gain[:, None] / own.scale).round()
    ours, nearest = (
        (((x - own.centre) * own.gain) @ (steps * own.scale) + own.offset - layer(x)).std()
        for steps in (own.steps, plain)
    )
    assert ours < nearest / 2
    assert own.steps.abs().max() <= 64
