"""PAN's style change format: `problem-X.txt`, `truth-problem-X.json`, `solution-problem-X.json`."""

import re
from collections.abc import Iterable, Sequence
from importlib.resources.abc import Traversable
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, ValidationError, ValidationInfo, field_validator

from stylejobs.corpora.text import lines, read_text
from stylejobs.errors import InputError, explain

Kind = Literal["problem", "truth", "solution"]
_NAMES = {
    "problem": "problem-{}.txt",
    "truth": "truth-problem-{}.json",
    "solution": "solution-problem-{}.json",
}


class Solution(BaseModel):
    changes: list[Literal[0, 1]]
    probabilities: list[Annotated[float, Field(ge=0, le=1)]] | None = None
    """Ours, and no part of PAN's format, so another system may mean something else by it."""
    authors: Annotated[int, Field(ge=1, le=2**31 - 1)] | None = None
    """How many there are. No score of changes needs it, so a strange value counts as none."""

    @field_validator("probabilities", "authors", mode="wrap")
    @classmethod
    def _if_usable(cls, value: Any, parse: Any, info: ValidationInfo) -> Any:
        try:
            parsed = parse(value)
        except ValidationError:
            return None
        fits = not isinstance(parsed, list) or len(parsed) == len(info.data.get("changes", []))
        return parsed if parsed and fits else None


def find(files: Iterable[PurePosixPath], kind: Kind) -> dict[PurePosixPath, PurePosixPath]:
    """The files of one kind, in any letter case, by problem: the file's folder, then its X."""
    found = _by_problem(map(str, files), kind)
    return {PurePosixPath(problem): PurePosixPath(file) for problem, file in found.items()}


def labelled(folder: object, names: Sequence[str]) -> dict[str, str]:
    """The truth file of each problem among the `names` in one folder."""
    problems, truths = _by_problem(names, "problem"), _by_problem(names, "truth")
    if unmatched := problems.keys() ^ truths.keys():
        problem = min(unmatched)
        missing = _NAMES["truth" if problem in problems else "problem"].format(problem)
        present = (problems | truths)[problem]
        raise InputError(f"{folder}/{missing} is missing. Add it, or remove {present}.")
    return {name: truths[problem] for problem, name in problems.items()}


def _by_problem(files: Iterable[str], kind: Kind) -> dict[str, str]:
    name = re.escape(_NAMES[kind]).replace(r"\{\}", "([^/]+)")
    pattern = re.compile(f"((?:.*/)?){name}", re.IGNORECASE)
    found: dict[str, str] = {}
    for file in files:
        if match := pattern.fullmatch(file):
            first = found.setdefault(match[1] + match[2], file)
            if first != file:
                raise InputError(f"{first} and {file} name the same problem. Remove one.")
    return found


def file_name(problem: PurePosixPath, kind: Kind) -> PurePosixPath:
    return problem.with_name(_NAMES[kind].format(problem.name))


def read_solution(file: Traversable) -> Solution:
    """Or a truth file. In `changes`, 1 means that the author changes."""
    try:
        return Solution.model_validate_json(read_text(file))
    except ValidationError as error:
        raise InputError(
            f'{file}: {explain(error)}. It should look like {{"changes": [0, 1]}}.'
        ) from None


def read_problem(file: Traversable) -> list[str]:
    """The paragraphs of a problem: one a line."""
    if found := lines(read_text(file)):
        return found
    raise InputError(f"{file} holds no text. Fill it or remove it.")


def read_labelled(problem: Traversable, truth: Traversable) -> tuple[list[str], Solution]:
    paragraphs, labels = read_problem(problem), read_solution(truth)
    if len(changes := labels.changes) != len(paragraphs) - 1:
        raise InputError(
            f"{truth} has {len(changes)} labels, but the {len(paragraphs)} paragraphs of "
            f"{problem.name} need {len(paragraphs) - 1}. Give one label for each boundary."
        )
    return paragraphs, labels
