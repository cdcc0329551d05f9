"""cluster.yaml and the KubeRay files, through Ray's own readers. Nothing here starts a node."""

import re

import pytest
import ray
import samples
import yaml
from ray.autoscaler._private.kuberay.autoscaling_config import (
    _derive_autoscaling_config_from_ray_cr,
)
from ray.autoscaler._private.util import prepare_config, validate_config
from ray.serve.schema import ServeDeploySchema

from stylejobs.cli import train
from stylejobs.cluster.hardware import GPU_LABEL
from stylejobs.cluster.nodes import scalable_nodes, total
from stylejobs.cluster.service import Options

FILES = ["cluster.yaml", "kuberay/job.yaml", "kuberay/service.yaml"]
CLUSTER, JOB, SERVICE = (yaml.safe_load((samples.ROOT / name).read_text()) for name in FILES)


def test_cluster_yaml_fits_rays_schema_and_opens_no_port():
    validate_config(config := prepare_config(CLUSTER))
    assert config["provider"]["use_internal_ips"]
    assert "0.0.0.0" not in str(config)
    for name, kind in config["available_node_types"].items():
        assert kind["node_config"]["SecurityGroupIds"]
        assert kind["node_config"]["ImageId"]
        assert kind["min_workers"] == 0
        assert ("InstanceMarketOptions" in kind["node_config"]) == (name != "head")
    assert all((samples.ROOT / path).exists() for path in config["file_mounts"].values())
    assert total(scalable_nodes(config), "GPU") == 8


@pytest.mark.parametrize("name", [*FILES, "kuberay/Dockerfile"])
def test_images_are_pinned_to_the_ray_that_is_tested(name):
    text = (samples.ROOT / name).read_text()
    versions = re.findall(r'(?:rayproject/ray:|rayVersion: ")(\d+\.\d+)\.\d', text)
    assert set(versions) == {ray.__version__.rpartition(".")[0]}


@pytest.mark.parametrize(
    ("spec", "gpus"), [(JOB["spec"]["rayClusterSpec"], 8), (SERVICE["spec"]["rayClusterConfig"], 4)]
)
def test_kuberays_autoscaler_reads_the_clusters(spec, gpus):
    cluster = {"metadata": {"name": "a", "namespace": "b"}, "spec": spec}
    config = _derive_autoscaling_config_from_ray_cr(cluster)
    assert total(scalable_nodes(config), "GPU") == gpus
    assert {kind["min_workers"] for kind in config["available_node_types"].values()} == {0}


def test_the_gpu_nodes_for_training_are_labelled():
    job = {"metadata": {"name": "a", "namespace": "b"}, "spec": JOB["spec"]["rayClusterSpec"]}
    for config in (CLUSTER, _derive_autoscaling_config_from_ray_cr(job)):
        for kind in config["available_node_types"].values():
            assert kind.get("labels", {}) == (GPU_LABEL if "GPU" in kind["resources"] else {})


def test_the_kuberay_job_and_service_use_real_options():
    _, _, *options = JOB["spec"]["entrypoint"].split()
    assert train.make_context("train", options).params["out"].startswith("s3://")
    deploy = ServeDeploySchema(**yaml.safe_load(SERVICE["spec"]["serveConfigV2"]))
    assert Options(**deploy.applications[0].args).models[0].startswith("s3://")
