import gc
import os
import random
import shutil
from itertools import product
from pathlib import Path

import pytest
import samples
import torch
from click.testing import CliRunner
from hypothesis import settings
from processes import running_head, running_s3

import stylejobs
from stylejobs.cli import main
from stylejobs.training.settings import Settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
# The tests start their own Ray, and must never join the developer's cluster.
os.environ.pop("RAY_ADDRESS", None)
# At Ray's own 15, its workers get almost no CPU while another test file computes.
os.environ["RAY_worker_niceness"] = "0"  # noqa: SIM112
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("There is no CUDA device")


@pytest.fixture(scope="session")
def corpora():
    if not os.environ.get("STYLEJOBS_DATA"):
        pytest.skip("STYLEJOBS_DATA does not name a folder that holds pan24")
    return Path(os.environ["STYLEJOBS_DATA"])


@pytest.fixture(scope="session")
def encoder_folder(tmp_path_factory):
    return samples.write_encoder(tmp_path_factory.mktemp("encoders") / "tiny")


@pytest.fixture(scope="session")
def tiny_settings(encoder_folder):
    return lambda **changes: Settings(**samples.TINY | {"encoder": str(encoder_folder)} | changes)


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data") / "toy"
    samples.write_problems(folder / "train", 200, seed=1)
    samples.write_problems(folder / "validation", 40, seed=2)
    return folder


@pytest.fixture(scope="session")
def fit_toy(tiny_settings, tmp_path_factory):
    """Run the whole of training without Ray, and return its recorder."""
    import pyarrow as pa

    from stylejobs.model.manifest import Origin
    from stylejobs.model.pretrained import open_encoder
    from stylejobs.pairs import stages
    from stylejobs.pairs.examples import examples_in
    from stylejobs.pairs.table import BundleTable
    from stylejobs.training.fit import train_detector
    from stylejobs.training.loop import make_accelerator

    def rows(held_out, corpora):
        sizes = [("train", 1, 150), ("held_out", 3, held_out), ("validation", 2, 40)]
        for (corpus, make), (part, seed, count) in product(corpora.items(), sizes):
            draw = random.Random(seed)
            for key in range(count):
                labels = dict(zip(["paragraphs", "changes"], make(draw), strict=True))
                yield {"corpus": corpus, "part": part, "key": key} | labels

    def train(checkpoint_s=float("inf"), start=None, held_out=40, corpora=None, **changes):
        own = rows(held_out, corpora or {"toy": samples.document})
        documents = pa.Table.from_pylist(list(own), stages.DOCUMENT_SCHEMA)
        settings = tiny_settings(**changes)
        layout = open_encoder(settings.encoder, together=True, max_tokens=128).layout
        bundles = pa.concat_tables(stages.bundle(documents, layout, settings))
        parts = bundles["part"].to_numpy()
        recorder = samples.Recorder(tmp_path_factory.mktemp("run"), checkpoint_s, start)
        train_detector(
            make_accelerator(settings, gpu=False),
            settings,
            Origin(recipe="default", data=[]),
            *(BundleTable([bundles.filter(parts == part)]) for part in ("train", "held_out")),
            lambda part: examples_in([documents], part),
            recorder,
        )
        return recorder

    return train


@pytest.fixture(scope="session")
def trained(fit_toy):
    return fit_toy(checkpoint_s=0, epochs=3)


@pytest.fixture(scope="session")
def model_folder(trained):
    return trained.folder / "model"


@pytest.fixture(scope="session")
def authors(tmp_path_factory):
    folder, draw = tmp_path_factory.mktemp("data") / "toy", random.Random(0)
    texts = [{"author": a, "text": samples.essay(a, draw)} for a in range(40) for _ in range(8)]
    samples.write_lines(folder / "train.jsonl", texts)
    samples.write_cases(folder / "validation", 60, range(50, 70))
    return folder


@pytest.fixture(scope="session")
def fit_toy_verifier(authors, encoder_folder, tmp_path_factory):
    """Run the whole of verification training without Ray, and return the model's folder."""
    import pyarrow as pa

    from stylejobs.corpora.sources import find_sources
    from stylejobs.model.manifest import Origin
    from stylejobs.model.pretrained import open_encoder
    from stylejobs.pairs import local, text_stages
    from stylejobs.pairs.table import BundleTable
    from stylejobs.training.fit import train_verifier
    from stylejobs.training.loop import make_accelerator
    from stylejobs.training.recipes import resolve

    def train(recipe, **changes):
        values = samples.TINY | {"encoder": encoder_folder, "layers": 2} | changes
        settings = resolve(recipe, None, [f"{k}={v}" for k, v in values.items()], "verify")
        layout = open_encoder(settings.encoder, together=False, max_tokens=128).layout
        piles, counts = local.read_piles(find_sources([authors], "verify"), 600, settings)
        bundles = pa.concat_tables(text_stages.bundle(piles, layout, settings))
        parts = bundles["part"].to_numpy()
        recorder = samples.Recorder(tmp_path_factory.mktemp("run"))
        train_verifier(
            make_accelerator(settings, gpu=False),
            settings,
            Origin(recipe=recipe, data=counts),
            *(BundleTable([bundles.filter(parts == part)]) for part in ("train", "held_out")),
            lambda: text_stages.piles_in(text_stages.checks(piles, settings)),
            recorder,
        )
        return recorder.folder / "model"

    return train


@pytest.fixture(scope="session")
def verifier_folder(fit_toy_verifier):
    return fit_toy_verifier("default", epochs=1)


@pytest.fixture(scope="session")
def model(model_folder):
    return stylejobs.load(model_folder)


@pytest.fixture(scope="session")
def verifier(verifier_folder):
    return stylejobs.load(verifier_folder)


@pytest.fixture(scope="module")
def head(tmp_path_factory):
    with running_head(tmp_path_factory.mktemp("home")) as started:
        yield started


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    if not shutil.which("weed"):
        pytest.skip("SeaweedFS's `weed` is not on PATH")
    with running_s3(tmp_path_factory.mktemp("s3")) as uri:
        yield uri


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-quic"])


@pytest.fixture
def cli():
    yield lambda *arguments: CliRunner().invoke(main, list(map(str, arguments)))
    gc.unfreeze()  # The commands freeze the collector, as their process is their own.
