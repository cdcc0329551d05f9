"""Making a trained model's graphs. Those in float32 are kept if they compute what torch does."""

import logging
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial

import numpy as np
import torch

from stylejobs.model.encoder import Encoder
from stylejobs.model.graphs import FLOAT32, INT8, Graph, GraphDetector, GraphEncoder
from stylejobs.model.heads import TorchDetector
from stylejobs.model.transformer import TorchEncoder
from stylejobs.pairs.examples import Example
from stylejobs.training.verifier import Fitted

_SAMPLE_DOCUMENTS, _SAMPLE_PARAGRAPHS, _SAMPLE_TEXTS, _SAMPLE_CHARACTERS = 48, 4, 72, 1000
_LEAST_DECISIONS = 300
"""To check an int8 graph on."""
_COMPARED = 4
_assert_close = partial(np.testing.assert_allclose, rtol=1e-3, atol=1e-3, equal_nan=False)

log = logging.getLogger(__name__)

type Graphs = dict[str, bytes]
"""By the names of their files."""


def detector_graphs(
    encoder: TorchEncoder,
    detector: TorchDetector,
    sample: Sequence[Example],
    checks: Sequence[Example],
) -> Graphs:
    """The one in int8 is rounded to suit a few of `sample`."""
    documents = [
        [text[:_SAMPLE_CHARACTERS] for text in example.paragraphs[:_SAMPLE_PARAGRAPHS]]
        for example in sample[:: math.ceil(len(sample) / _SAMPLE_DOCUMENTS)]
    ]
    graphs = _int8(encoder, partial(detector.evidence, encoder, documents), boundaries(checks))
    if encoder.packed:
        with _or_else("The model will start slowly"):
            heads = _heads(encoder, detector, documents[:_COMPARED])
            graphs |= heads | _float32(encoder, documents[0])
    return graphs


def verifier_graphs(encoder: TorchEncoder, fitted: Fitted) -> Graphs:
    """The one in int8 is rounded to suit a few of the texts that it was fitted on."""
    strings = fitted.pieces.strings
    texts = [s[:_SAMPLE_CHARACTERS] for s in strings[:: math.ceil(len(strings) / _SAMPLE_TEXTS)]]
    graphs = _int8(encoder, partial(encoder.embed, texts), len(fitted.labels))
    if encoder.packed:
        with _or_else("The model will start slowly"):
            graphs |= _float32(encoder, texts[:_COMPARED])
    return graphs


def graph_encoder(graph: bytes, exact: Encoder, weights: Mapping[str, np.ndarray] = {}) -> Encoder:
    encoder = GraphEncoder(Graph(graph, weights), exact.layout, together=exact.together)
    encoder.use_threads(torch.get_num_threads())
    return encoder


def boundaries(examples: Sequence[Example]) -> int:
    return sum(len(example.changes) for example in examples)


def _int8(encoder: TorchEncoder, read_sample: Callable[[], object], decisions: int) -> Graphs:
    if encoder.packed and decisions >= _LEAST_DECISIONS:
        with _or_else("The model stays in float32"):
            from stylejobs.training.export import export_int8  # Slow to import.

            graph = export_int8(encoder, read_sample)
            graph_encoder(graph, encoder).embed(["Does it run?"])
            return {INT8: graph}
    return {}


def _float32(encoder: TorchEncoder, texts: Sequence[str]) -> Graphs:
    from stylejobs.training.export import export_float32

    graph, texts = export_float32(encoder), [*texts, "One", "Two"]
    weights = {k: v.numpy(force=True) for k, v in encoder.transformer.state_dict().items()}
    _assert_close(graph_encoder(graph, encoder, weights).embed(texts), encoder.embed(texts))
    return {FLOAT32: graph}


def _heads(
    encoder: TorchEncoder, detector: TorchDetector, documents: Sequence[Sequence[str]]
) -> Graphs:
    from stylejobs.training.export import export_heads

    graphs = export_heads(detector, encoder.width)
    exported = GraphDetector({name: Graph(own) for name, own in graphs.items()}, detector.rarity)
    found = (own.evidence(encoder, documents) for own in (exported, detector))
    for a, b in zip(*found, strict=True):
        for ours, exact in (a.log_odds, b.log_odds), (a.opinions, b.opinions):
            for name in exact:
                _assert_close(ours[name], exact[name])
    return graphs


@contextmanager
def _or_else(outcome: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Nothing in three young libraries may cost hours of training.
        log.warning("%s, as its export failed: %r", outcome, error)
