"""Detection on PAN's folders of problems."""

import json
from pathlib import Path

from tqdm import tqdm

from stylejobs.corpora import pan
from stylejobs.corpora.location import Location
from stylejobs.errors import InputError
from stylejobs.model.calibration import OperatingPoint
from stylejobs.scoring.model import Model

_PROBLEMS_A_BATCH = 64


def solve_problems(
    model: Model, source: Path, target: Path, point: OperatingPoint, probabilities: bool
) -> int:
    """Write a solution for each problem below `source`, in the same subfolder of `target`."""
    folder = Location.of(source)
    problems = list(pan.find(folder.files(), "problem").items())
    if not problems:
        raise InputError(f"{source} holds no problem-X.txt. Check -i.")
    # A bad file stops the run before it writes anything.
    for _, file in problems:
        pan.read_problem(folder.path(file))
    keys = ["changes", "probabilities", "authors"] if probabilities else ["changes"]
    with tqdm(total=len(problems), unit=" documents", disable=None) as bar:
        for start in range(0, len(problems), _PROBLEMS_A_BATCH):
            batch = problems[start : start + _PROBLEMS_A_BATCH]
            documents = [pan.read_problem(folder.path(file)) for _, file in batch]
            for (problem, _), found in zip(batch, model.detect_many(documents, point), strict=True):
                solution = json.dumps({key: getattr(found, key) for key in keys}) + "\n"
                write_result(target / pan.file_name(problem, "solution"), solution)
            bar.update(len(batch))
    return len(problems)


def write_result(file: Path, text: str) -> None:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write {file}: {error.strerror}. Check the path.") from None
