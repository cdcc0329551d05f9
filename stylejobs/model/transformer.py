"""The encoder as a Hugging Face model in torch, which trains, and scores on any device."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import PreTrainedModel

from stylejobs.model.encoder import Encoder, joined, sent
from stylejobs.model.packing import PACKED_ATTENTION, Packing, can_pack, first_position
from stylejobs.model.tokens import TokenLayout, TokenSequence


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


class TorchEncoder(Encoder):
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

    @property
    def device(self) -> torch.device:
        return self.transformer.device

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
