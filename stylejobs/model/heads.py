"""The detector's networks in torch, where they train, and from where they are exported."""

import numpy as np
import torch
from torch import Tensor, nn

from stylejobs.model.classifier import Classifier, make_classifier, opinions
from stylejobs.model.detector import Detector
from stylejobs.model.experts import Experts
from stylejobs.model.manifest import DetectorManifest
from stylejobs.model.stylometer import Stylometer


class TorchDetector(Detector):
    def __init__(
        self, classifier: Classifier, experts: Experts | None, stylometer: Stylometer | None
    ) -> None:
        self.classifier, self.experts, self.stylometer = classifier, experts, stylometer
        parts = {"": classifier, "experts.": experts, "stylometer.": stylometer}
        self._parts: dict[str, nn.Module] = {prefix: m for prefix, m in parts.items() if m}
        self.classifying = _Classifying(classifier, experts)
        self.weighing = _Weighing(stylometer) if stylometer else None
        self.rarity = stylometer.rarity.numpy() if stylometer else None

    @classmethod
    def of_arrays(
        cls, arrays: dict[str, np.ndarray], manifest: DetectorManifest, width: int
    ) -> "TorchDetector":
        product, experts = manifest.classifier_product, len(manifest.experts)
        classifier = make_classifier(manifest.classifier, width, product=product)
        stylometer = Stylometer(experts) if manifest.stylometry else None
        detector = cls(classifier, classifier.experts(experts), stylometer)
        if arrays.keys() != detector.arrays().keys():
            raise KeyError("These are the tensors of another detector.")
        for prefix, part in detector._parts.items():
            own = {key: torch.from_numpy(arrays[prefix + key]) for key in part.state_dict()}
            part.eval().load_state_dict(own)
        return detector

    def arrays(self) -> dict[str, np.ndarray]:
        return {
            prefix + key: tensor.contiguous().numpy(force=True)
            for prefix, part in self._parts.items()
            for key, tensor in part.state_dict().items()
        }

    def classify(self, before: np.ndarray, after: np.ndarray) -> list[np.ndarray]:
        return _run(self.classifying, before, after)

    def weigh(self, features: np.ndarray) -> list[np.ndarray]:
        assert self.weighing
        return _run(self.weighing, features)


class _Classifying(nn.Module):
    def __init__(self, classifier: Classifier, experts: Experts | None) -> None:
        super().__init__()
        self.classifier, self.experts = classifier, experts

    def forward(self, before: Tensor, after: Tensor) -> list[Tensor]:
        logits = self.classifier.logits(before, after, self.experts)
        return [logits[:, 0], *([opinions(logits)] if self.experts else [])]


class _Weighing(nn.Module):
    def __init__(self, stylometer: Stylometer) -> None:
        super().__init__()
        self.stylometer = stylometer

    def forward(self, features: Tensor) -> list[Tensor]:
        return [output for output in self.stylometer([features]) if output is not None]


@torch.inference_mode()
def _run(network: nn.Module, *inputs: np.ndarray) -> list[np.ndarray]:
    device = next(network.parameters()).device
    outputs = network(*(torch.from_numpy(own).to(device) for own in inputs))
    return [output.numpy(force=True) for output in outputs]
