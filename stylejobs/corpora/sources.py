"""Finding what each `--data` path holds, from file names alone."""

import logging
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Literal

from stylejobs.corpora import cases, pan
from stylejobs.corpora.authored import TABLE_SUFFIXES
from stylejobs.corpora.location import Location
from stylejobs.errors import InputError

Task = Literal["change", "verify"]
Kind = Literal["problem", "cases", "text", "table"]
"""PAN problems, the truth file of some cases, a text in its author's folder, or a table."""

_OF_THE_OTHER_TASK = {"change": "cases", "verify": "problem"}
log = logging.getLogger(__name__)

# Matches `train`, `Validation`, and PAN 2023's `...-dataset1-train`.
_SPLIT = re.compile(r"(?:pan.*-)?(train|training|validation|val|dev|test)", re.IGNORECASE)
_SPLIT_NAMES = {"training": "train", "val": "validation", "dev": "validation"}


@dataclass(frozen=True, kw_only=True)
class Source:
    """One file to read, or a folder of problems."""

    location: Location
    file: PurePosixPath
    kind: Kind
    label: str
    """A text's author."""
    corpus: str
    validation: bool
    """Whether the corpus itself sets this file apart for the reported score."""


def find_sources(paths: Sequence[str | Path], task: Task = "change") -> list[Source]:
    """The files of every corpus. Whatever lies in a split named `test` stays unread."""
    sources: list[Source] = []
    seen: set[str] = set()
    for number, path in enumerate(paths, 1):
        location = Location.of(path)
        found = _sources_at(location, task)
        files = {os.path.normpath(f"{location}/{source.file}") for source in found}
        if files & seen:
            raise InputError(f"{location} repeats files of an earlier --data. Give each once.")
        seen |= files
        if {source.corpus for source in found} & {source.corpus for source in sources}:
            found = [replace(source, corpus=f"{source.corpus}-{number}") for source in found]
        sources += found
    if all(source.validation for source in sources):
        raise InputError("--data holds only validation files. Add a train folder beside them.")
    return sources


def _sources_at(location: Location, task: Task) -> list[Source]:
    folders, files = _listing(location)
    if (location.inner.name.lower() in (cases.PAIRS, *cases.TRUTHS)) and location.path().is_file():
        raise InputError(f"{location} is half of a corpus. Give the folder that holds it.")
    found = _cases(location, files)
    taken = {file.parent for file, _, _ in found}
    files = [file for file in files if taken.isdisjoint(file.parents)]
    folders = [folder for folder in folders if taken.isdisjoint([folder, *folder.parents])]
    found += [(folder, "problem", "") for folder in folders] or _authored(location, files)
    if foreign := [file for file, kind, _ in found if kind == _OF_THE_OTHER_TASK[task]]:
        if len(foreign) == len(found):
            raise InputError(f"{location} holds no corpus for the task {task}. Check --task.")
        log.warning("Leaving out files for the other task, such as %s/%s.", location, foreign[0])
        found = [entry for entry in found if entry[1] != _OF_THE_OTHER_TASK[task]]
    if not found:
        raise InputError(
            f"{location} holds no corpus. Give PAN problems (problem-X.txt with "
            "truth-problem-X.json), PAN cases (pairs.jsonl with truth.jsonl, or case folders with "
            "truth.txt), a folder of .txt files for each author, or CSV, JSON Lines or Parquet "
            "files with the columns 'author' and 'text'."
        )
    sources = []
    own_name = Path(str(location)).stem
    for file, kind, label in found:
        above, split = _split(file.parts) if kind == "problem" else _split_of(file)
        corpus, validation = above or own_name, split == "validation"
        sources.append(
            Source(
                location=location,
                file=file,
                kind=kind,
                label=label,
                corpus=corpus,
                validation=validation,
            )
        )
    return sources


def _split_of(file: PurePosixPath) -> tuple[str, str | None]:
    table = file.suffix.lower() in TABLE_SUFFIXES
    return _split((*file.parts[:-1], file.stem) if table else file.parts[:-1])


def _split(names: Sequence[str]) -> tuple[str, str | None]:
    """Among the folders of a path: those above the split that it lies in, and that split."""
    for depth, name in enumerate(names):
        if match := _SPLIT.fullmatch(name):
            split = match[1].lower()
            return "/".join(names[:depth]), _SPLIT_NAMES.get(split, split)
    return "", None


def _cases(location: Location, files: list[PurePosixPath]) -> list[tuple[PurePosixPath, Kind, str]]:
    truths = {file.parent: file for file in cases.named(files, *cases.TRUTHS)}
    for file in cases.named(files, cases.PAIRS, cases.UNKNOWN):
        if truths.keys().isdisjoint(file.parents):
            truth = cases.TRUTHS[file.name.lower() == cases.UNKNOWN]
            raise InputError(f"{location}/{file} has no {truth}. Add it.")
    return [(file, "cases", "") for file in truths.values()]


def _listing(location: Location) -> tuple[list[PurePosixPath], list[PurePosixPath]]:
    """The folders that hold PAN problems, whose names are not kept, and all other files."""
    folders, files = [], []
    for folder, names in location.folders():
        if _split(folder.parts)[1] == "test":
            continue
        if problems := pan.labelled(location.below(folder), names):
            folders.append(folder)
        others = set(names).difference(problems, problems.values())
        files += [folder / name for name in others if _split_of(folder / name)[1] != "test"]
    return folders, sorted(files, key=str)


def _authored(
    location: Location, files: list[PurePosixPath]
) -> list[tuple[PurePosixPath, Kind, str]]:
    texts = [file for file in files if file.suffix.lower() == ".txt" and file.parent.name]
    # An author's folder is the first below the split, or below the folders that all texts share,
    # so that an author may keep texts in subfolders.
    shared = len(
        Path(os.path.commonpath([f.parent.parent for f in texts] or [PurePosixPath()])).parts
    )
    found: list[tuple[PurePosixPath, Kind, str]] = []
    for file in texts:
        above, split = _split_of(file)
        depth = len(PurePosixPath(above).parts) + 1 if split else shared
        if depth >= len(file.parts) - 1:
            raise InputError(f"{location}/{file} has no author. Move it into its author's folder.")
        found.append((file, "text", file.parts[depth]))
    for file in files:
        if (location.inner / file).suffix.lower() in TABLE_SUFFIXES:
            found.append((file, "table", ""))
    return found
