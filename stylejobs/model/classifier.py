"""The classifiers that decide, from the views of two texts, whether the author changes."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from stylejobs.model.experts import Experts
from stylejobs.training.settings import ClassifierKind

_COSINE_GAIN = 10
"""Adam moves each weight by about its rate a step, which would be too slow for a lone one."""
_EXPERT_GAIN = 0.5
"""An expert sees only a few boundaries a step, and thousands of terms."""


class Classifier(nn.Module):
    """Takes `Encoder.views` of shape (pairs, 3, width), and gives the log odds of a change."""

    def __init__(self, width: int, *, product: bool) -> None:
        super().__init__()
        self.product, self.term_count = product, (5 + product) * width

    def compared(self, before: Tensor, after: Tensor) -> list[Tensor]:
        """Of the two embeddings: u, v, |u − v|, and u·v if `product`."""
        u, v = before[:, 0], after[:, 0]
        return [u, v, (u - v).abs(), *([u * v] if self.product else [])]

    def terms(self, before: Tensor, after: Tensor) -> Tensor:
        """Those, and the states next to the boundary: (pairs, `term_count`)."""
        seam = torch.cat([before[:, 2], after[:, 1]], 1)
        seam = functional.layer_norm(seam, seam.shape[1:])
        return torch.cat([*self.compared(before, after), seam], 1)

    def experts(self, count: int) -> Experts | None:
        """New ones, which read the `terms`."""
        return Experts(self.term_count, count, _EXPERT_GAIN) if count else None

    def logits(self, before: Tensor, after: Tensor, experts: Experts | None) -> Tensor:
        """A row for each pair: its log odds, and then any `opinions` of the experts."""
        log_odds = self(before, after)
        more = [experts(self.terms(before, after), log_odds).flatten(1)] if experts else []
        return torch.cat([log_odds[:, None], *more], 1)


def opinions(logits: Tensor) -> Tensor:
    """As `Experts` gives them."""
    return logits[:, 1:].unflatten(1, (2, logits.shape[1] // 2))


class TanhClassifier(Classifier):
    """Liu et al.'s: a tanh layer, then two classes."""

    def __init__(self, width: int, *, product: bool) -> None:
        super().__init__(width, product=product)
        self.hidden = nn.Linear((3 + product) * width, width)
        self.output = nn.Linear(width, 2)

    def forward(self, before: Tensor, after: Tensor) -> Tensor:
        """Binary cross-entropy on the result equals cross-entropy on the two classes."""
        logits = self.output(self.hidden(torch.cat(self.compared(before, after), 1)).tanh()).float()
        return logits[:, 1] - logits[:, 0]


class LinearClassifier(Classifier):
    """Starts as the cosine that CoSENT trains, and also reads the states next to the boundary."""

    def __init__(self, width: int, *, product: bool) -> None:
        super().__init__(width, product=product)
        self.weight = nn.Parameter(torch.zeros(self.term_count))
        self.cosine = nn.Parameter(torch.tensor([-0.5, 0.1]))

    def forward(self, before: Tensor, after: Tensor) -> Tensor:
        similarity = functional.cosine_similarity(before[:, 0], after[:, 0])
        slope, intercept = _COSINE_GAIN * self.cosine
        return (self.terms(before, after) * self.weight).sum(1) + slope * similarity + intercept


def make_classifier(kind: ClassifierKind, width: int, *, product: bool) -> Classifier:
    return (LinearClassifier if kind == "linear" else TanhClassifier)(width, product=product)
