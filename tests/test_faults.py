"""Workers, nodes and drivers that are killed, on nodes that share no disk with the head."""

import json
import shutil
from contextlib import ExitStack, suppress

import psutil
import pytest
import samples
import torch
from processes import Head, Watched, can_mount, covered, kill, wait_for
from safetensors.torch import load_file

from stylejobs.model.manifest import read_manifest

pytestmark = pytest.mark.ray


class Cluster:
    def __init__(self, head, folder, stack):
        self.head, self.folder, self.stack, self.nodes = head, folder, stack, []
        self.runs = []

    def add_node(self):
        """To it, `folder` is empty."""
        program = "python", "tests/worker_node.py", f"127.0.0.1:{self.head.port}"
        node = self.head.node(*covered(self.folder), *program)
        self.nodes.append(self.stack.enter_context(node))

    def start(self, out, *more):
        options = ["train", "--data", self.folder / "toy", "--out", self.folder / out]
        options += samples.tiny_options(
            self.folder / "tiny", dropout=0.1, batch_tokens=256, epochs=1
        )
        options += ["--workers=2", *more]
        run = Watched(options, self.folder / f"{out}.log", **self.head.joining)
        self.runs.append(run)
        return run

    def worker(self):
        for process in self.nodes[-1].children(recursive=True):
            with suppress(psutil.Error):
                if "RayTrainWorker" in " ".join(process.cmdline()):
                    return process

    def next_checkpoint(self, out):
        """Wait for two more, so that one is from the workers that now run."""

        def step():
            names = [file.parent.name for file in self.folder.glob(f"{out}/*/*/progress.json")]
            return max((int(name.split("-")[1]) for name in names), default=0)

        run = self.runs[-1]
        for _ in range(2):
            before = step()
            wait_for(lambda before=before: step() > before or run.command.poll() is not None)
            assert run.command.poll() is None, run.log.read_text()


@pytest.fixture(scope="module")
def cluster(corpus, encoder_folder, tmp_path_factory):
    if not can_mount():
        pytest.skip("This system cannot hide a folder from a process")
    head, folder = Head(tmp_path_factory.mktemp("home")), tmp_path_factory.mktemp("hidden")
    shutil.copytree(corpus, folder / "toy")
    shutil.copytree(encoder_folder, folder / "tiny")
    quick = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 1000}
    with ExitStack() as stack:
        stack.enter_context(head.running("--num-cpus=0", f"--system-config={json.dumps(quick)}"))
        cluster = Cluster(head, folder, stack)
        cluster.add_node()
        cluster.add_node()
        yield cluster


@pytest.fixture(autouse=True)
def _no_run_is_left(cluster):
    """One that a failed test leaves would hold the nodes that the next test needs."""
    yield
    while cluster.runs:
        cluster.runs.pop().end()


def ended(run, status=0):
    assert run.command.wait(samples.PATIENCE_S) == status, run.log.read_text()
    return run.log.read_text()


def test_a_run_that_loses_a_worker_a_node_and_its_driver_ends_as_if_undisturbed(cluster):
    ended(cluster.start("calm"))

    run = cluster.start("rough", "--checkpoint-minutes=0")
    cluster.next_checkpoint("rough")
    cluster.worker().kill()
    cluster.next_checkpoint("rough")
    kill(cluster.nodes.pop())
    cluster.add_node()
    cluster.next_checkpoint("rough")
    run.command.kill()
    assert ended(run, -9).count("A worker failed") >= 2
    (progress,) = cluster.folder.glob("rough/*/*/progress.json")
    assert json.loads(progress.read_text())["epoch"] < 1

    assert "setting seed (0 then, 1 now)" in ended(cluster.start("rough", "--set=seed=1"), 2)
    assert f"Continuing from {progress.parent.name}" in ended(cluster.start("rough"))

    calm, rough = cluster.folder / "calm", cluster.folder / "rough"
    for name in ("model/model.safetensors", "model/classifier.safetensors"):
        torch.testing.assert_close(load_file(rough / name), load_file(calm / name))
    expected, found = (
        [json.loads(row).get("loss") for row in next(out.glob("*/metrics.jsonl")).open()]
        for out in (calm, rough)
    )
    assert found == pytest.approx(expected)


def test_a_batch_job_reaches_nodes_that_lack_its_model_and_input(cluster, model):
    shutil.copytree(model.folder, cluster.folder / "model")
    source, target = cluster.folder / "toy/validation", cluster.folder / "scores.jsonl"
    options = "--model", cluster.folder / "model", "-i", source, "-o", target
    done = cluster.head.join("-m", "stylejobs", "score", *options)
    assert "40 rows, 0 with an error" in done.stderr


def test_an_elastic_run_goes_on_with_the_node_that_is_left(cluster):
    run = cluster.start("elastic", "--workers=1-2", "--checkpoint-minutes=0.003")
    cluster.next_checkpoint("elastic")
    assert cluster.worker()
    kill(cluster.nodes.pop())
    assert "Continuing from checkpoint" in ended(run)
    manifest = read_manifest(cluster.folder / "elastic/model")
    assert manifest.training.workers == 1
    assert manifest.validation["toy"]["benchmark"].f1 > 0.9
