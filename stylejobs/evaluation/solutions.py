"""Scoring a folder of PAN solutions against a folder of truth files."""

import logging
from pathlib import Path

from stylejobs.corpora import pan
from stylejobs.corpora.location import Location
from stylejobs.errors import InputError
from stylejobs.evaluation.metrics import Score, score

log = logging.getLogger(__name__)


def evaluate(truth: Path, predictions: Path) -> tuple[Score, dict[str, Score]]:
    """The score over all boundaries pooled, and that of each subfolder.

    PAN's evaluator leaves out a solution that is missing or of the wrong length. We refuse it,
    because leaving out the hard documents would raise the score.
    """
    truth_folder, solution_folder = Location.of(truth), Location.of(predictions)
    truths = pan.find(truth_folder.files(), "truth")
    solutions = pan.find(solution_folder.files(), "solution")
    folders: dict[str, list[tuple[int, int]]] = {}
    for problem, file in truths.items():
        if problem not in solutions:
            raise InputError(
                f"{predictions / pan.file_name(problem, 'solution')} is missing. "
                f"Each truth file needs a solution; {len(truths.keys() - solutions)} have none."
            )
        expected = pan.read_changes(truth_folder.path(file))
        given = pan.read_changes(solution_folder.path(solutions[problem]))
        if len(given) != len(expected):
            raise InputError(
                f"{predictions / solutions[problem]} has {len(given)} labels, and its truth has "
                f"{len(expected)}. Give one label for each boundary."
            )
        if expected:
            folders.setdefault(str(problem.parent), []).extend(zip(expected, given, strict=True))
    if not folders:
        raise InputError(f"{truth} holds no truth-problem-X.json with a label. Check the path.")
    if extra := len(solutions.keys() - truths):
        log.warning("%d solutions have no truth file, and were not scored.", extra)

    def score_of(labels: list[tuple[int, int]]) -> Score:
        return score(*zip(*labels, strict=True))

    pooled = [pair for labels in folders.values() for pair in labels]
    return score_of(pooled), {name: score_of(labels) for name, labels in folders.items()}
