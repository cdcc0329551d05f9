"""How DDP's workers find each other."""

import ipaddress
from pathlib import Path
from typing import Any

import ray
from ray.train.torch import TorchConfig
from ray.train.torch.config import (
    _set_torch_distributed_env_vars,
    _setup_torch_process_group,
    _TorchBackend,
)


def torch_config(scratch: Path) -> TorchConfig:
    """On a Ray that keeps to loopback, meet in a file in the empty folder `scratch`.

    Otherwise torch opens a port on every interface, with no authentication, whatever address it is
    given (torch 2.13). Ray 2.61 has no option for a file.
    """
    if ipaddress.ip_address(ray.util.get_node_ip_address()).is_loopback:
        return _FileConfig(init_method=f"file://{scratch / 'store'}")
    return TorchConfig()


class _FileBackend(_TorchBackend):
    def on_start(self, worker_group: Any, backend_config: Any) -> None:
        worker_group.execute(_set_torch_distributed_env_vars)
        ranks = len(worker_group)
        joining = [
            worker_group.execute_single_async(
                rank,
                _setup_torch_process_group,
                backend=backend_config.backend,
                world_rank=rank,
                world_size=ranks,
                init_method=backend_config.init_method,
            )
            for rank in range(ranks)
        ]
        ray.get(joining)


class _FileConfig(TorchConfig):
    @property
    def backend_cls(self) -> type[_FileBackend]:
        return _FileBackend
