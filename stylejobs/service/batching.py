"""Merging the encoder passes of many requests, by tokens.

A request waits for each of its passes before it sends the next, so a book takes turns with its
neighbours. `serve.batch` would send a pass that does not fit to the back of the queue, again and
again.
"""

import weakref
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextvars import ContextVar
from queue import SimpleQueue
from threading import Event
from typing import cast

import torch
from torch import Tensor

from stylejobs.model.encoder import Encoder
from stylejobs.model.tokens import TokenSequence

abandoned: ContextVar[Event] = ContextVar("abandoned")
"""Is set when the caller of the current request has gone."""

_Pass = tuple[list[TokenSequence], Future[Tensor]]


class SharedPasses:
    """Goes in `Encoder.shared_pass`. All encoders share the one thread of `compute`."""

    def __init__(self, encoder: Encoder, compute: ThreadPoolExecutor) -> None:
        # Weak, so that a replaced model's memory is freed with its last request.
        self._encoder = cast(Encoder, weakref.proxy(encoder))
        self._compute = compute
        self._waiting: SimpleQueue[_Pass] = SimpleQueue()

    def __call__(self, sequences: list[TokenSequence]) -> Tensor:
        if (gone := abandoned.get(None)) and gone.is_set():
            raise CancelledError
        states: Future[Tensor] = Future()
        self._waiting.put((sequences, states))
        self._compute.submit(self._run_batch)
        return states.result()

    def _run_batch(self) -> None:
        """Take what has gathered while the last batch ran. An idle encoder waits for nothing."""
        batch: list[_Pass] = []
        tokens = 0
        while not self._waiting.empty() and tokens < self._encoder.pass_tokens / 2:
            batch.append(self._waiting.get())
            tokens += sum(len(sequence.ids) for sequence in batch[-1][0])
        if batch:
            self._answer(batch)

    @torch.inference_mode()
    def _answer(self, batch: list[_Pass]) -> None:
        try:
            found: dict[int, Tensor] = {}
            for own in self._encoder.passes([s for sequences, _ in batch for s in sequences]):
                states = self._encoder.token_states(own).split([len(s.ids) for s in own])
                found.update(zip(map(id, own), states, strict=True))
            results = [torch.cat([found[id(s)] for s in sequences]) for sequences, _ in batch]
        except Exception as error:  # Whatever it is, it must reach its request, and only that one.
            if len(batch) == 1:
                return batch[0][1].set_exception(error)
            for alone in batch:
                self._answer([alone])
        else:
            for (_, future), result in zip(batch, results, strict=True):
                future.set_result(result)
