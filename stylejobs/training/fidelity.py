"""Making a detector's int8 graph, and checking that it decides as float32 does."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from stylejobs.evaluation.metrics import macro_f1
from stylejobs.model.calibration import OPERATING_POINTS
from stylejobs.model.detector import Detector
from stylejobs.model.encoder import Encoder
from stylejobs.model.int8 import Int8Encoder
from stylejobs.model.manifest import Fidelity
from stylejobs.model.rules import Examine, Rules
from stylejobs.model.transformer import TorchEncoder
from stylejobs.pairs.examples import Example

_SAMPLE_DOCUMENTS, _SAMPLE_PARAGRAPHS, _SAMPLE_CHARACTERS = 48, 4, 1000

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Checked:
    """The graph and its encoder are there only if they are faithful."""

    fidelity: Fidelity | None = None
    graph: bytes | None = None
    encoder: Int8Encoder | None = None


def graph_of(
    encoder: TorchEncoder, detector: Detector, examples: Sequence[Example]
) -> bytes | None:
    """Rounded to suit a few of the examples, taken evenly from all. None for other families."""
    if not encoder.packed:
        return None
    from stylejobs.training.export import export  # Slow to import.

    sample = [
        [text[:_SAMPLE_CHARACTERS] for text in example.paragraphs[:_SAMPLE_PARAGRAPHS]]
        for example in examples[:: -(-len(examples) // _SAMPLE_DOCUMENTS)]
    ]
    try:
        return export(encoder, lambda: detector.evidence(encoder, sample))
    except torch.onnx.OnnxExporterError as error:  # That must not cost hours of training.
        log.warning("The model stays in float32, as its export failed: %s", error)
        return None


def checked(
    graph: bytes | None,
    encoder: Encoder,
    examples: Sequence[Example],
    rules: Rules,
    exact: Examine,
    examiner: Callable[[Encoder], Examine],
) -> Checked:
    """Compare the decisions from the graph of `encoder` with the `exact` ones."""
    if not graph:
        return Checked()
    rounded = Int8Encoder(graph, encoder.layout, together=encoder.together)
    documents = [example.paragraphs for example in examples]
    truth = np.concatenate([example.changes for example in examples])
    both, equal, gaps = [exact(documents), examiner(rounded)(documents)], [], []
    for point in OPERATING_POINTS:
        a, b = (np.concatenate([rules.judge(e, point).changes for e in own]) for own in both)
        equal.append(np.mean(a == b))
        gaps.append(abs(macro_f1(truth, a) - macro_f1(truth, b)))
    found = Fidelity(boundaries=len(truth), equal_decisions=min(equal), f1_gap=max(gaps))
    return Checked(found, graph, rounded) if found.faithful else Checked(found)
