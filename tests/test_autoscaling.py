"""Ray's own autoscaler, with the node types of cluster.yaml as processes on this machine."""

import json
import shutil

import pytest
import requests
import samples
import yaml
from processes import S3_SECRET, Head, Watched, wait_for

from stylejobs.model.manifest import read_manifest
from stylejobs.storage import Place
from stylejobs.training.recipes import resolve

pytestmark = pytest.mark.ray
HEAD_ID = "f" * 51 + "0" * 5


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    head = Head(tmp_path_factory.mktemp("home"))
    ours = yaml.safe_load((samples.ROOT / "cluster.yaml").read_text())
    kinds = {
        "ray.head.default" if name == "head" else name: {
            "resources": {k: min(n, 2) for k, n in kind["resources"].items()},
            "labels": kind.get("labels", {}),
            "min_workers": kind.get("min_workers", 0),
            "max_workers": min(kind.get("max_workers", 0), 1),
            "node_config": {},
        }
        for name, kind in ours["available_node_types"].items()
    }
    # By its module, because the type `fake_multinode` reads a file that Ray's wheel lacks.
    provider = {
        "type": "external",
        "module": "ray.autoscaler._private.fake_multi_node.node_provider.FakeMultiNodeProvider",
        "gcs_address": f"127.0.0.1:{head.port}",
        "head_node_id": HEAD_ID,
    }
    switches = "launch_multiple", "disable_node_updaters", "disable_launch_config_check"
    config = {
        "cluster_name": "test",
        "max_workers": 2,
        "idle_timeout_minutes": 0.1,
        "provider": provider | dict.fromkeys(switches, True),
        "head_node_type": "ray.head.default",
        "available_node_types": kinds,
        "file_mounts": {},
    }
    commands = "initialization", "setup", "head_setup", "worker_setup", "worker_start_ray"
    config |= {f"{name}_commands": [] for name in commands} | {"cluster_synced_files": []}
    (file := head.home / "ray_bootstrap_config.yaml").write_text(yaml.safe_dump(config))
    head.environment |= {"RAY_FAKE_CLUSTER": "1", "RAY_CLOUD_INSTANCE_ID": HEAD_ID}
    head.environment |= {"RAY_enable_autoscaler_v2": "1", "AUTOSCALER_UPDATE_INTERVAL_S": "1"}
    with head.running("--num-cpus=0", f"--autoscaling-config={file}"):
        yield head


def workers(cluster):
    """Every node that there has been, but the head."""
    token = (cluster.home / "auth_token").read_text()
    reply = requests.get(
        f"http://127.0.0.1:{cluster.dashboard_port}/api/v0/nodes",
        headers={"Authorization": f"Bearer {token}"},
    )
    return [node for node in reply.json()["data"]["result"]["result"] if not node["is_head_node"]]


@pytest.fixture
def grown(cluster):
    """Waits until the cluster has shrunk again, and gives the GPUs of each node that it added."""
    before = {node["node_id"] for node in workers(cluster)}

    def added():
        wait_for(lambda: {node["state"] for node in workers(cluster)} == {"DEAD"})
        new = [node for node in workers(cluster) if node["node_id"] not in before]
        return {node["resources_total"].get("GPU", 0) for node in new}

    return added


def test_a_job_with_data_and_output_on_s3_grows_the_cluster_from_zero(
    cluster, grown, s3, corpus, encoder_folder, tmp_path
):
    Place.of(s3("toy")).fill(Place.of(corpus).files())
    archive = shutil.make_archive(
        tmp_path / "few", "zip", samples.write_problems(tmp_path / "few", 20, 5)
    )
    Place.of(s3("few.zip")).write(Place.of(archive).content())
    options = ["--data", s3("toy"), "--data", s3("few.zip"), "--out", s3("out"), "--device=cpu"]
    log = cluster.submit(*options, *samples.tiny_options(encoder_folder))

    assert "Waiting for a node with CPUs" in log
    assert "Model: s3://bucket/out/model" in log
    assert S3_SECRET not in log[log.index("The model will be written") :]
    out = Place.of(s3("out"))
    scores = read_manifest(out / "model").validation
    assert scores.keys() == {"toy", "few"}
    assert scores["toy"]["benchmark"].f1 > 0.9
    assert {"metrics.jsonl", "curves.png"} < {name.name for name in out.files()}
    assert not [name for name in out.files() if "checkpoint" in str(name)]
    assert grown() == {0}


def test_a_job_waits_for_a_gpu_node_unless_there_can_be_none(
    cluster, grown, corpus, encoder_folder, tmp_path
):
    options = ["--data", corpus, "--out", tmp_path, *samples.tiny_options(encoder_folder)]
    log = cluster.submit(*options, "--workers=2", succeeds=False)
    assert "needs 2 GPUs, and the cluster can have 1" in log

    log = cluster.submit(*options, succeeds=False)
    assert "there is room for 0 of 1 GPU workers" in log
    # The node's GPU is a logical one.
    assert "has no GPU that its torch can use" in log
    assert "Traceback" not in log
    assert 1 in grown()


def test_a_sweep_grows_it_outlives_a_bad_trial_and_continues_after_a_kill(
    cluster, grown, authors, encoder_folder, tmp_path
):
    options = ["--task=verify", "--data", authors, "--out", tmp_path / "out", "--device=cpu"]
    options += ["--trials=3", "--space", tmp_path / "space.yaml"]
    options += samples.tiny_options(encoder_folder, layers=2, learning_rate=1e30, check_texts=64)
    (tmp_path / "space.yaml").write_text("learning_rate: {low: 1e-3, high: 3e-3}")

    first = Watched(["tune", *options], tmp_path / "log", **cluster.joining)
    wait_for(lambda: "Trial 3 begins" in first.log.read_text())
    first.end()
    assert "Trial 1 failed: The loss is no longer finite" in first.log.read_text()
    log = cluster.submit(*options, job="tune")

    assert "Trial 2 begins" not in log
    (record,) = tmp_path.glob("out/sweep-*/trials.json")
    failed, *others = json.loads(record.read_text())["trials"]
    assert failed["state"] == "failed"
    assert [trial["state"] for trial in others] in (["finished"] * 2, ["finished", "stopped"])
    best = max(others, key=lambda trial: trial["score"] or 0)
    manifest = read_manifest(tmp_path / "out/model")
    rate = resolve("default", tmp_path / "out/best.yaml", task="verify").learning_rate
    assert rate == manifest.training.settings["learning_rate"] == best["changes"]["learning_rate"]
    assert manifest.validation["toy"]["benchmark"].auc > 0.8
    assert not list(tmp_path.glob("out/sweep-*/*/checkpoint-*"))
    assert grown() == {0}
