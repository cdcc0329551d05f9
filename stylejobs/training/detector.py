"""A trained detector's passes over the held-out and validation documents.

All ranks make each call together.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice

import numpy as np
from accelerate import Accelerator
from accelerate.utils import gather_object

from stylejobs.evaluation.metrics import Alarms, alarms, score
from stylejobs.model.calibration import OPERATING_POINTS
from stylejobs.model.detector import Detector
from stylejobs.model.encoder import Encoder
from stylejobs.model.manifest import DetectorManifest, Scores
from stylejobs.model.rules import Evidence, Examine
from stylejobs.pairs.examples import Example
from stylejobs.scoring.detection import detect
from stylejobs.training.frozen import Progress
from stylejobs.training.rules import cached

_DOCUMENTS_A_STEP = 64
_RUNS_A_CORPUS = 300


def examine_shared(
    accelerator: Accelerator,
    encoder: Encoder,
    detector: Detector,
    progress: Progress,
    documents: Sequence[Sequence[str]],
) -> list[Evidence]:
    """Each rank examines some of the documents, and all get the evidence on all."""
    own: list[Evidence] = []
    with accelerator.split_between_processes(list(documents)) as share:
        for start in range(0, len(share), _DOCUMENTS_A_STEP):
            progress(start / len(share))
            own += detector.evidence(encoder, share[start : start + _DOCUMENTS_A_STEP])
    progress(1.0)
    return gather_object(own)


def validate(
    accelerator: Accelerator,
    examples: Iterable[Example],
    examine: Examine,
    manifest: DetectorManifest,
    progress: Progress,
) -> tuple[dict[str, Scores], dict[str, Alarms]]:
    """By corpus, what `detect` gives: for the documents, and for those and runs by one author."""
    counts = manifest.training.origin.data
    total = sum(getattr(count, "documents", 0) for count in counts if count.part == "validation")
    mine = islice(_with_runs(examples), accelerator.process_index, None, accelerator.num_processes)
    rows, done = [], 0
    progress(0.0)
    while step := list(islice(mine, _DOCUMENTS_A_STEP)):
        once = partial(cached, {}, examine)
        wholes, runs = [whole for whole, _ in step], [run for _, run in step if run]
        for point in OPERATING_POINTS:
            found = detect([whole.document for whole in wholes], point, manifest, once)
            rows += [
                (e.corpus, str(point), e.changes, f.changes)
                for e, f in zip(wholes, found, strict=True)
            ]
        found = detect([run.document for run in runs], "cautious", manifest, once)
        for run, own in zip(runs, found, strict=True):
            if answers := [int(b.change) for b in own.boundaries if b.judged]:
                rows.append((run.corpus, "one", [], answers))
        done += len(step) * accelerator.num_processes
        progress(min(1.0, done / max(total, 1)))

    truths: dict[tuple[str, str], list[int]] = defaultdict(list)
    flags = defaultdict(list)
    for corpus, kind, truth, changes in gather_object(rows):
        truths[corpus, kind] += truth
        flags[corpus, kind].append(changes)
    corpora = sorted({corpus for corpus, _ in flags})
    scores: dict[str, Scores] = {
        c: {p: score(truths[c, p], np.concatenate(flags[c, p])) for p in OPERATING_POINTS}
        for c in corpora
    }
    return scores, {c: alarms(flags[c, "one"]) for c in corpora if flags[c, "one"]}


def _with_runs(examples: Iterable[Example]) -> Iterator[tuple[Example, Example | None]]:
    """Each with its longest run by one author, until its corpus has enough of those."""
    counts: Counter[str] = Counter()
    for example in examples:
        run = example.longest_run()
        counts[run.corpus] += bool(run.changes)
        yield example, run if run.changes and counts[run.corpus] <= _RUNS_A_CORPUS else None
