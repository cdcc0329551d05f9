"""Attention over sequences laid end to end, so that the encoder's other layers see no padding."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention.varlen import varlen_attn
from transformers import AttentionInterface, PreTrainedConfig

PACKED_ATTENTION = "stylejobs_packed"

# In these families tokens meet only in plain attention, and positions come from `position_ids`.
_POSITIONS_FROM_ZERO = {"bert", "distilbert", "electra"}
_POSITIONS_AFTER_PADDING = {"roberta", "xlm-roberta", "camembert"}


def can_pack(config: PreTrainedConfig) -> bool:
    return config.model_type in _POSITIONS_FROM_ZERO | _POSITIONS_AFTER_PADDING


def first_position(config: PreTrainedConfig) -> int:
    """The position id of a sequence's first token."""
    return config.pad_token_id + 1 if config.model_type in _POSITIONS_AFTER_PADDING else 0


def sent(array: np.ndarray, device: torch.device) -> Tensor:
    """A plain copy to a GPU would first wait for all the work that is queued there."""
    tensor = torch.from_numpy(array)
    return tensor if device.type == "cpu" else tensor.pin_memory().to(device, non_blocking=True)


@dataclass(frozen=True)
class Packing:
    """Where the sequences of one pass lie. All layers share it."""

    lengths: np.ndarray
    device: torch.device

    @cached_property
    def real(self) -> np.ndarray:
        """Which slots would hold a token if the sequences were padded: (sequences, longest)."""
        return np.arange(self.lengths.max()) < self.lengths[:, None]

    @cached_property
    def mask(self) -> Tensor:
        return sent(self.real, self.device)

    @cached_property
    def slots(self) -> Tensor:
        """Each token's place in the flattened `real`."""
        return sent(np.flatnonzero(self.real), self.device)

    @cached_property
    def edges(self) -> Tensor:
        return sent(np.pad(self.lengths.cumsum(dtype=np.int32), (1, 0)), self.device)

    def padded(self, tokens: Tensor, fill: int = 0) -> Tensor:
        """From (tokens, ...) to (sequences, longest, ...)."""
        slots = tokens.new_full((self.real.size, *tokens.shape[1:]), fill)
        return slots.index_copy_(0, self.slots, tokens).unflatten(0, self.real.shape)

    def unpadded(self, padded: Tensor) -> Tensor:
        return padded.flatten(0, 1).index_select(0, self.slots)


def attend_each(qkv: list[Tensor], packing: Packing, scale: float, dropout: float) -> Tensor:
    """One sequence at a time, which suits a CPU. In and out: (tokens, heads, head size)."""
    outputs = []
    for parts in zip(*(x.split(packing.lengths.tolist()) for x in qkv), strict=True):
        q, k, v = (x.transpose(0, 1) for x in parts)
        if q.dtype == torch.bfloat16:
            # The fused CPU kernel takes twice as long in bf16 (torch 2.13, AMD Zen 5).
            weights = ((q * scale) @ k.mT).softmax(-1)
            output = functional.dropout(weights, dropout) @ v
        else:
            output = functional.scaled_dot_product_attention(
                q[None], k[None], v[None], dropout_p=dropout, scale=scale
            )[0]
        outputs.append(output.transpose(0, 1))
    return torch.cat(outputs)


def attend_padded(qkv: list[Tensor], packing: Packing, scale: float, dropout: float) -> Tensor:
    """All sequences in one kernel, which suits any GPU."""
    q, k, v = (packing.padded(x).transpose(1, 2) for x in qkv)
    output = functional.scaled_dot_product_attention(
        q, k, v, attn_mask=packing.mask[:, None, None], dropout_p=dropout, scale=scale
    )
    return packing.unpadded(output.transpose(1, 2))


def attend_on_gpu(qkv: list[Tensor], packing: Packing, scale: float, dropout: float) -> Tensor:
    """Flash attention needs no padding, but has no float32 or dropout, and not every GPU has it."""
    q, k, v = qkv
    probe = torch.backends.cuda.SDPAParams(q[None], k[None], v[None], None, 0.0, False, False)
    if dropout or q.shape[-1] % 8 or not torch.backends.cuda.can_use_flash_attention(probe):
        return attend_padded(qkv, packing, scale, dropout)
    longest = int(packing.lengths.max())
    output = varlen_attn(q, k, v, packing.edges, packing.edges, longest, longest, scale=scale)
    assert isinstance(output, Tensor)
    return output


def _packed_attention(
    module: torch.nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    packing: Packing,
    scaling: float,
    dropout: float = 0.0,
    **_: Any,
) -> tuple[Tensor, None]:
    qkv = [x.squeeze(0).transpose(0, 1) for x in (query, key, value)]
    attend = attend_each if query.is_cpu else attend_on_gpu
    return attend(qkv, packing, scaling, dropout)[None], None


AttentionInterface.register(PACKED_ATTENTION, _packed_attention)
