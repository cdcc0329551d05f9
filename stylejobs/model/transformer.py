"""The encoder as a Hugging Face model in torch, which trains, and scores on any device."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from stylejobs.model.encoder import Encoder, joined
from stylejobs.model.packing import PACKED_ATTENTION, Packing, can_pack, first_position, sent
from stylejobs.model.tokens import TokenLayout, TokenSequence

_PASS_TOKENS_CPU = 3072
_PASS_TOKENS_GPU = 32768


@contextmanager
def _flat_memory() -> Iterator[None]:
    """Scoring does without oneDNN, which keeps a GELU kernel for each length that it meets.

    Those fragment the heap, so memory grows by about 1 MB a document (torch 2.13).
    """
    before = torch.backends.mkldnn.enabled
    scoring = torch.is_inference_mode_enabled() and not torch.is_autocast_enabled("cpu")
    torch.backends.mkldnn.enabled = before and not scoring  # type: ignore[assignment]
    try:
        yield
    finally:
        torch.backends.mkldnn.enabled = before


class TorchEncoder(Encoder[Tensor], nn.Module):
    arrays = torch

    def __init__(
        self, transformer: PreTrainedModel, tokenizer: Any, *, together: bool, max_tokens: int
    ) -> None:
        layout = TokenLayout.of(tokenizer.backend_tokenizer, max_tokens)
        super().__init__(layout, transformer.config.hidden_size, together=together)
        self.transformer = transformer
        self.tokenizer = tokenizer
        self.packed = can_pack(transformer.config)
        if self.packed:
            transformer.set_attn_implementation(PACKED_ATTENTION)

    def forward(self, bundles: Sequence[Sequence[list[int]]]) -> Tensor:
        """Embed the texts of all bundles, in order: (texts, width), float32."""
        return self.views(bundles)[:, 0]

    def scoring(self) -> AbstractContextManager[object]:
        if self.training:
            self.eval()
        return torch.inference_mode()

    @property
    def device(self) -> torch.device:
        return self.transformer.device

    @property
    def pass_tokens(self) -> int:
        return _PASS_TOKENS_GPU if self.on_gpu else _PASS_TOKENS_CPU

    def use_threads(self, threads: int) -> None:
        torch.set_num_threads(threads)

    def add_rows(self, sums: Tensor, slots: np.ndarray, states: Tensor) -> None:
        sums.index_add_(0, self.placed(slots), states.float())

    def placed(self, array: np.ndarray) -> Tensor:
        return sent(array, self.device)

    def fetched(self, array: Tensor) -> np.ndarray:
        return array.numpy(force=True)

    @_flat_memory()
    def token_states(self, batch: list[TokenSequence]) -> Tensor:
        packing = Packing(np.array([len(sequence.ids) for sequence in batch]), self.device)
        ids = sent(joined(sequence.ids for sequence in batch), packing.device)
        if self.packed:
            positions = packing.real.nonzero()[1] + first_position(self.transformer.config)
            return self.transformer(
                input_ids=ids[None],
                position_ids=sent(positions[None], packing.device),
                packing=packing,
            ).last_hidden_state.squeeze(0)
        ids = packing.padded(ids, self.tokenizer.pad_token_id or 0)
        output = self.transformer(input_ids=ids, attention_mask=packing.mask.long())
        return packing.unpadded(output.last_hidden_state)
