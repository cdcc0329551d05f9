"""The exported graphs: where they are used, and that they stand in for torch."""

import asyncio
import json
import random
import shutil
from itertools import pairwise

import numpy as np
import onnx
import onnxruntime
import pytest
import samples
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import load_file, save_file

import stylejobs
from stylejobs.errors import InputError
from stylejobs.model.folder import SCORING_FILES, open_in_torch
from stylejobs.model.graphs import GraphEncoder
from stylejobs.model.pretrained import open_encoder, save_encoder
from stylejobs.service.host import Host
from stylejobs.training import fidelity
from stylejobs.training.export import export_float32, export_int8
from stylejobs.training.graphs import graph_encoder
from stylejobs.training.quantize import Inputs, Int8Linear

DOCUMENTS = [samples.document(random.Random(seed))[0] for seed in range(100, 130)]
ESSAYS = [samples.essay(50 + n // 2, random.Random(n)) for n in range(12)]
CASES = list(pairwise(ESSAYS))
UNREAD = {"config.json", "reference.safetensors", "tokenizer_config.json"}


@pytest.fixture(scope="module")
def folder(fit_toy):
    return fit_toy(held_out=130, epochs=3, int8=True).folder / "model"


def probabilities(model, documents=DOCUMENTS):
    return [p for found in model.detect_many(documents) for p in found.probabilities]


@pytest.mark.skipif(torch.cuda.is_available(), reason="a GPU scores in float32")
def test_a_faithful_graph_is_the_default_and_embed_stays_exact(folder):
    rounded, exact = stylejobs.load(folder), stylejobs.load(folder, int8=False)
    assert probabilities(rounded) != probabilities(exact)
    assert probabilities(rounded) == pytest.approx(probabilities(exact), abs=0.03)
    assert (rounded.embed(DOCUMENTS[0]) == exact.embed(DOCUMENTS[0])).all()
    assert "scores in int8" in (folder / "README.md").read_text()


def test_a_score_does_not_depend_on_the_batch(folder):
    model = stylejobs.load(folder)
    alone = [p for document in DOCUMENTS for p in probabilities(model, [document])]
    assert probabilities(model) == pytest.approx(alone, abs=1e-6)


@pytest.mark.skipif(torch.cuda.is_available(), reason="a GPU scores in float32")
def test_it_scores_without_torch_or_telemetry(folder, rounded_verifier, tmp_path):
    (essay := tmp_path / "essay.txt").write_text("\n\n".join(DOCUMENTS[0]))
    commands = [
        ["detect", essay, "--model", folder, "--html", tmp_path / "report.html"],
        ["verify", "--known", essay, "--questioned", essay, "--model", rounded_verifier],
    ]
    program = f"""
import os, sys, stylejobs.cli
for command in {[list(map(str, command)) for command in commands]}:
    stylejobs.cli.main(command, standalone_mode=False)
stylejobs.load({str(folder)!r}).embed(["old town"])
print("torch" in sys.modules, os.environ["ORT_DISABLE_TELEMETRY"])
"""
    assert samples.run("-c", program, env={}).stdout.endswith("\nFalse 1\n")


@pytest.mark.skipif(torch.cuda.is_available(), reason="a GPU scores in torch")
def test_the_graphs_in_float32_give_what_torch_does(folder):
    model = stylejobs.load(folder, int8=False)
    assert isinstance(model.encoder, GraphEncoder)
    encoder, detector = open_in_torch(folder, model.manifest)
    documents = [*DOCUMENTS, DOCUMENTS[0][:2], [p for own in DOCUMENTS for p in own] * 3]
    found = model.head.evidence(model.encoder, documents), detector.evidence(encoder, documents)
    for ours, exact in zip(*found, strict=True):
        assert ours.embeddings == pytest.approx(exact.embeddings, abs=1e-5)
        for name, odds in exact.log_odds.items():
            assert ours.log_odds[name] == pytest.approx(odds, abs=1e-4)
    texts = [*ESSAYS, *["old town", "far town"] * 100]
    assert model.embed(texts) == pytest.approx(encoder.embed(texts), abs=1e-4)
    assert (folder / "float32.onnx").stat().st_size < 100_000


@pytest.mark.skipif(torch.cuda.is_available(), reason="a GPU scores in torch")
def test_a_model_whose_only_graph_is_in_int8_scores_the_same(folder, tmp_path):
    """The others are still there, as after copying such a model over a later one."""
    old = shutil.copytree(folder, tmp_path / "old")
    manifest = json.loads((old / "stylejobs.json").read_text())
    del manifest["exported"]
    (old / "stylejobs.json").write_text(json.dumps(manifest))
    for name in "float32", "classifier", "stylometer":
        (old / f"{name}.onnx").write_text("stale")
    expected, model = stylejobs.load(folder), stylejobs.load(old)
    assert probabilities(model) == pytest.approx(probabilities(expected), abs=1e-5)
    assert model.embed(ESSAYS) == pytest.approx(expected.embed(ESSAYS), abs=1e-4)


def test_no_graph_names_a_path(folder):
    assert [b".py" in graph.read_bytes() for graph in folder.glob("*.onnx")] == [False] * 4


@pytest.mark.skipif(torch.cuda.is_available(), reason="a GPU scores in float32")
@pytest.mark.parametrize("name", sorted(set(SCORING_FILES) - UNREAD))
def test_a_cut_or_missing_file_is_named(folder, tmp_path, name):
    file = shutil.copytree(folder, tmp_path / "copy") / name
    file.write_bytes(file.read_bytes()[:1000])
    with pytest.raises(InputError, match=f"{name} is damaged"):
        stylejobs.load(file.parent).embed(["old town"])
    file.unlink()
    with pytest.raises(InputError, match=f"lacks {name}"):
        stylejobs.load(file.parent).embed(["old town"])


def test_a_graph_that_fails_its_check_is_left_out(cli, folder, corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(fidelity, "_LEAST_EQUAL_DECISIONS", 1.01)
    assert cli("calibrate", "--model", folder, "--data", corpus, "--out", tmp_path).exit_code == 0
    assert json.loads((tmp_path / "model/stylejobs.json").read_text())["int8"]["boundaries"] > 200
    assert not (tmp_path / "model/int8.onnx").exists()
    default, exact = (stylejobs.load(tmp_path / "model", int8=int8) for int8 in (True, False))
    assert probabilities(default) == probabilities(exact)


def test_too_few_boundaries_or_a_failed_export_leave_a_model_in_float32(fit_toy, monkeypatch):
    manifest = stylejobs.load(fit_toy(epochs=0, int8=True).folder / "model").manifest
    assert (manifest.int8, manifest.exported) == (None, True)
    monkeypatch.setattr(torch.onnx, "export", None)
    run = fit_toy(held_out=130, epochs=0, int8=True)
    manifest = stylejobs.load(run.folder / "model").manifest
    assert (manifest.int8, manifest.exported) == (None, False)


@pytest.fixture(scope="module")
def rounded_verifier(fit_toy_verifier):
    return fit_toy_verifier("default", int8=True)


def log_ratios(model, cases=CASES):
    return [verdict.log_likelihood_ratio for verdict in model.verify_many(cases)]


@pytest.mark.skipif(torch.cuda.is_available(), reason="a GPU scores in float32")
def test_a_verifier_has_a_graph_too(rounded_verifier):
    rounded, exact = (stylejobs.load(rounded_verifier, int8=int8) for int8 in (True, False))
    assert log_ratios(rounded) != log_ratios(exact)
    assert log_ratios(rounded) == pytest.approx(log_ratios(exact), abs=0.05)
    alone = [log_ratios(rounded, [case])[0] for case in CASES]
    assert log_ratios(rounded) == pytest.approx(alone, abs=1e-5)
    assert (rounded.embed(DOCUMENTS[0]) == exact.embed(DOCUMENTS[0])).all()


def test_a_verifiers_graph_that_decides_otherwise_is_left_out(
    cli, rounded_verifier, authors, tmp_path, monkeypatch
):
    def noisy(graph, exact):
        encoder, draw = graph_encoder(graph, exact), np.random.default_rng(0)
        encoder.embed = lambda texts: draw.normal(size=(len(texts), exact.width))
        return encoder

    monkeypatch.setattr(fidelity, "graph_encoder", noisy)
    options = "--model", rounded_verifier, "--data", authors, "--out", tmp_path
    assert cli("calibrate", *options).exit_code == 0
    assert stylejobs.load(tmp_path / "model").manifest.int8.equal_decisions < 0.99
    assert not (tmp_path / "model/int8.onnx").exists()


def test_the_service_gives_what_python_gives(folder):
    host, model = Host([str(folder)], 2, 4), stylejobs.load(folder)
    found = json.loads(asyncio.run(host.call("detect", DOCUMENTS, "cautious", None)))["results"]
    served = [p for own in found for p in own["probabilities"]]
    assert served == pytest.approx(probabilities(model), abs=1e-6)
    (embedded,) = json.loads(asyncio.run(host.call("embed", ["old town"])))["results"]
    assert embedded["embedding"] == pytest.approx(model.embed(["old town"])[0], abs=1e-6)


@pytest.mark.skipif(torch.cuda.is_available(), reason="a GPU scores in float32")
def test_a_loaded_model_never_embeds_with_the_weights_that_replaced_it(folder, model, tmp_path):
    loaded = stylejobs.load(shutil.copytree(folder, tmp_path / "model"))
    shutil.copy(model.folder / "model.safetensors", loaded.folder)
    with pytest.raises(InputError, match="has changed since it was loaded"):
        loaded.embed(["old town"])


@pytest.mark.parametrize("family", ["bert", "distilbert"])
def test_other_families_export(tmp_path, family):
    name = str(samples.write_encoder(tmp_path, family))
    # As in the first BERT files.
    stored = load_file(file := tmp_path / "model.safetensors")
    save_file(
        {k.replace("LayerNorm.weight", "LayerNorm.gamma"): v for k, v in stored.items()}, file
    )
    encoder = open_encoder(name, together=False, max_tokens=128)
    graph = export_int8(encoder, lambda: encoder.embed([p for own in DOCUMENTS[1:] for p in own]))
    texts = [*DOCUMENTS[0], "a", "b"]
    expected = encoder.embed(texts)
    assert graph_encoder(graph, encoder).embed(texts) == pytest.approx(expected, abs=0.01)
    save_encoder(encoder, tmp_path / "saved")
    weights = load_file(tmp_path / "saved/model.safetensors")
    exact = graph_encoder(export_float32(encoder), encoder, weights)
    assert exact.embed(texts) == pytest.approx(expected, abs=1e-5)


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


def integer_product(inputs, weights):
    """By ONNX Runtime's kernel for this processor."""
    graph = onnx.parser.parse_model(
        '<ir_version: 10, opset_import: ["" : 20]> g (uint8[M, K] a, int8[K, N] b) '
        "=> (int32[M, N] y) { y = MatMulInteger(a, b) }"
    )
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    return torch.from_numpy(session.run(None, {"a": inputs.numpy(), "b": weights.numpy()})[0])


@given(st.integers(0, 2**16), st.integers(1, 150), st.sampled_from([1, 2, 3]))
def test_weights_take_eight_bits_and_no_input_overflows_them(seed, pairs, tails):
    torch.manual_seed(seed)
    layer, seen = torch.nn.Linear(2 * pairs, 20), Inputs()
    layer.weight.data = torch.randn(20, 2 * pairs) ** tails
    seen(layer, (torch.randn(64, 8) @ torch.randn(8, 2 * pairs),))
    steps = Int8Linear(layer, seen).steps
    assert steps.abs().max() > 64
    assert (steps[::2].int() + steps[1::2]).abs().max() <= 128
    worst = 255 * torch.cat([torch.ones_like(steps.T), steps.T > 0, steps.T < 0]).byte()
    assert torch.equal(integer_product(worst, steps), worst.int() @ steps.int())


def test_inputs_of_mostly_one_sign_get_a_low_zero():
    torch.manual_seed(0)
    layer, x = torch.nn.Linear(200, 50), torch.randn(500, 200)
    even, skewed = Inputs(), Inputs()
    even(layer, (x,))
    skewed(layer, (torch.nn.functional.gelu(x),))
    assert Int8Linear(layer, skewed).zero < 64 < 112 < Int8Linear(layer, even).zero < 144
