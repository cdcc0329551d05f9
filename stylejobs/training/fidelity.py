"""Checking that a model's int8 graph decides as float32 does."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from stylejobs.evaluation.measures import measure
from stylejobs.evaluation.metrics import macro_f1
from stylejobs.model.calibration import OPERATING_POINTS, OperatingPoint
from stylejobs.model.encoder import Encoder
from stylejobs.model.graphs import INT8
from stylejobs.model.manifest import Fidelity
from stylejobs.model.pieces import Embedder
from stylejobs.model.rules import Examine, Rules
from stylejobs.pairs.examples import Example
from stylejobs.training.graphs import Graphs, boundaries, graph_encoder
from stylejobs.training.rules import cached
from stylejobs.training.verifier import Fitted

_LEAST_EQUAL_DECISIONS, _MOST_F1_GAP = 0.99, 0.003
_MOST_BOUNDARIES = 6000


@dataclass(frozen=True)
class Checked:
    """The int8 graph and its encoder are there only if they are faithful."""

    graphs: Graphs
    fidelity: Fidelity | None = None
    encoder: Encoder | None = None

    def scorer(self, exact: Encoder) -> Encoder:
        """The encoder that will score on the device of `exact`."""
        return self.encoder if self.encoder and not exact.on_gpu else exact


def check_detector(
    graphs: Graphs,
    encoder: Encoder,
    checks: Sequence[Example],
    judged: Callable[[Example], Example],
    rules: Rules,
    exact: Examine,
    examiner: Callable[[Encoder], Examine],
) -> Checked:
    """Compare the decisions from the graph of `encoder` with the `exact` ones."""
    if INT8 not in graphs:
        return Checked(graphs)
    rounded = graph_encoder(graphs[INT8], encoder)
    examine = partial(cached, {}, examiner(rounded))
    checks = checks[:: math.ceil(boundaries(checks) / _MOST_BOUNDARIES)]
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
    return _checked(graphs, rounded, boundaries(checks), found)


def check_verifier(
    graphs: Graphs, encoder: Encoder, fitted: Fitted, embedder: Callable[[Encoder], Embedder]
) -> Checked:
    """The same on the trials that it was calibrated on. No answer is a decision of its own."""
    if INT8 not in graphs:
        return Checked(graphs)
    rounded = graph_encoder(graphs[INT8], encoder)
    both, found = (fitted, fitted.embedded_with(embedder(rounded))), []
    for point in OPERATING_POINTS:
        a, b = (own.answers(point) for own in both)
        gap = measure(fitted.labels, a).f1 - measure(fitted.labels, b).f1
        found.append((np.mean(np.sign(a - 0.5) == np.sign(b - 0.5)), gap))
    return _checked(graphs, rounded, len(fitted.labels), found)


def _checked(
    graphs: Graphs, rounded: Encoder, count: int, found: Sequence[tuple[float, float]]
) -> Checked:
    """For each operating point, `found` has the share of equal decisions and the gap in F1."""
    equal, gap = float(min(e for e, _ in found)), max(abs(g) for _, g in found)
    faithful = equal >= _LEAST_EQUAL_DECISIONS and gap <= _MOST_F1_GAP
    fidelity = Fidelity(boundaries=count, equal_decisions=equal, f1_gap=gap, faithful=faithful)
    if faithful:
        return Checked(graphs, fidelity, rounded)
    return Checked({name: graph for name, graph in graphs.items() if name != INT8}, fidelity)
