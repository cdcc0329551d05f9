"""Writing an encoder of the BERT or RoBERTa family as the graph that `Int8Encoder` runs."""

import copy
import logging
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import torch
from onnxscript import ir
from onnxscript.ir.passes import common
from torch import Tensor, nn
from transformers import AttentionInterface

from stylejobs.model.packing import first_position
from stylejobs.model.transformer import TorchEncoder
from stylejobs.training.quantize import Inputs, Int8Linear

_ATTENTION = "stylejobs_exported"


def export(encoder: TorchEncoder, read_sample: Callable[[], object]) -> bytes:
    """`read_sample` passes some typical text through the encoder, which is left as it is."""
    layers = {n: m for n, m in encoder.transformer.named_modules() if isinstance(m, nn.Linear)}
    seen = {name: Inputs() for name in layers}
    with ExitStack() as hooks:
        for name, layer in layers.items():
            hooks.enter_context(layer.register_forward_pre_hook(seen[name]))
        read_sample()
    rounded = {id(m): Int8Linear(m, seen.pop(name)) for name, m in layers.items()}
    transformer = copy.deepcopy(encoder.transformer, rounded).cpu()

    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            _OneSequence(transformer).eval(),
            (torch.zeros(1, 8, dtype=torch.long),),
            input_names=["ids"],
            dynamic_shapes=({1: torch.export.Dim.DYNAMIC},),
            verbose=False,
        )
    assert program
    # The exporter notes source files by their paths, and a model is passed around.
    common.ClearMetadataAndDocStringPass()(program.model)
    return ir.to_proto(program.model).SerializeToString()


class _OneSequence(nn.Module):
    """From token ids, (1, tokens), to their states."""

    def __init__(self, transformer: Any) -> None:
        super().__init__()
        self.words = transformer.get_input_embeddings().half()
        self.transformer, transformer.pooler = transformer, None
        transformer.set_attn_implementation(_ATTENTION)

    def forward(self, ids: Tensor) -> Tensor:
        positions = torch.arange(ids.shape[1])[None] + first_position(self.transformer.config)
        words = self.words(ids).float()
        return self.transformer(inputs_embeds=words, position_ids=positions).last_hidden_state


def _attention(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, *_: Any, scaling: float, **__: Any
) -> tuple[Tensor, None]:
    heads, qkv = query.shape[1], [x.transpose(1, 2).flatten(2) for x in (query, key, value)]
    output = torch.onnx.ops.symbolic(
        "com.microsoft::MultiHeadAttention",
        qkv,
        {"num_heads": heads, "scale": scaling},
        dtype=query.dtype,
        shape=qkv[0].shape,
        version=1,
    )
    return output.unflatten(2, (heads, -1)), None


AttentionInterface.register(_ATTENTION, _attention)
