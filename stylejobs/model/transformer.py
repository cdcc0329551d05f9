"""The encoder as a Hugging Face model in torch, which trains, and scores on any device."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedModel

from stylejobs.model.encoder import Encoder
from stylejobs.model.packing import PACKED_ATTENTION, can_pack, first_position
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
        device, sequences = self.device, [sequence.ids for sequence in batch]
        lengths = list(map(len, sequences))
        if self.packed:
            positions = torch.cat([torch.arange(length) for length in lengths])
            return self.transformer(
                input_ids=torch.tensor([list(chain.from_iterable(sequences))], device=device),
                position_ids=positions[None].to(device) + first_position(self.transformer.config),
                sequence_lengths=lengths,
            ).last_hidden_state.squeeze(0)
        width, pad = max(lengths), self.tokenizer.pad_token_id or 0
        ids = torch.tensor([s + [pad] * (width - len(s)) for s in sequences], device=device)
        real = (torch.arange(width) < torch.tensor(lengths)[:, None]).to(device)
        return self.transformer(input_ids=ids, attention_mask=real.long()).last_hidden_state[real]
