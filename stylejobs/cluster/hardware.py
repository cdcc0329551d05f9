"""Choosing the workers for a run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import ray

from stylejobs.errors import InputError

Device = Literal["auto", "cpu", "gpu"]
Node = Mapping[str, float]
"""A node's resources."""

_MAX_NODES_A_TYPE = 1024
_REPLICA_CPUS = 4
"""A forward pass gains little from more threads, and each replica costs a copy of the model."""


@dataclass(frozen=True, kw_only=True)
class Workers:
    count: int
    gpu: bool
    cpus: int
    """Each worker's CPUs, and so its threads."""


def possible_nodes() -> list[Node]:
    """The nodes that the cluster has, and those that its autoscaler may add."""
    nodes: list[Node] = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    # Ray 2.61 has no public call for this; Ray Data and Tune read the same one.
    config = ray._private.state.state.get_cluster_config()
    scalable: list[Node] = []
    for group in config.node_group_configs if config else []:
        count = group.max_count if group.max_count >= 0 else _MAX_NODES_A_TYPE
        scalable += [dict(group.resources)] * min(count, _MAX_NODES_A_TYPE)
    # Running nodes are among the autoscaler's, so adding the two would count them twice.
    return max(nodes, scalable, key=lambda n: (_total(n, "GPU"), _total(n, "CPU")))


def this_machine() -> Node:
    import torch

    return {"CPU": ray._private.utils.get_num_cpus(), "GPU": torch.cuda.device_count()}


def choose_replicas(
    nodes: Sequence[Node], device: Device, count: int | None = None, cpus: int | None = None
) -> Workers:
    """Copies of a model that score side by side. With no `count`, as many as there is room for."""
    chosen = choose_workers(nodes, device, count or 1)
    if count:
        return chosen
    if chosen.gpu:
        return replace(chosen, count=_total(nodes, "GPU"))
    cpus = min(cpus or _REPLICA_CPUS, chosen.cpus)
    return Workers(count=sum(int(n.get("CPU", 0)) // cpus for n in nodes), gpu=False, cpus=cpus)


def choose_workers(nodes: Sequence[Node], device: Device, count: int) -> Workers:
    """GPU workers get a GPU each, and CPU workers share out the cores."""
    gpus = _total(nodes, "GPU")
    if device == "gpu" or (device == "auto" and gpus):
        if count > gpus:
            raise InputError(
                f"The run needs {count} GPUs, and the cluster can have {gpus}. "
                "Lower --workers, or use --device cpu."
            )
        return Workers(count=count, gpu=True, cpus=1)
    cores = [int(node.get("CPU", 0)) for node in nodes]
    for cpus in range(max(cores), 0, -1):
        if sum(n // cpus for n in cores) >= count:
            return Workers(count=count, gpu=False, cpus=cpus)
    raise InputError(
        f"--workers {count} needs a CPU each, and the cluster can have {sum(cores)}. Lower it."
    )


def _total(nodes: Sequence[Node], resource: str) -> int:
    return sum(int(node.get(resource, 0)) for node in nodes)
