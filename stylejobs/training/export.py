"""Writing a model's networks as graphs. Its encoder is of the BERT or RoBERTa family."""

import copy
import logging
import warnings
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack
from typing import Any

import torch
from onnxscript import ir
from onnxscript.ir.passes import common
from torch import Tensor, nn
from transformers import AttentionInterface

from stylejobs.model.graphs import CLASSIFIER, STYLOMETER
from stylejobs.model.heads import TorchDetector
from stylejobs.model.packing import first_position
from stylejobs.model.transformer import TorchEncoder
from stylejobs.training.quantize import Inputs, Int8Linear

_ATTENTION = "stylejobs_exported"
_ANY = torch.export.Dim.DYNAMIC


def export_int8(encoder: TorchEncoder, read_sample: Callable[[], object]) -> bytes:
    """`read_sample` passes some typical text through the encoder, which is left as it is."""
    layers = {n: m for n, m in encoder.transformer.named_modules() if isinstance(m, nn.Linear)}
    seen = {name: Inputs() for name in layers}
    with ExitStack() as hooks:
        for name, layer in layers.items():
            hooks.enter_context(layer.register_forward_pre_hook(seen[name]))
        read_sample()
    rounded = {id(m): Int8Linear(m, seen.pop(name)) for name, m in layers.items()}
    transformer = copy.deepcopy(encoder.transformer, rounded).cpu()
    transformer.get_input_embeddings().half()
    return _serialized(_exported(_Sequences(transformer), [torch.zeros(1, 8).long()], [1]))


def export_float32(encoder: TorchEncoder) -> bytes:
    """The graph holds no weights. It is given those of `model.safetensors`, by name."""
    transformer = copy.deepcopy(encoder.transformer).cpu()
    # The optimizer would fold some weights into others.
    model = _exported(_Sequences(transformer), [torch.zeros(2, 8).long()], [0, 1], optimize=False)
    for name, weight in transformer.state_dict().items():
        value, shape = model.graph.initializers[f"transformer.{name}"], ir.Shape(weight.shape)
        value.name = name
        value.const_value = ir.ExternalTensor(
            "given", None, None, ir.DataType.FLOAT, shape=shape, name=name
        )
    return _serialized(model)


def export_heads(detector: TorchDetector, width: int) -> dict[str, bytes]:
    """By the names of their files."""
    networks: dict[str, tuple[nn.Module, list[Tensor]]] = {
        CLASSIFIER: (detector.classifying, [torch.zeros(2, 3, width) for _ in range(2)])
    }
    if detector.stylometer and detector.weighing:
        networks[STYLOMETER] = detector.weighing, [torch.zeros(2, len(detector.stylometer.mean))]
    return {
        name: _serialized(_exported(copy.deepcopy(network).cpu(), inputs, [0]))
        for name, (network, inputs) in networks.items()
    }


def _exported(
    network: nn.Module, inputs: Sequence[Tensor], axes: Collection[int], *, optimize: bool = True
) -> ir.Model:
    """The sizes of the inputs may vary along `axes`."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network.eval(),
            tuple(inputs),
            dynamic_shapes=[dict.fromkeys(axes, _ANY) for _ in inputs],
            optimize=optimize,
            verbose=False,
        )
    assert program
    return program.model


def _serialized(model: ir.Model) -> bytes:
    common.RemoveUnusedNodesPass()(model)
    # The exporter notes source files by their paths, and a model is passed around.
    common.ClearMetadataAndDocStringPass()(model)
    return ir.to_proto(model).SerializeToString()


class _Sequences(nn.Module):
    """From token ids, (sequences, tokens), to their states."""

    def __init__(self, transformer: Any) -> None:
        super().__init__()
        self.transformer, transformer.pooler = transformer, None
        transformer.set_attn_implementation(_ATTENTION)

    def forward(self, ids: Tensor) -> Tensor:
        positions = torch.arange(ids.shape[1])[None] + first_position(self.transformer.config)
        words = self.transformer.get_input_embeddings()(ids).float()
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
