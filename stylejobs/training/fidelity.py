"""Making a model's int8 graph, and checking that it decides as float32 does."""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from stylejobs.evaluation.measures import measure
from stylejobs.evaluation.metrics import macro_f1
from stylejobs.model.calibration import OPERATING_POINTS, OperatingPoint
from stylejobs.model.detector import Detector
from stylejobs.model.encoder import Encoder
from stylejobs.model.int8 import Int8Encoder
from stylejobs.model.manifest import Fidelity
from stylejobs.model.pieces import Embedder
from stylejobs.model.rules import Examine, Rules
from stylejobs.model.transformer import TorchEncoder
from stylejobs.pairs.examples import Example
from stylejobs.training.rules import cached
from stylejobs.training.verifier import Fitted

_SAMPLE_DOCUMENTS, _SAMPLE_PARAGRAPHS, _SAMPLE_TEXTS, _SAMPLE_CHARACTERS = 48, 4, 72, 1000
_LEAST_EQUAL_DECISIONS, _MOST_F1_GAP = 0.99, 0.003
_LEAST_DECISIONS, _MOST_BOUNDARIES = 300, 6000

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Checked:
    """The graph and its encoder are there only if they are faithful."""

    fidelity: Fidelity | None = None
    graph: bytes | None = None
    encoder: Int8Encoder | None = None

    def scorer(self, exact: Encoder) -> Encoder:
        """The encoder that will score on the device of `exact`."""
        return self.encoder if self.encoder and exact.device.type == "cpu" else exact


def detector_graph(
    encoder: TorchEncoder, detector: Detector, sample: Sequence[Example], checks: Sequence[Example]
) -> bytes | None:
    """Rounded to suit a few of `sample`."""
    documents = [
        [text[:_SAMPLE_CHARACTERS] for text in example.paragraphs[:_SAMPLE_PARAGRAPHS]]
        for example in sample[:: math.ceil(len(sample) / _SAMPLE_DOCUMENTS)]
    ]
    return _graph(encoder, partial(detector.evidence, encoder, documents), _boundaries(checks))


def verifier_graph(encoder: TorchEncoder, fitted: Fitted) -> bytes | None:
    """Rounded to suit a few of the texts that it was fitted on."""
    strings = fitted.pieces.strings
    texts = [s[:_SAMPLE_CHARACTERS] for s in strings[:: math.ceil(len(strings) / _SAMPLE_TEXTS)]]
    return _graph(encoder, partial(encoder.embed, texts), len(fitted.labels))


def _graph(
    encoder: TorchEncoder, read_sample: Callable[[], object], decisions: int
) -> bytes | None:
    """None for other families, or with too few `decisions` to check it on."""
    if not encoder.packed or decisions < _LEAST_DECISIONS:
        return None
    try:
        from stylejobs.training.export import export  # Slow to import.

        _encoder(graph := export(encoder, read_sample), encoder).embed(["Does it run?"])
    except Exception as error:  # Nothing in three young libraries may cost hours of training.
        log.warning("The model stays in float32, as its export failed: %r", error)
        return None
    return graph


def check_detector(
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
    rounded = _encoder(graph, encoder)
    examine = partial(cached, {}, examiner(rounded))
    checks = checks[:: math.ceil(_boundaries(checks) / _MOST_BOUNDARIES)]
    prose = [example for example in map(judged, checks) if example.changes]
    parts: dict[OperatingPoint, Sequence[Example]] = {
        "benchmark": checks,
        "cautious": prose or checks,
    }
    found = []
    for point, examples in parts.items():
        documents = [example.paragraphs for example in examples]
        truth = np.concatenate([example.changes for example in examples])
        a, b = (
            np.concatenate([rules.judge(own, point).changes for own in way(documents)])
            for way in (exact, examine)
        )
        found.append((np.mean(a == b), macro_f1(truth, a) - macro_f1(truth, b)))
    return _checked(graph, rounded, _boundaries(checks), found)


def check_verifier(
    graph: bytes | None, encoder: Encoder, fitted: Fitted, embedder: Callable[[Encoder], Embedder]
) -> Checked:
    """The same on the trials that it was calibrated on. No answer is a decision of its own."""
    if not graph:
        return Checked()
    rounded = _encoder(graph, encoder)
    both, found = (fitted, fitted.embedded_with(embedder(rounded))), []
    for point in OPERATING_POINTS:
        a, b = (own.answers(point) for own in both)
        gap = measure(fitted.labels, a).f1 - measure(fitted.labels, b).f1
        found.append((np.mean(np.sign(a - 0.5) == np.sign(b - 0.5)), gap))
    return _checked(graph, rounded, len(fitted.labels), found)


def _checked(
    graph: bytes, rounded: Int8Encoder, count: int, found: Sequence[tuple[float, float]]
) -> Checked:
    """For each operating point, `found` has the share of equal decisions and the gap in F1."""
    equal, gap = float(min(e for e, _ in found)), max(abs(g) for _, g in found)
    faithful = equal >= _LEAST_EQUAL_DECISIONS and gap <= _MOST_F1_GAP
    fidelity = Fidelity(boundaries=count, equal_decisions=equal, f1_gap=gap, faithful=faithful)
    return Checked(fidelity, graph, rounded) if faithful else Checked(fidelity)


def _encoder(graph: bytes, exact: Encoder) -> Int8Encoder:
    return Int8Encoder(graph, exact.layout, together=exact.together)


def _boundaries(examples: Sequence[Example]) -> int:
    return sum(len(example.changes) for example in examples)
