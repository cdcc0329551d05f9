"""The classifier that decides, from two embeddings, whether the author changes."""

import torch
from torch import Tensor, nn


class Classifier(nn.Module):
    """(u, v, |u − v|), and u·v if `product`, through a tanh layer to two classes."""

    def __init__(self, width: int, *, product: bool) -> None:
        super().__init__()
        self.product = product
        self.hidden = nn.Linear((3 + product) * width, width)
        self.output = nn.Linear(width, 2)

    def forward(self, u: Tensor, v: Tensor) -> Tensor:
        """The log odds of a style change, (pairs,), from embeddings of shape (pairs, width).

        Binary cross-entropy on these equals cross-entropy on the two classes.
        """
        features = [u, v, (u - v).abs(), *([u * v] if self.product else [])]
        logits = self.output(self.hidden(torch.cat(features, dim=1)).tanh()).float()
        return logits[:, 1] - logits[:, 0]
