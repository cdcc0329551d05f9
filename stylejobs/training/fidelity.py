"""Making a detector's int8 graph, and checking that it decides as float32 does."""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from stylejobs.evaluation.metrics import macro_f1
from stylejobs.model.calibration import OperatingPoint
from stylejobs.model.detector import Detector
from stylejobs.model.encoder import Encoder
from stylejobs.model.int8 import Int8Encoder
from stylejobs.model.manifest import Fidelity
from stylejobs.model.rules import Examine, Rules
from stylejobs.model.transformer import TorchEncoder
from stylejobs.pairs.examples import Example
from stylejobs.training.rules import cached

_SAMPLE_DOCUMENTS, _SAMPLE_PARAGRAPHS, _SAMPLE_CHARACTERS = 48, 4, 1000
_LEAST_EQUAL_DECISIONS, _MOST_F1_GAP = 0.99, 0.003
_LEAST_BOUNDARIES, _MOST_BOUNDARIES = 300, 6000

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Checked:
    """The graph and its encoder are there only if they are faithful."""

    fidelity: Fidelity | None = None
    graph: bytes | None = None
    encoder: Int8Encoder | None = None


def graph_of(
    encoder: TorchEncoder, detector: Detector, sample: Sequence[Example], checks: Sequence[Example]
) -> bytes | None:
    """Rounded to suit a few of `sample`. None for other families, or with too few `checks`."""
    if not encoder.packed or _boundaries(checks) < _LEAST_BOUNDARIES:
        return None
    documents = [
        [text[:_SAMPLE_CHARACTERS] for text in example.paragraphs[:_SAMPLE_PARAGRAPHS]]
        for example in sample[:: math.ceil(len(sample) / _SAMPLE_DOCUMENTS)]
    ]
    try:
        from stylejobs.training.export import export  # Slow to import.

        graph = export(encoder, lambda: detector.evidence(encoder, documents))
        Int8Encoder(graph, encoder.layout, together=encoder.together).embed(documents[0])
    except Exception as error:  # Nothing in three young libraries may cost hours of training.
        log.warning("The model stays in float32, as its export failed: %r", error)
        return None
    return graph


def checked(
    graph: bytes | None,
    encoder: Encoder,
    checks: Sequence[Example],
    judged: Callable[[Example], Example],
    rules: Rules,
    exact: Examine,
    examiner: Callable[[Encoder], Examine],
) -> Checked:
    """Compare the decisions from the graph of `encoder` with the `exact` ones."""
    if not graph:
        return Checked()
    rounded = Int8Encoder(graph, encoder.layout, together=encoder.together)
    examine = partial(cached, {}, examiner(rounded))
    checks = checks[:: math.ceil(_boundaries(checks) / _MOST_BOUNDARIES)]
    prose = [example for example in map(judged, checks) if example.changes]
    parts: dict[OperatingPoint, Sequence[Example]] = {
        "benchmark": checks,
        "cautious": prose or checks,
    }
    equal, gap = 1.0, 0.0
    for point, examples in parts.items():
        documents = [example.paragraphs for example in examples]
        truth = np.concatenate([example.changes for example in examples])
        a, b = (
            np.concatenate([rules.judge(own, point).changes for own in way(documents)])
            for way in (exact, examine)
        )
        equal = min(equal, float(np.mean(a == b)))
        gap = max(gap, abs(macro_f1(truth, a) - macro_f1(truth, b)))
    faithful = equal >= _LEAST_EQUAL_DECISIONS and gap <= _MOST_F1_GAP
    found = Fidelity(
        boundaries=_boundaries(checks), equal_decisions=equal, f1_gap=gap, faithful=faithful
    )
    return Checked(found, graph, rounded) if faithful else Checked(found)


def _boundaries(examples: Sequence[Example]) -> int:
    return sum(len(example.changes) for example in examples)
