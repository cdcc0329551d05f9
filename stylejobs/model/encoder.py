"""Turning texts into mean-pooled embeddings, whatever computes the tokens' states."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import chain
from types import ModuleType
from typing import Any

import numpy as np

from stylejobs.model.tokens import TokenLayout, TokenSequence
from stylejobs.pairs.bundles import under_budget

_MAX_PADDING = 0.1
_MAX_ATTENTION_PASSES = 4
"""Attention on a GPU may pad packed sequences after all, to this many times a pass's tokens."""
_STEP_CHARACTERS = 2**17
_TEXT_CHARACTERS = 16
"""What a text costs beside its own characters."""


def joined(lists: Iterable[list[int]]) -> np.ndarray:
    return np.fromiter(chain.from_iterable(lists), np.int64)


class Encoder[Array]:
    """It computes on NumPy's arrays or on torch's, and imports no torch."""

    arrays: ModuleType
    """The library of `Array`."""
    packed = True
    """Whether sequences of unlike length cost no padding."""

    def __init__(self, layout: TokenLayout, width: int, *, together: bool) -> None:
        super().__init__()
        self.layout, self.width, self.together = layout, width, together
        self.shared_pass: Callable[[list[TokenSequence]], Array] | None = None
        """Takes the place of `token_states`, where a service merges several requests' passes."""

    def views(self, bundles: Sequence[Sequence[list[int]]]) -> Array:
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

        sums, sizes = self._zeros(3 * count), np.zeros(3 * count, np.float32)
        for batch in self.passes(sequences):
            slots = 3 * joined(s.owners for s in batch) + joined(s.places for s in batch)
            self.add_rows(sums, slots, (self.shared_pass or self.token_states)(batch))
            sizes += np.bincount(slots, minlength=len(sizes))
        divisors: Any = self.placed(sizes.reshape(count, 3, 1))
        sums, divisors = (
            self.arrays.concatenate([x.sum(1)[:, None], x[:, 1:]], 1)
            for x in (sums.reshape(count, 3, self.width), divisors)
        )
        return sums / divisors.clip(min=1)

    def embed(
        self, texts: Sequence[str], progress: Callable[[float], None] = lambda done: None
    ) -> np.ndarray:
        """Read each text whole and alone: (texts, width)."""
        runs = under_budget([len(text) + _TEXT_CHARACTERS for text in texts], _STEP_CHARACTERS)
        with self.scoring():
            embeddings = self._zeros(len(texts))
            for run in runs:
                progress(run.start / len(texts))
                views: Any = self.views([[text] for text in self.layout.tokenize(texts[run])])
                embeddings[run] = views[:, 0]
        progress(1.0)
        return self.fetched(embeddings)

    def _zeros(self, rows: int) -> Any:
        return self.arrays.zeros((rows, self.width), dtype=self.arrays.float32, device=self.device)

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

    def scoring(self) -> AbstractContextManager[object]:
        """Within it there is no dropout or gradient."""
        return nullcontext()

    @property
    def device(self) -> Any:
        return "cpu"

    @property
    def on_gpu(self) -> bool:
        return str(self.device) != "cpu"

    @property
    def pass_tokens(self) -> int:
        raise NotImplementedError

    def use_threads(self, threads: int) -> None:
        raise NotImplementedError

    def token_states(self, batch: list[TokenSequence]) -> Array:
        """The last layer's state of every real token, end to end: (tokens, width)."""
        raise NotImplementedError

    def add_rows(self, sums: Array, slots: np.ndarray, states: Array) -> None:
        """Add each row of `states` to the one of `sums` that `slots` names."""
        raise NotImplementedError

    def placed(self, array: np.ndarray) -> Array:
        raise NotImplementedError

    def fetched(self, array: Array) -> np.ndarray:
        raise NotImplementedError
