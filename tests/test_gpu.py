"""The commands on a machine with a GPU, each on its own Ray."""

import json
import os
import random

import numpy as np
import pytest
import samples
from clients import DOCUMENTS, ONE, Client
from processes import Watched, free_port

import stylejobs

pytestmark = [pytest.mark.gpu, pytest.mark.ray]


def succeeded(*options, **environment):
    done = samples.run("-m", "stylejobs", *options, env=os.environ | environment)
    assert done.returncode == 0, done.stderr
    return done


def test_a_detector_trained_on_a_gpu_detects_alike_on_a_cpu(corpus, encoder_folder, tmp_path):
    options = samples.tiny_options(encoder_folder, precision="auto")
    assert (
        "1 GPU worker" in succeeded("train", "--data", corpus, "--out", tmp_path, *options).stderr
    )
    model = stylejobs.load(tmp_path / "model")
    assert model.encoder.on_gpu
    assert model.manifest.validation["toy"]["benchmark"].f1 > 0.9

    detect = "detect", "--model", model.folder, (file := corpus / "train/problem-1.txt"), "--json"
    on_cpu = json.loads(succeeded(*detect, CUDA_VISIBLE_DEVICES="").stdout)
    on_gpu = model.detect(stylejobs.read(file))
    np.testing.assert_allclose(on_cpu["probabilities"], on_gpu.probabilities, atol=0.02)


def test_a_verifier_trains_and_answers_on_a_gpu(authors, encoder_folder, tmp_path):
    options = samples.tiny_options(encoder_folder, precision="auto", layers=2)
    succeeded("train", "--task=verify", "--data", authors, "--out", tmp_path, *options)
    model, draw = stylejobs.load(tmp_path / "model"), random.Random(0)
    known, same, other = (samples.essay(author, draw) for author in (80, 80, 81))
    assert model.verify(known, same).probability > model.verify(known, other).probability


def test_the_batch_job_agrees_with_python(model, tmp_path):
    records = [{"id": n, "paragraphs": paragraphs} for n, paragraphs in enumerate(DOCUMENTS)]
    samples.write_lines(source := tmp_path / "in.jsonl", records)
    target = tmp_path / "out.jsonl"
    succeeded("score", "--model", model.folder, "-i", source, "-o", target, "--device=gpu")
    rows = map(json.loads, target.read_text().splitlines())
    for row, expected in zip(rows, model.detect_many(DOCUMENTS), strict=True):
        np.testing.assert_allclose(row["probabilities"], expected.probabilities, atol=1e-4)


def test_the_service_agrees_with_python(model, tmp_path):
    client = Client(free_port())
    options = ["serve", "--model", model.folder, "--port", client.port, "--device=gpu"]
    run = Watched(options, tmp_path / "log")
    try:
        run.watch(until="Serving at")
        (answer,) = client.post("detect", ONE).json()["results"]
    finally:
        run.end()
    expected = model.detect(DOCUMENTS[0]).probabilities
    np.testing.assert_allclose(answer["probabilities"], expected, atol=1e-4)
