"""Verification on files: PAN's cases in, `answers.jsonl` out."""

import json
from collections.abc import Iterator
from pathlib import Path

from tqdm import tqdm

from stylejobs.corpora.cases import ANSWERS, Case, read_cases
from stylejobs.corpora.location import Location
from stylejobs.model.calibration import OperatingPoint
from stylejobs.scoring.files import write_result
from stylejobs.scoring.model import CASES_A_BATCH, Model

_BATCH_CHARACTERS = 8_000_000


def answer_cases(model: Model, source: Path, target: Path, point: OperatingPoint) -> int:
    """Write an answer for each case of `source`, and return their number."""
    location = Location.of(source)
    # A bad line or output folder stops the run before the long part.
    count = sum(1 for _ in read_cases(location))
    partial = target / f"{ANSWERS}.partial"
    write_result(partial, "")
    with partial.open("w", encoding="utf-8") as stream:
        for batch in _batches(iter(tqdm(read_cases(location), total=count, disable=None))):
            verdicts = model.verify_many([(c.known, c.questioned) for c in batch], point)
            for case, verdict in zip(batch, verdicts, strict=True):
                print(json.dumps({"id": case.id, "value": verdict.pan_value}), file=stream)
    partial.replace(target / ANSWERS)
    return count


def _batches(cases: Iterator[Case]) -> Iterator[list[Case]]:
    """Large ones, because a text that recurs in a batch is encoded once."""
    batch: list[Case] = []
    characters = 0
    for case in cases:
        batch.append(case)
        characters += sum(map(len, case.known)) + len(case.questioned)
        if characters > _BATCH_CHARACTERS or len(batch) == CASES_A_BATCH:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch
