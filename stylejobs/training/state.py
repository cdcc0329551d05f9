"""How far fine-tuning has come: what a checkpoint holds. None of it is a pickle."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from stylejobs.errors import InputError
from stylejobs.training.network import Network
from stylejobs.training.run import PROGRESS

_FORMAT_VERSION = 2
_TENSORS = "state.safetensors"


class State:
    """The rate, the place in the data and the random state all follow from `step`."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self._weights = {n: p for n, p in network.named_parameters() if p.requires_grad}
        self.optimizer = torch.optim.AdamW(
            self._weights.values(), weight_decay=network.settings.weight_decay, fused=True
        )
        self.step = 0
        self.epoch = 0.0
        """The passes done, with a fraction."""
        self.best: dict[str, Any] = {}
        """The best held-out check so far."""
        self._best_weights: dict[str, torch.Tensor] = {}

    def mark_best(self, check: dict[str, Any]) -> None:
        self.best = {"step": self.step, "epoch": self.epoch} | check
        self._best_weights = {n: p.detach().to("cpu", copy=True) for n, p in self._weights.items()}

    def return_to_best(self) -> None:
        self._set_weights(self._best_weights)

    def write(self, folder: Path) -> None:
        groups: dict[str, dict[str, torch.Tensor]] = defaultdict(dict)
        groups["best"] = self._best_weights
        for name, parameter in self._weights.items():
            for group, tensor in {"weights": parameter, **self.optimizer.state[parameter]}.items():
                groups[group][name] = tensor.detach().contiguous()
        tensors = {f"{g}/{name}": t for g, own in groups.items() for name, t in own.items()}
        save_file(tensors, folder / _TENSORS)
        progress = {"step": self.step, "epoch": self.epoch, "best": self.best}
        (folder / PROGRESS).write_text(json.dumps({"format_version": _FORMAT_VERSION} | progress))

    def read(self, folder: Path) -> None:
        groups: dict[str, dict[str, torch.Tensor]] = defaultdict(dict)
        try:
            progress = json.loads((folder / PROGRESS).read_text())
            if progress["format_version"] > _FORMAT_VERSION:
                raise InputError("The checkpoint is from a later release. Upgrade stylejobs.")
            for key, tensor in load_file(folder / _TENSORS).items():
                group, _, name = key.partition("/")
                groups[group][name] = tensor
            if progress["format_version"] == 1:
                self._add_experts(groups)
            self._set_weights(groups.pop("weights"))
        except (OSError, json.JSONDecodeError, KeyError, SafetensorError) as error:
            raise InputError(
                f"The run's checkpoint is damaged: {error!r}. Delete it to start again."
            ) from None
        self.step, self.epoch, self.best = progress["step"], progress["epoch"], progress["best"]
        self._best_weights = groups.pop("best", {})
        moments = [{group: own[name] for group, own in groups.items()} for name in self._weights]
        saved = self.optimizer.state_dict() | {"state": dict(enumerate(moments))}
        self.optimizer.load_state_dict(saved)

    def _add_experts(self, groups: dict[str, dict[str, torch.Tensor]]) -> None:
        """Version 1 has none, so they start from zero as in a new run."""
        experts = {n: p for n, p in self._weights.items() if n.startswith("experts.")}
        for group, own in groups.items():
            for name, parameter in experts.items():
                own.setdefault(name, torch.zeros(() if group == "step" else parameter.shape))

    def _set_weights(self, weights: dict[str, torch.Tensor]) -> None:
        for name, parameter in self._weights.items():
            parameter.data.copy_(weights[name])
