"""The evidence for a change of author, from the encoder and the stylometer."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from stylejobs.model.classifier import Classifier, opinions
from stylejobs.model.encoder import Encoder
from stylejobs.model.experts import Experts
from stylejobs.model.rules import Evidence
from stylejobs.model.stylometer import Stylometer
from stylejobs.model.stylometry import Counted
from stylejobs.model.typesetting import plain

_BUNDLES_A_STEP = 256


class Detector:
    """With a stylometer, the encoder reads `plain` text, so that typing is weighed apart."""

    def __init__(
        self, classifier: Classifier, experts: Experts | None, stylometer: Stylometer | None
    ) -> None:
        self.classifier, self.experts, self.stylometer = classifier, experts, stylometer
        parts = {"": classifier, "experts.": experts, "stylometer.": stylometer}
        self._parts: dict[str, nn.Module] = {prefix: m for prefix, m in parts.items() if m}

    def tensors(self) -> dict[str, Tensor]:
        return {p + k: t for p, part in self._parts.items() for k, t in part.state_dict().items()}

    def load(self, tensors: dict[str, Tensor]) -> None:
        if tensors.keys() != self.tensors().keys():
            raise KeyError("These are the tensors of another detector.")
        for prefix, part in self._parts.items():
            part.eval().load_state_dict({key: tensors[prefix + key] for key in part.state_dict()})

    def to(self, device: str) -> None:
        """The stylometer stays on the CPU."""
        for part in filter(None, [self.classifier, self.experts]):
            part.to(device)

    @torch.inference_mode()
    def evidence(self, encoder: Encoder, documents: Sequence[Sequence[str]]) -> list[Evidence]:
        """No document's depends on the others."""
        if not documents:
            return []
        # Counting holds one core in Python, so it runs while the encoder has the others.
        counter = ThreadPoolExecutor(1)
        try:
            counting = counter.map(self._features, documents)
            encoded, embeddings = self._encoded(encoder, documents)
            counted = list(counting)
        finally:
            counter.shutdown(cancel_futures=True)
        boundaries, found = [len(paragraphs) - 1 for paragraphs in documents], []
        rows = encoded.split(boundaries), embeddings.split(list(map(len, documents)))
        for features, own, own_embeddings in zip(counted, *rows, strict=True):
            odds, expert = {"classifier": own[:, 0]}, {}
            if self.experts:
                expert["classifier"] = opinions(own)
            if self.stylometer:
                # One at a time, because a batch is padded to its longest.
                both, more = self.stylometer([features])
                odds["habits"], odds["layout"] = both.T
                if more is not None:
                    expert["layout"] = more
            found.append(Evidence(_arrays(odds), own_embeddings.numpy(), _arrays(expert)))
        return found

    def _features(self, paragraphs: Sequence[str]) -> Tensor | None:
        return self.stylometer.features(Counted.of(paragraphs)) if self.stylometer else None

    def _encoded(
        self, encoder: Encoder, documents: Sequence[Sequence[str]]
    ) -> tuple[Tensor, Tensor]:
        layout = encoder.eval().layout
        limit = layout.max_tokens if encoder.together else layout.max_tokens * 16
        texts = (list(map(plain, own)) if self.stylometer else own for own in documents)
        tokenized = map(layout.tokenize, texts)
        windows = (
            (d[r.start : r.stop], r.start) for d in tokenized for r in layout.windows(d, limit)
        )
        odds, embeddings, device = [], [], next(self.classifier.parameters()).device
        while step := list(islice(windows, _BUNDLES_A_STEP)):
            bundles, starts = zip(*step, strict=True)
            views = encoder.views(bundles).split(list(map(len, bundles)))
            before, after = torch.cat([v[:-1] for v in views]), torch.cat([v[1:] for v in views])
            odds.append(self.classifier.logits(before.to(device), after.to(device), self.experts))
            # A later window starts with the last paragraph of the one before.
            fresh = [v[bool(start) :, 0] for v, start in zip(views, starts, strict=True)]
            embeddings.append(functional.normalize(torch.cat(fresh)).cpu())
        return torch.cat(odds).cpu(), torch.cat(embeddings)


def _arrays(tensors: dict[str, Tensor]) -> dict[str, np.ndarray]:
    return {name: tensor.double().numpy() for name, tensor in tensors.items()}
