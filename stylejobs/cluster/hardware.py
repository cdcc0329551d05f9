"""Choosing the workers for a job, and saying when it waits for them."""

import logging
import time
from dataclasses import dataclass, replace
from typing import Literal

from stylejobs.cluster.nodes import Node, running_nodes, this_node, total
from stylejobs.errors import InputError

Device = Literal["auto", "cpu", "gpu"]

GPU_LABEL = {"stylejobs/gpu": "true"}
"""Marks the GPU node types in our cluster files. Ray cannot select nodes by what they lack."""

_REPLICA_CPUS = 4
"""A forward pass gains little from more threads, and each replica costs a copy of the model."""
_REMINDER_S = 30

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Workers:
    count: int
    gpu: bool
    cpus: int
    """Each worker's CPUs, and so its threads."""
    least: int | None = None
    """An elastic run makes do with this many."""
    spares_gpus: bool = False
    """Or else an autoscaler adds a GPU node whenever the others are busy for a moment."""

    @property
    def selector(self) -> dict[str, str] | None:
        """A label selector for the job's work."""
        return {key: f"!{value}" for key, value in GPU_LABEL.items()} if self.spares_gpus else None

    def room(self, nodes: list[Node]) -> int:
        """How many such workers the nodes hold."""
        if self.gpu:
            return total(nodes, "GPU")
        return sum(int(node.get("CPU", 0)) // self.cpus for node in nodes)


def reader_selector() -> dict[str, str]:
    """This node, even if it has GPUs: Ray Data would add the job's own selector."""
    return this_node() | dict.fromkeys(GPU_LABEL, "!none")


def choose_replicas(
    nodes: list[Node], device: Device, count: int | None = None, cpus: int | None = None
) -> Workers:
    """Copies of a model that score side by side. With no `count`, as many as there is room for."""
    chosen = choose_workers(nodes, device, count or 1)
    if count:
        return chosen
    if not chosen.gpu:
        chosen = replace(chosen, cpus=min(cpus or _REPLICA_CPUS, chosen.cpus))
    return replace(chosen, count=chosen.room(usable(nodes, chosen)))


def choose_workers(
    nodes: list[Node], device: Device, count: int, least: int | None = None
) -> Workers:
    """GPU workers get a GPU each, and CPU workers share out the cores."""
    gpu = device == "gpu" or (device == "auto" and total(nodes, "GPU") > 0)
    chosen = Workers(count=count, gpu=gpu, cpus=1)
    room, needed = chosen.room(nodes), least or count
    if needed > room:
        kind, remedy = ("GPU", ", or use --device cpu") if gpu else ("CPU", "")
        raise InputError(
            f"The job needs {needed} {kind}s, and the cluster can have {room}, counting the nodes "
            f"that its autoscaler may add. Lower --workers{remedy}."
        )
    count = min(count, room)
    chosen = replace(chosen, count=count, least=needed if needed < count else None)
    if gpu:
        return chosen
    nodes, all_nodes = usable(nodes, chosen), nodes
    chosen = replace(chosen, spares_gpus=len(nodes) < len(all_nodes))
    sizes = range(max(int(node.get("CPU", 0)) for node in nodes), 0, -1)
    options = (replace(chosen, cpus=cpus) for cpus in sizes)
    return next(option for option in options if option.room(nodes) >= count)


def usable(nodes: list[Node], workers: Workers) -> list[Node]:
    """CPU workers keep off the GPU nodes, which cost more, if the others have room."""
    plain = [node for node in nodes if not node.get("GPU")]
    return nodes if workers.gpu or workers.room(plain) < workers.count else plain


class Reminder:
    """Says now and then that the cluster lacks the nodes for some workers."""

    def __init__(self, workers: Workers) -> None:
        self._workers, self._due = workers, 0.0

    def tick(self) -> None:
        if time.monotonic() < self._due:
            return
        self._due, workers = time.monotonic() + _REMINDER_S, self._workers
        if (room := workers.room(running_nodes())) < (needed := workers.least or workers.count):
            kind = "GPU" if workers.gpu else "CPU"
            log.info(
                "Waiting for nodes: there is room for %d of %d %s workers.", room, needed, kind
            )
