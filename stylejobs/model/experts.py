"""One opinion for each training corpus, and a gate that says which corpus a text is like.

Corpora can disagree. In PAN 2024 easy a new topic means a new author. In hard, two authors'
paragraphs share more words than one author's do. A single linear classifier can only split the
difference.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional


class Experts(nn.Module):
    def __init__(self, width: int, count: int, gain: float = 1.0) -> None:
        """Below 1, `gain` slows their learning."""
        super().__init__()
        self.gain = gain
        self.weight = nn.Parameter(torch.zeros(2 * count, width))
        self.bias = nn.Parameter(torch.zeros(2 * count))

    def forward(self, terms: Tensor, shared: Tensor) -> Tensor:
        """(boundaries, 2, count): the log odds of a change, and the gate's logits.

        Each expert learns only how its corpus departs from the `shared` log odds.
        """
        outputs = self.gain * functional.linear(terms, self.weight, self.bias).float()
        departures, gate = outputs.chunk(2, 1)
        return torch.stack([shared[:, None] + departures, gate], 1)
