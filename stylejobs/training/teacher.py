"""Distillation: a trained detector, whole, teaches a copy of its first layers."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from stylejobs.errors import InputError
from stylejobs.model.folder import open_head
from stylejobs.model.heads import TorchDetector
from stylejobs.model.manifest import MANIFEST, DetectorManifest, read_manifest
from stylejobs.model.pretrained import open_encoder
from stylejobs.model.stylometer import Stylometer
from stylejobs.training.loss import mean_of_all_ranks
from stylejobs.training.settings import Settings

_SHARED = ("unit", "context", "stylometry", "classifier", "classifier_product")


def teacher_manifest(settings: Settings) -> DetectorManifest:
    """Refuse an `encoder` that cannot teach with these settings."""
    folder = Path(settings.encoder).expanduser()
    manifest = read_manifest(folder) if (folder / MANIFEST).is_file() else None
    if not isinstance(manifest, DetectorManifest):
        raise InputError(
            f"Distilling needs a trained detector, and {settings.encoder} is none. "
            "Give its folder, as in --set encoder=output/change/model."
        )
    for name in _SHARED:
        if (own := getattr(manifest, name)) != getattr(settings, name):
            raise InputError(f"The teacher has another {name}. Add --set {name}={own}.")
    return manifest


class Teacher(nn.Module):
    def __init__(self, settings: Settings, corpora: list[str]) -> None:
        """Its experts and stylometer pass to a student that has experts for the same `corpora`."""
        super().__init__()
        manifest = teacher_manifest(settings)
        self.encoder = open_encoder(
            settings.encoder,
            together=manifest.context == "together",
            max_tokens=settings.max_tokens,
            dropout=0.0,
        )
        detector = open_head(Path(settings.encoder), manifest, self.encoder.width)
        assert isinstance(detector, TorchDetector)
        self.classifier = detector.classifier
        self._head = detector if manifest.experts == corpora else None
        self.experts = self._head.experts if self._head else None
        self.requires_grad_(False)

    @property
    def stylometer(self) -> Stylometer | None:
        """It is no submodule, which would follow the others to a GPU."""
        return self._head.stylometer if self._head else None

    def forward(
        self, groups: Sequence[Sequence[list[int]]], views: Tensor, before: Tensor, logits: Tensor
    ) -> Tensor:
        """How far the student's `views`, and its `logits` after the texts `before`, are off."""
        with torch.no_grad():
            own = self.encoder.views(groups)
            wanted = self.classifier.logits(own[before], own[before + 1], self.experts).sigmoid()
        odds = functional.binary_cross_entropy_with_logits(
            logits[:, : wanted.shape[1]], wanted, reduction="none"
        ).mean(1)
        # Each view is on its own scale: a single token's is many times a mean's.
        gaps = (views - own).square().mean(2) / (own.square().mean(2) + 1)
        return mean_of_all_ranks(odds) + mean_of_all_ranks(gaps.mean(1))
