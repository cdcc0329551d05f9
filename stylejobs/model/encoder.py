"""Turning texts into mean-pooled embeddings, whatever computes the tokens' states."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain

import numpy as np
import torch
from torch import Tensor, nn

from stylejobs.model.tokens import TokenLayout, TokenSequence
from stylejobs.pairs.bundles import under_budget

_PASS_TOKENS_CPU = 3072
_PASS_TOKENS_GPU = 32768
_MAX_PADDING = 0.1
_MAX_ATTENTION_PASSES = 4
"""Attention on a GPU may pad packed sequences after all, to this many times a pass's tokens."""
_STEP_CHARACTERS = 2**17
_TEXT_CHARACTERS = 16
"""What a text costs beside its own characters."""


def joined(lists: Iterable[list[int]]) -> np.ndarray:
    return np.fromiter(chain.from_iterable(lists), np.int64)


def sent(array: np.ndarray, device: torch.device) -> Tensor:
    """A plain copy to a GPU would first wait for all the work that is queued there."""
    tensor = torch.from_numpy(array)
    return tensor if device.type == "cpu" else tensor.pin_memory().to(device, non_blocking=True)


class Encoder(nn.Module):
    packed = True
    """Whether sequences of unlike length cost no padding."""

    def __init__(self, layout: TokenLayout, width: int, *, together: bool) -> None:
        super().__init__()
        self.layout, self.width, self.together = layout, width, together
        self.shared_pass: Callable[[list[TokenSequence]], Tensor] | None = None
        """Takes the place of `token_states`, where a service merges several requests' passes."""

    def forward(self, bundles: Sequence[Sequence[list[int]]]) -> Tensor:
        """Embed the texts of all bundles, in order: (texts, width), float32."""
        return self.views(bundles)[:, 0]

    def views(self, bundles: Sequence[Sequence[list[int]]]) -> Tensor:
        """Each text's embedding, and the mean of its opening and its separator: (texts, 3, width).

        With `together`, a bundle's texts share a sequence and each pools its own tokens. A text
        never sees another bundle.
        """
        groups = bundles if self.together else [[text] for texts in bundles for text in texts]
        sequences: list[TokenSequence] = []
        count = 0
        for group in groups:
            sequences += self.layout.sequences(group, count)
            count += len(group)

        device = self.device
        sums = torch.zeros(3 * count, self.width, device=device)
        sizes = torch.zeros(3 * count, 1, device=device)
        for batch in self.passes(sequences):
            slots = 3 * joined(s.owners for s in batch) + joined(s.places for s in batch)
            index = sent(slots, device)
            sums.index_add_(0, index, (self.shared_pass or self.token_states)(batch).float())
            sizes.index_add_(0, index, torch.ones(len(index), 1, device=device))
        sums, sizes = (
            torch.cat([x.sum(1, keepdim=True), x[:, 1:]], 1)
            for x in (sums.unflatten(0, (count, 3)), sizes.unflatten(0, (count, 3)))
        )
        return sums / sizes.clamp(min=1)

    @torch.inference_mode()
    def embed(
        self, texts: Sequence[str], progress: Callable[[float], None] = lambda done: None
    ) -> np.ndarray:
        """Read each text whole and alone: (texts, width)."""
        self.eval()
        embeddings = torch.empty(len(texts), self.width, device=self.device)
        for run in under_budget([len(text) + _TEXT_CHARACTERS for text in texts], _STEP_CHARACTERS):
            progress(run.start / len(texts))
            embeddings[run] = self([[text] for text in self.layout.tokenize(texts[run])])
        progress(1.0)
        return embeddings.cpu().numpy()

    @property
    def device(self) -> torch.device:
        return torch.device("cpu")

    @property
    def pass_tokens(self) -> int:
        return _PASS_TOKENS_CPU if self.device.type == "cpu" else _PASS_TOKENS_GPU

    def passes(self, sequences: list[TokenSequence]) -> Iterator[list[TokenSequence]]:
        """Group sequences of like length, to bound each forward pass's size and padding."""
        budget = self.pass_tokens
        batch: list[TokenSequence] = []
        tokens = 0
        for sequence in sorted(sequences, key=lambda s: -len(s.ids)):
            tokens += len(sequence.ids)
            if batch:
                padded = len(batch[0].ids) * (len(batch) + 1)
                slots = max(tokens, padded / _MAX_ATTENTION_PASSES) if self.packed else padded
                if slots > budget or (not self.packed and slots > tokens * (1 + _MAX_PADDING)):
                    yield batch
                    batch, tokens = [], len(sequence.ids)
            batch.append(sequence)
        if batch:
            yield batch

    def token_states(self, batch: list[TokenSequence]) -> Tensor:
        """The last layer's state of every real token, end to end: (tokens, width)."""
        raise NotImplementedError
