"""Ending a Ray Train run from outside, and freeing its workers. Ray 2.61 has no public way."""

import hashlib
from typing import Any

import ray
from ray.core.generated.gcs_pb2 import PlacementGroupTableData  # type: ignore[attr-defined]
from ray.train.v2._internal.callbacks.datasets import DatasetsCallback
from ray.train.v2._internal.callbacks.placement_group_callback import PlacementGroupCleanerCallback
from ray.train.v2._internal.execution.callback import ControllerCallback
from ray.train.v2.torch.torch_trainer import TorchTrainer
from ray.util.placement_group import PlacementGroup


class Introduction(ControllerCallback):
    """Posts the handle of Train's controller to a desk."""

    def __init__(self, desk: Any) -> None:
        self._desk = desk

    def after_controller_start(self, train_run_context: Any) -> None:
        ray.get(self._desk.post.remote(ray.get_runtime_context().current_actor))


class Trainer(TorchTrainer):
    """Without two of Train's helpers, each of which is a process.

    We pass it no dataset, and its cleaner needs the dashboard and can delay a run's end by 12 s.
    """

    def named(self, name: str) -> "Trainer":
        """Take over the nodes that a killed run of this name asked for.

        Its request lasts three minutes, in which an elastic run would find no room.
        """
        run_id = hashlib.sha256(name.encode()).hexdigest()[:32]
        object.__setattr__(self.train_run_context, "run_id", run_id)
        return self

    def _create_default_callbacks(self) -> list[Any]:
        callbacks = super()._create_default_callbacks()
        return [
            c
            for c in callbacks
            if not isinstance(c, DatasetsCallback | PlacementGroupCleanerCallback)
        ]


def free_orphans() -> None:
    """Give back what this job's dead controllers reserved. Ray keeps it until the job ends."""
    job = ray.get_runtime_context().get_job_id()
    rows = ray._private.state.state._connect_and_get_accessor().get_placement_group_table()
    for group in map(PlacementGroupTableData.FromString, rows):
        dead = group.creator_actor_dead and not ray.ActorID(group.creator_actor_id).is_nil()
        if dead and group.creator_job_id.hex() == job and group.state != group.REMOVED:
            ray.util.remove_placement_group(
                PlacementGroup(ray.PlacementGroupID(group.placement_group_id))
            )
