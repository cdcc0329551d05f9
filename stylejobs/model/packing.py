"""Attention over sequences laid end to end, so that the encoder's other layers see no padding."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence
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


def attend_each(qkv: list[Tensor], lengths: list[int], scale: float, dropout: float) -> Tensor:
    """One sequence at a time, which suits a CPU. In and out: (tokens, heads, head size)."""
    outputs = []
    for parts in zip(*(x.split(lengths) for x in qkv), strict=True):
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


def attend_padded(qkv: list[Tensor], lengths: list[int], scale: float, dropout: float) -> Tensor:
    """All sequences in one kernel, which suits a GPU. Shapes as in `attend_each`."""
    real = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
    real = real.to(qkv[0].device)
    q, k, v = (pad_sequence(list(x.split(lengths)), batch_first=True).transpose(1, 2) for x in qkv)
    output = functional.scaled_dot_product_attention(
        q, k, v, attn_mask=real[:, None, None], dropout_p=dropout, scale=scale
    )
    return output.transpose(1, 2)[real]


def _packed_attention(
    module: torch.nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    sequence_lengths: list[int],
    scaling: float,
    dropout: float = 0.0,
    **_: Any,
) -> tuple[Tensor, None]:
    qkv = [x.squeeze(0).transpose(0, 1) for x in (query, key, value)]
    attend = attend_each if query.is_cpu else attend_padded
    return attend(qkv, sequence_lengths, scaling, dropout)[None], None


AttentionInterface.register(PACKED_ATTENTION, _packed_attention)
