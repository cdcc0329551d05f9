"""The nodes that a cluster has, and those that its autoscaler may add."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import ray
import yaml

from stylejobs.model.gpu import gpu_count

Node = Mapping[str, float]
"""A node's resources."""

_MAX_NODES_A_TYPE = 1024
_POD_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


def this_node() -> dict[str, str]:
    """A label selector."""
    return {"ray.io/node-id": ray.get_runtime_context().get_node_id()}


def hide_unassigned_gpus() -> None:
    """In an actor, before torch looks. Ray 2.61 leaves all visible to one that asked for none."""
    if not ray.get_gpu_ids():
        os.environ["CUDA_VISIBLE_DEVICES"] = ""


def this_machine_cpus() -> float:
    return ray._private.utils.get_num_cpus()


def this_machine() -> Node:
    return {"CPU": this_machine_cpus(), "GPU": gpu_count()}


def running_nodes() -> list[Node]:
    return [node["Resources"] for node in ray.nodes() if node["Alive"]]


def possible_nodes() -> list[Node]:
    running = running_nodes()
    head = "node:__internal_head__"
    read = ray.remote(num_cpus=0, resources={head: 0.001})(_autoscaler_config)
    here = ray.get_runtime_context().get_node_id()
    on_head = any(node["NodeID"] == here and head in node["Resources"] for node in ray.nodes())
    config = _autoscaler_config() if on_head else ray.get(read.remote())
    # Running workers are among the autoscaler's, so adding the two would count them twice.
    scalable = [node for node in running if head in node] + scalable_nodes(config)
    return max(running, scalable, key=lambda nodes: (total(nodes, "GPU"), total(nodes, "CPU")))


def scalable_nodes(config: Mapping[str, Any]) -> list[Node]:
    """The worker nodes that an autoscaler's configuration allows. GPU nodes take the room first."""
    most = config.get("max_workers", _MAX_NODES_A_TYPE)
    nodes: list[Node] = []
    for name, kind in config.get("available_node_types", {}).items():
        if name != config["head_node_type"]:
            count = min(kind.get("max_workers", most), _MAX_NODES_A_TYPE)
            nodes += [kind.get("resources", {})] * count
    return sorted(nodes, key=lambda node: -node.get("GPU", 0))[:most]


def total(nodes: list[Node], resource: str) -> int:
    return sum(int(node.get(resource, 0)) for node in nodes)


def _autoscaler_config() -> dict[str, Any]:
    """On the head. Ray 2.61's autoscalers tell no job their node types, so read what they read."""
    if "RAY_CLUSTER_NAME" in os.environ and _POD_NAMESPACE.exists():
        from ray.autoscaler._private.kuberay import autoscaling_config, node_provider
        from requests import HTTPError

        api = node_provider.KubernetesHttpApiClient(_POD_NAMESPACE.read_text())
        try:
            cluster = api.get(f"rayclusters/{os.environ['RAY_CLUSTER_NAME']}")
        except HTTPError:  # KubeRay lets only an autoscaling head read it.
            return {}
        return autoscaling_config._derive_autoscaling_config_from_ray_cr(cluster)
    file = Path.home() / "ray_bootstrap_config.yaml"  # Written by `ray up`.
    return (yaml.safe_load(file.read_text()) if file.exists() else None) or {}
