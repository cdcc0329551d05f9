"""A model's networks as exported graphs, which score on a CPU without torch or transformers."""

import os
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import batched, groupby
from pathlib import Path

import numpy as np
import onnxruntime

from stylejobs.model.detector import Detector
from stylejobs.model.encoder import Encoder
from stylejobs.model.tokens import TokenLayout, TokenSequence

INT8, FLOAT32 = "int8.onnx", "float32.onnx"
CLASSIFIER, STYLOMETER = "classifier.onnx", "stylometer.onnx"

_PASS_TOKENS_A_THREAD = 4096
_RUN_TOKENS = 256
"""With fewer, a run in float32 mostly waits for its weights to come from memory."""


class Graph:
    """Each run takes one thread."""

    def __init__(self, graph: bytes | Path, weights: Mapping[str, np.ndarray] = {}) -> None:
        """`weights` are the encoder's by name, for a graph that holds none."""
        onnxruntime.disable_telemetry_events()  # In case it was imported before stylejobs.
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # It would keep a plan for each length.
        names = [name for name in weights if "pooler" not in name]
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(weights[name]) for name in names]
        if names:
            options.add_external_initializers(names, values)
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self._inputs = [own.name for own in self._session.get_inputs()]
        self.shape = self._session.get_outputs()[0].shape
        """Of its first output. A size that may vary is no integer."""

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        return self._session.run(None, dict(zip(self._inputs, inputs, strict=True)))


class GraphEncoder(Encoder[np.ndarray]):
    """Nothing is padded. In int8 each sequence is a run of its own, which no other can sway."""

    arrays = np

    def __init__(self, graph: Graph, layout: TokenLayout, *, together: bool) -> None:
        super().__init__(layout, graph.shape[-1], together=together)
        self._graph = graph
        asked = os.environ.get("OMP_NUM_THREADS", "")
        self._threads = (asked.isdecimal() and int(asked)) or os.process_cpu_count() or 1

    def use_threads(self, threads: int) -> None:
        self._threads = threads

    @property
    def pass_tokens(self) -> int:
        return _PASS_TOKENS_A_THREAD * self._threads

    def token_states(self, batch: list[TokenSequence]) -> np.ndarray:
        with ThreadPoolExecutor(self._threads) as pool:
            outputs = pool.map(self._graph, self._runs(batch))
            return np.concatenate([states.reshape(-1, self.width) for (states,) in outputs])

    def _runs(self, batch: list[TokenSequence]) -> Iterator[np.ndarray]:
        for length, alike in groupby((sequence.ids for sequence in batch), len):
            most = 1 if self._graph.shape[0] == 1 else max(1, _RUN_TOKENS // length)
            yield from (np.array(ids, np.int64) for ids in batched(alike, most, strict=False))

    def add_rows(self, sums: np.ndarray, slots: np.ndarray, states: np.ndarray) -> None:
        # `np.add.at` is many times as slow on rows.
        starts = np.flatnonzero(np.diff(slots, prepend=-1))
        for slot, run in zip(slots[starts], np.split(states, starts[1:]), strict=True):
            sums[slot] += run.sum(0)

    def placed(self, array: np.ndarray) -> np.ndarray:
        return array

    def fetched(self, array: np.ndarray) -> np.ndarray:
        return array


class GraphDetector(Detector):
    def __init__(self, graphs: Mapping[str, Graph], rarity: np.ndarray | None) -> None:
        self._graphs, self.rarity = graphs, rarity

    def classify(self, before: np.ndarray, after: np.ndarray) -> list[np.ndarray]:
        return self._graphs[CLASSIFIER](before, after)

    def weigh(self, features: np.ndarray) -> list[np.ndarray]:
        return self._graphs[STYLOMETER](features)
