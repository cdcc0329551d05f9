"""A small network that judges boundaries from what can be counted, beside the encoder."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_sequence, unpack_sequence

from stylejobs.model.experts import Experts
from stylejobs.model.stylometry import CONTEXT_WIDTH, GRAM_KINDS, GRAM_SLOTS, PAIR_WIDTH, Counted

_HIDDEN = 48
_MOST_DEVIATIONS = 4


class Stylometer(nn.Module):
    rarity: Tensor
    mean: Tensor
    spread: Tensor

    def __init__(self, experts: int = 0) -> None:
        super().__init__()
        self.register_buffer("rarity", torch.ones(len(GRAM_KINDS), GRAM_SLOTS))
        self.register_buffer("mean", torch.zeros(PAIR_WIDTH + CONTEXT_WIDTH))
        self.register_buffer("spread", torch.ones(PAIR_WIDTH + CONTEXT_WIDTH))
        self.pair = nn.Sequential(
            nn.Dropout(0.1), nn.Linear(PAIR_WIDTH, _HIDDEN), nn.SiLU(), nn.Dropout(0.2)
        )
        width = _HIDDEN + CONTEXT_WIDTH + len(GRAM_KINDS)
        self.sequence = nn.GRU(width, _HIDDEN, bidirectional=True)
        self.from_pair = nn.Linear(_HIDDEN, 1)
        self.from_sequence = nn.Linear(width + 2 * _HIDDEN, 1)
        self.experts = Experts(width + 2 * _HIDDEN, experts) if experts else None

    def features(self, document: Counted) -> Tensor:
        return torch.from_numpy(document.features(self.rarity.numpy()))

    def forward(self, documents: Sequence[Tensor]) -> tuple[Tensor, Tensor | None]:
        """Two log odds of a change for every boundary in order, (boundaries, 2), from `features`.

        The first is from the habits of its two paragraphs. The second is from the whole document,
        with its typing and with how the training documents are usually built. The experts'
        opinions, if there are any, stand for the second.
        """
        scaled = (torch.cat(list(documents)) - self.mean) / self.spread
        scaled = scaled.clamp(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)
        pair = self.pair(scaled[:, :PAIR_WIDTH])
        steps = torch.cat([pair, scaled[:, PAIR_WIDTH - len(GRAM_KINDS) :]], 1)
        terms = torch.cat([steps, self._states(steps, documents)], 1)
        log_odds = torch.cat([self.from_pair(pair), self.from_sequence(terms)], 1)
        return log_odds, self.experts(terms, log_odds[:, 1]) if self.experts else None

    def _states(self, steps: Tensor, documents: Sequence[Tensor]) -> Tensor:
        if len(documents) == 1:  # As in scoring. Packing would not export.
            return self.sequence(steps[:, None])[0][:, 0]
        packed = pack_sequence(list(steps.split(list(map(len, documents)))), enforce_sorted=False)
        return torch.cat(unpack_sequence(self.sequence(packed)[0]))
