"""The classifiers that decide, from the views of two texts, whether the author changes."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from stylejobs.training.settings import ClassifierKind

_COSINE_GAIN = 10
"""Adam moves each weight by about its rate a step, which would be too slow for a lone one."""


class Classifier(nn.Module):
    """Takes `Encoder.views` of shape (pairs, 3, width), and gives the log odds of a change."""

    def __init__(self, *, product: bool) -> None:
        super().__init__()
        self.product = product

    def compared(self, before: Tensor, after: Tensor) -> list[Tensor]:
        """Of the two embeddings: u, v, |u − v|, and u·v if `product`."""
        u, v = before[:, 0], after[:, 0]
        return [u, v, (u - v).abs(), *([u * v] if self.product else [])]


class TanhClassifier(Classifier):
    """Liu et al.'s: a tanh layer, then two classes."""

    def __init__(self, width: int, *, product: bool) -> None:
        super().__init__(product=product)
        self.hidden = nn.Linear((3 + product) * width, width)
        self.output = nn.Linear(width, 2)

    def forward(self, before: Tensor, after: Tensor) -> Tensor:
        """Binary cross-entropy on the result equals cross-entropy on the two classes."""
        logits = self.output(self.hidden(torch.cat(self.compared(before, after), 1)).tanh()).float()
        return logits[:, 1] - logits[:, 0]


class LinearClassifier(Classifier):
    """Starts as the cosine that CoSENT trains, and also reads the states next to the boundary."""

    def __init__(self, width: int, *, product: bool) -> None:
        super().__init__(product=product)
        self.weight = nn.Parameter(torch.zeros((5 + product) * width))
        self.cosine = nn.Parameter(torch.tensor([-0.5, 0.1]))

    def forward(self, before: Tensor, after: Tensor) -> Tensor:
        seam = torch.cat([before[:, 2], after[:, 1]], 1)
        terms = torch.cat(
            [*self.compared(before, after), functional.layer_norm(seam, seam.shape[1:])], 1
        )
        similarity = functional.cosine_similarity(before[:, 0], after[:, 0])
        slope, intercept = _COSINE_GAIN * self.cosine
        return (terms * self.weight).sum(1) + slope * similarity + intercept


def make_classifier(kind: ClassifierKind, width: int, *, product: bool) -> Classifier:
    return (LinearClassifier if kind == "linear" else TanhClassifier)(width, product=product)
