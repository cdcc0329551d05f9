"""Scoring an `answers.jsonl` against the truth."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from stylejobs.corpora import cases
from stylejobs.corpora.location import Location
from stylejobs.errors import InputError
from stylejobs.evaluation.measures import Measures, intervals, measure
from stylejobs.tables import table


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    same_author: np.ndarray
    answers: np.ndarray
    missing: int
    """Cases that the answers leave out. As at PAN, they count as unanswered."""
    baseline: np.ndarray | None
    """The character 4-gram baseline's answers, where the texts lie beside the truth."""
    discourse_types: np.ndarray
    """For each case, such as "email / essay"; empty where it has none."""

    def as_dict(self) -> dict[str, Any]:
        low, high = map(_named, intervals(self.same_author, self.answers))
        by_type = {}
        for name in sorted(set(self.discourse_types) - {""}):
            own = self.discourse_types == name
            labels = self.same_author[own]
            measures = _named(measure(labels, self.answers[own])) if np.ptp(1 * labels) else {}
            by_type[str(name)] = {"cases": len(labels), **measures}
        baseline = None if self.baseline is None else measure(self.same_author, self.baseline)
        return {
            **_named(measure(self.same_author, self.answers)),
            "cases": len(self.answers),
            "missing": self.missing,
            "intervals": {name: [low[name], high[name]] for name in low},
            "discourse_types": by_type,
            "baseline": baseline and _named(baseline),
        }

    def summary(self) -> str:
        found = self.as_dict()
        names = list(found["intervals"])
        rows = {"answers": found}
        for end, label in enumerate(["95% from", "95% to"]):
            rows[label] = {name: ends[end] for name, ends in found["intervals"].items()}
        if found["baseline"]:
            rows["character 4-grams"] = found["baseline"]
        rows |= found["discourse_types"]
        columns = ["cases", *names]
        cells = [[label, *(row.get(c, "") for c in columns)] for label, row in rows.items()]
        note = f"\n{self.missing:,} cases are not in the answers, and count as unanswered."
        return table(["", *columns], cells) + (note if self.missing else "")


def is_verification(truth: Path) -> bool:
    location = Location.of(truth)
    return location.path().is_file() or bool(cases.named(location.files(), *cases.TRUTHS))


def evaluate(truth: Path, predictions: Path) -> Evaluation:
    """Each path is a file, or the folder that holds it."""
    location = Location.of(truth)
    truth_file = cases.the_one(location, *cases.TRUTHS)
    answers_file = cases.the_one(Location.of(predictions), cases.ANSWERS)
    if not (truth_file and answers_file):
        raise InputError(f"{predictions} holds no {cases.ANSWERS}. Check --predictions.")
    truths = cases.read_truth(truth_file)
    matched = cases.with_truth(cases.read_answers(answers_file), truths, truth_file)
    values = {answer.id: answer.value for answer, _ in matched}
    types = {id: truth.discourse_types for id, truth in truths.items()}
    if len({truth.same for truth in truths.values()}) < 2:
        raise InputError(f"All {len(truths)} cases of {truth_file} have one label. Give both.")

    beside = Location.of(Path(str(truth_file)).parent)
    has_texts = location.path().is_dir() and cases.has_cases(beside)
    if has_texts:
        labelled = cases.read_labelled(beside, truth_file)
        types = {case.id: case.discourse_types or types[case.id] for case, _ in labelled}
    same_author = np.array([truths[id].same for id in types])
    return Evaluation(
        same_author=same_author,
        answers=np.array([values.get(id, 0.5) for id in types]),
        missing=len(truths) - len(values),
        baseline=_baseline(beside, same_author) if has_texts else None,
        discourse_types=np.array([" / ".join(sorted(own or ())) for own in types.values()]),
    )


def _baseline(location: Location, same_author: np.ndarray) -> np.ndarray:
    from stylejobs.evaluation import baseline  # Imports sklearn.

    cosines = baseline.similarities(partial(cases.read_cases, location))
    return baseline.as_answers(cosines, same_author)


def _named(measures: Measures) -> dict[str, float]:
    return {name.replace("_at_", "@"): value for name, value in vars(measures).items()}
