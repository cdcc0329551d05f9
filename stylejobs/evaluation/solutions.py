"""Scoring a folder of PAN solutions against a folder of truth files."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from stylejobs.corpora import pan
from stylejobs.corpora.location import Location
from stylejobs.errors import InputError
from stylejobs.evaluation.metrics import Score, calibration_error, interval, resampled_f1, score

_LENGTHS = {"under 20": 0, "20 to 39": 20, "40 to 79": 40, "80 or more": 80}
"""Groups of boundaries by the words of the shorter paragraph, and where each starts."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Solved:
    folder: str
    truth: Sequence[int]
    solution: pan.Solution
    words: list[int] | None
    """For each boundary, those of its shorter paragraph; None if the problem is not at hand."""
    authors: int | None


@dataclass(frozen=True)
class Counting:
    """How well the number of authors was told."""

    accuracy: float
    mean_error: float


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    score: Score
    f1_interval: list[float]
    calibration_error: float | None
    by_words: dict[str, Score]
    authors: dict[str, Counting]
    """For the solutions' own `estimate`, and for `changes_plus_one`."""
    folders: dict[str, "Evaluation"]

    def as_dict(self) -> dict[str, Any]:
        fields = asdict(self) | {"folders": {n: e.as_dict() for n, e in self.folders.items()}}
        return fields.pop("score") | fields

    def summary(self, name: str = "all") -> str:
        own, (low, high) = self.score, self.f1_interval
        lines = [evaluation.summary(folder) for folder, evaluation in self.folders.items()]
        line = (
            f"{name}: macro-F1 {own.f1:.3f} over {own.boundaries:,} boundaries; found "
            f"{own.found:,} of {own.changes:,} changes; {own.false_alarms:,} false alarms; "
            f"95% interval {low:.3f} to {high:.3f}"
        )
        if self.calibration_error is not None:
            line += f"; calibration error {self.calibration_error:.3f}"
        for kind, counting in self.authors.items():
            line += f"; authors by {kind.replace('_', ' ')} {counting.accuracy:.0%} right"
        return "\n".join([*lines, line])


def evaluate(truth: Path, predictions: Path) -> Evaluation:
    """Over all boundaries pooled, and for each subfolder if there are several."""
    solved = [problem for problem in _read(truth, predictions) if problem.truth]
    if not solved:
        raise InputError(f"{truth} holds no truth-problem-X.json with a label. Check the path.")
    groups = defaultdict(list)
    for problem in solved:
        groups[problem.folder].append(problem)
    folders = {name: _measure(own, {}) for name, own in groups.items() if len(groups) > 1}
    return _measure(solved, folders)


def _measure(solved: Sequence[_Solved], folders: dict[str, Evaluation]) -> Evaluation:
    truths, solutions = [p.truth for p in solved], [p.solution.changes for p in solved]
    truth, changes = np.concatenate(truths), np.concatenate(solutions)
    probabilities = [p for problem in solved for p in problem.solution.probabilities or []]
    words = [count for problem in solved for count in problem.words or []]
    by_words = {}
    if len(words) == len(truth):
        groups = np.digitize(words, list(_LENGTHS.values()))
        for number, name in enumerate(_LENGTHS, 1):
            if (own := groups == number).any():
                by_words[name] = score(truth[own], changes[own])
    calibrated = len(probabilities) == len(truth)
    return Evaluation(
        score=score(truth, changes),
        f1_interval=interval(resampled_f1(truths, solutions)),
        calibration_error=calibration_error(truth, probabilities) if calibrated else None,
        by_words=by_words,
        authors=_countings(solved),
        folders=folders,
    )


def _countings(solved: Sequence[_Solved]) -> dict[str, Counting]:
    known = [problem for problem in solved if problem.authors]
    if not any(problem.solution.authors for problem in known):
        return {}
    naive = [sum(problem.solution.changes) + 1 for problem in known]
    estimates = [p.solution.authors or count for p, count in zip(known, naive, strict=True)]
    countings = {}
    for name, counts in {"estimate": estimates, "changes_plus_one": naive}.items():
        errors = np.abs(np.subtract(counts, np.array([problem.authors for problem in known])))
        countings[name] = Counting(float(np.mean(errors == 0)), float(errors.mean()))
    return countings


def _read(truth: Path, predictions: Path) -> Iterator[_Solved]:
    """PAN's evaluator leaves out a solution that is missing or of the wrong length.

    We refuse it, because leaving out the hard documents would raise the score.
    """
    truth_folder, solution_folder = Location.of(truth), Location.of(predictions)
    files = truth_folder.files()
    truths, problems = pan.find(files, "truth"), pan.find(files, "problem")
    solutions = pan.find(solution_folder.files(), "solution")
    for problem, file in truths.items():
        if problem not in solutions:
            raise InputError(
                f"{predictions / pan.file_name(problem, 'solution')} is missing. "
                f"Each truth file needs a solution; {len(truths.keys() - solutions)} have none."
            )
        labels = pan.read_solution(truth_folder.path(file))
        expected = list(labels.changes)
        given = pan.read_solution(solution_folder.path(solutions[problem]))
        if len(given.changes) != len(expected):
            raise InputError(
                f"{predictions / solutions[problem]} has {len(given.changes)} labels, and its "
                f"truth has {len(expected)}. Give one label for each boundary."
            )
        words = None
        if problem in problems:
            with suppress(InputError):  # The score needs no text.
                paragraphs = pan.read_problem(truth_folder.path(problems[problem]))
                if len(paragraphs) == len(expected) + 1:
                    words = list(map(min, pairwise(len(text.split()) for text in paragraphs)))
        yield _Solved(str(problem.parent), expected, given, words, labels.authors)
    if extra := len(solutions.keys() - truths):
        log.warning("%d solutions have no truth file, and were not scored.", extra)
