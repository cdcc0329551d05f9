"""The encoder as an exported graph with 8-bit weights. It needs a CPU, and no transformers."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from torch import Tensor

from stylejobs.model.encoder import Encoder
from stylejobs.model.tokens import TokenLayout, TokenSequence

_PASS_TOKENS_A_THREAD = 4096


class Int8Encoder(Encoder):
    """Each sequence is a run of its own, on one thread.

    So its rounding depends on no other sequence, and nothing is padded.
    """

    def __init__(self, graph: bytes | Path, layout: TokenLayout, *, together: bool) -> None:
        onnxruntime.disable_telemetry_events()  # In case it was imported before stylejobs.
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # It would keep a plan for each length.
        session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        super().__init__(layout, session.get_outputs()[0].shape[-1], together=together)
        self._session = session

    @property
    def pass_tokens(self) -> int:
        return _PASS_TOKENS_A_THREAD * torch.get_num_threads()

    def token_states(self, batch: list[TokenSequence]) -> Tensor:
        def run(sequence: TokenSequence) -> np.ndarray:
            return self._session.run(None, {"ids": np.array([sequence.ids], np.int64)})[0][0]

        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            return torch.from_numpy(np.concatenate(list(pool.map(run, batch))))
