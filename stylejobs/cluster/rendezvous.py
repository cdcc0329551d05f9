"""How DDP's workers find each other."""

import ipaddress
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray
import torch
from ray.train.torch import TorchConfig
from ray.train.torch.config import (
    _set_torch_distributed_env_vars,
    _setup_torch_process_group,
    _TorchBackend,
)

from stylejobs.errors import InputError


def torch_config(scratch: Path) -> TorchConfig:
    """On a Ray that keeps to loopback, meet in a file in the folder `scratch`.

    Otherwise torch opens a port on every interface, with no authentication, whatever address it is
    given (torch 2.13). Ray 2.61 has no option for a file.
    """
    private = ipaddress.ip_address(ray.util.get_node_ip_address()).is_loopback
    return _Config(scratch=scratch if private else None)


class _Backend(_TorchBackend):
    def on_start(self, worker_group: Any, backend_config: Any) -> None:
        gpu = bool(worker_group.get_resources_per_worker().get("GPU"))
        if gpu and not all(worker_group.execute(_has_gpu)):
            raise InputError(
                "A GPU node has no GPU that its torch can use. Check its driver, and that its "
                "torch is a CUDA build. Or use --device cpu."
            )
        if backend_config.scratch is None:
            super().on_start(worker_group, backend_config)
            return
        worker_group.execute(_set_torch_distributed_env_vars)
        # An elastic run starts several groups, and none may find another's file.
        ranks, file = len(worker_group), backend_config.scratch / uuid.uuid4().hex
        joining = [
            worker_group.execute_single_async(
                rank,
                _setup_torch_process_group,
                backend="nccl" if gpu else "gloo",
                world_rank=rank,
                world_size=ranks,
                init_method=f"file://{file}",
            )
            for rank in range(ranks)
        ]
        ray.get(joining)


def _has_gpu() -> bool:
    return torch.cuda.is_available()


@dataclass
class _Config(TorchConfig):
    scratch: Path | None = None

    @property
    def backend_cls(self) -> type[_Backend]:
        return _Backend
