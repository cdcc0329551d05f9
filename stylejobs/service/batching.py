"""Merging the encoder passes of many requests, by tokens.

A request waits for each of its passes before it sends the next, so a book takes turns with its
neighbours. `serve.batch` would send a pass that does not fit to the back of the queue, again and
again.
"""

import weakref
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextvars import ContextVar
from itertools import accumulate
from queue import SimpleQueue
from threading import Event
from typing import Any, cast

from stylejobs.model.encoder import Encoder
from stylejobs.model.tokens import TokenSequence

abandoned: ContextVar[Event] = ContextVar("abandoned")
"""Is set when the caller of the current request has gone."""

_Pass = tuple[list[TokenSequence], Future[Any]]


class SharedPasses:
    """Goes in `Encoder.shared_pass`. All encoders share the one thread of `compute`."""

    def __init__(self, encoder: Encoder, compute: ThreadPoolExecutor) -> None:
        # Weak, so that a replaced model's memory is freed with its last request.
        self._encoder = cast(Encoder, weakref.proxy(encoder))
        self._compute = compute
        self._waiting: SimpleQueue[_Pass] = SimpleQueue()

    def __call__(self, sequences: list[TokenSequence]) -> Any:
        if (gone := abandoned.get(None)) and gone.is_set():
            raise CancelledError
        states: Future[Any] = Future()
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

    def _answer(self, batch: list[_Pass]) -> None:
        try:
            with self._encoder.scoring():
                results = self._states([sequences for sequences, _ in batch])
        except Exception as error:  # Whatever it is, it must reach its request, and only that one.
            if len(batch) == 1:
                return batch[0][1].set_exception(error)
            for alone in batch:
                self._answer([alone])
        else:
            for (_, future), result in zip(batch, results, strict=True):
                future.set_result(result)

    def _states(self, passes: list[list[TokenSequence]]) -> list[Any]:
        found: dict[int, Any] = {}
        for own in self._encoder.passes([s for sequences in passes for s in sequences]):
            states = self._encoder.token_states(own)
            ends = accumulate(len(s.ids) for s in own)
            found |= {id(s): states[n - len(s.ids) : n] for s, n in zip(own, ends, strict=True)}
        return [self._encoder.arrays.concatenate([found[id(s)] for s in own]) for own in passes]
