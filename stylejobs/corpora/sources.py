"""Finding what each `--data` path holds, from file names alone."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Literal

from stylejobs.corpora import pan
from stylejobs.corpora.authored import TABLE_SUFFIXES
from stylejobs.corpora.location import Location
from stylejobs.errors import InputError

Kind = Literal["problem", "text", "table"]
"""A PAN problem, a text in its author's folder, or a table of authors and texts."""

# Matches `train`, `Validation`, and PAN 2023's `...-dataset1-train`.
_SPLIT = re.compile(r"(?:pan.*-)?(train|training|validation|val|dev|test)", re.IGNORECASE)
_SPLIT_NAMES = {"training": "train", "val": "validation", "dev": "validation"}


@dataclass(frozen=True, kw_only=True)
class Source:
    """One file to read."""

    location: Location
    file: PurePosixPath
    kind: Kind
    label: str
    """A problem's truth file, or a text's author."""
    corpus: str
    validation: bool
    """Whether the corpus itself sets this file apart for the reported score."""


def find_sources(paths: Sequence[Path]) -> list[Source]:
    """The files of every corpus. Whatever lies in a split named `test` stays unread."""
    sources: list[Source] = []
    seen: set[str] = set()
    for number, path in enumerate(paths, 1):
        location = Location.of(path)
        found = _sources_at(location)
        files = {os.path.normpath(f"{location}/{source.file}") for source in found}
        if files & seen:
            raise InputError(f"--data {path} repeats files of an earlier --data. Give each once.")
        seen |= files
        if {source.corpus for source in found} & {source.corpus for source in sources}:
            found = [replace(source, corpus=f"{source.corpus}-{number}") for source in found]
        sources += found
    if all(source.validation for source in sources):
        raise InputError("--data holds only validation files. Add a train folder beside them.")
    return sources


def _sources_at(location: Location) -> list[Source]:
    files = [file for file in location.files() if _split(file)[1] != "test"]
    found = _problems(location, files) or _authored(location, files)
    if not found:
        raise InputError(
            f"{location} holds no corpus. Give PAN problems (problem-X.txt with "
            "truth-problem-X.json), a folder of .txt files for each author, or CSV, JSON Lines or "
            "Parquet files with the columns 'author' and 'text'."
        )
    sources = []
    own_name = Path(str(location)).stem
    for file, kind, label in found:
        above, split = _split(file)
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


def _split(file: PurePosixPath) -> tuple[str, str | None]:
    """The folders above the split that a file lies in, and that split."""
    names = file.parts[:-1]
    if file.suffix.lower() in TABLE_SUFFIXES:
        names = (*names, file.stem)
    for depth, name in enumerate(names):
        if match := _SPLIT.fullmatch(name):
            split = match[1].lower()
            return "/".join(names[:depth]), _SPLIT_NAMES.get(split, split)
    return "", None


def _problems(
    location: Location, files: list[PurePosixPath]
) -> list[tuple[PurePosixPath, Kind, str]]:
    problems, truths = pan.find(files, "problem"), pan.find(files, "truth")
    if unmatched := problems.keys() ^ truths.keys():
        problem = min(unmatched)
        missing = pan.file_name(problem, "truth" if problem in problems else "problem")
        present = (problems | truths)[problem].name
        raise InputError(f"{location}/{missing} is missing. Add it, or remove {present}.")
    return [(file, "problem", str(truths[problem])) for problem, file in problems.items()]


def _authored(
    location: Location, files: list[PurePosixPath]
) -> list[tuple[PurePosixPath, Kind, str]]:
    texts = [file for file in files if file.suffix.lower() == ".txt" and file.parent.name]
    # An author's folder is the first below the split, or below the folders that all texts share,
    # so that an author may keep texts in subfolders.
    shared = len(Path(os.path.commonpath([f.parent.parent for f in texts] or [""])).parts)
    found: list[tuple[PurePosixPath, Kind, str]] = []
    for file in texts:
        above, split = _split(file)
        depth = len(PurePosixPath(above).parts) + 1 if split else shared
        if depth >= len(file.parts) - 1:
            raise InputError(f"{location}/{file} has no author. Move it into its author's folder.")
        found.append((file, "text", file.parts[depth]))
    for file in files:
        if (location.inner / file).suffix.lower() in TABLE_SUFFIXES:
            found.append((file, "table", ""))
    return found
