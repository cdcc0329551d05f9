"""PAN's verification formats: `pairs.jsonl` or 2014's case folders, their truth, and answers."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from importlib.resources.abc import Traversable
from pathlib import PurePosixPath
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from stylejobs.corpora.location import Location
from stylejobs.corpora.records import read_records
from stylejobs.corpora.text import read_text, stream_lines
from stylejobs.errors import InputError, explain

PAIRS, ANSWERS, UNKNOWN = "pairs.jsonl", "answers.jsonl", "unknown.txt"
TRUTHS = ("truth.jsonl", "truth.txt")

_BREAK = re.compile(r" ?<(?:nl|new)> ?")
_TAG = re.compile(r"<[A-Za-z]\w{0,40}>")
_KNOWN = re.compile(r"known.*\.txt", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Case:
    id: str
    place: str
    """Its file and line, or its folder, for messages."""
    known: list[str]
    questioned: str
    discourse_types: tuple[str, str] | None = None
    fandoms: tuple[str, str] | None = None


class _Record(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)
    id: str
    place: str


class _Pair(_Record):
    pair: tuple[str, str]
    discourse_types: tuple[str, str] | None = None
    fandoms: tuple[str, str] | None = None


class Truth(_Record):
    same: bool
    authors: tuple[str, str] | None = None
    discourse_types: tuple[str, str] | None = None


def _unwrapped(value: Any) -> Any:
    """Some entrants write their value as a list of one."""
    return value[0] if isinstance(value, list) and len(value) == 1 else value


class Answer(_Record):
    value: Annotated[float, BeforeValidator(_unwrapped), Field(ge=0, le=1)]


def named(files: Iterable[PurePosixPath], *names: str) -> list[PurePosixPath]:
    """The files that have one of these names, in any letter case."""
    return [file for file in files if file.name.lower() in names]


def the_one(location: Location, *names: str) -> Traversable | None:
    """The file that `location` is, or the one of these names that it holds."""
    if location.path().is_file():
        return location.path()
    found = named(location.files(), *names)
    found = [file for file in found if not file.parent.name] or found
    if len(found) > 1:
        raise InputError(f"{location} holds both {found[0]} and {found[1]}. Give one of them.")
    return location.path(found[0]) if found else None


def has_cases(location: Location) -> bool:
    return location.path().is_dir() and bool(named(location.files(), PAIRS, UNKNOWN))


def read_cases(location: Location) -> Iterator[Case]:
    """The cases of a `pairs.jsonl`, or of the folders that hold an `unknown.txt`, one at a time."""
    pairs = the_one(location, PAIRS)
    count = 0
    for case in _distinct(_pair_cases(pairs) if pairs else _folder_cases(location)):
        count += 1
        yield case
    if not count:
        raise InputError(
            f"{location} holds no case. Give a {PAIRS}, or a folder for each case with "
            f"known01.txt and {UNKNOWN}."
        )


def read_truth(file: Traversable) -> dict[str, Truth]:
    rows = _truth_lines(file) if file.name.lower().endswith(".txt") else _parsed(file, Truth)
    truths = {truth.id: truth for truth in _distinct(rows)}
    for truth in truths.values():
        if truth.authors and truth.same != (truth.authors[0] == truth.authors[1]):
            raise InputError(f"{truth.place}: 'same' contradicts 'authors'. Fix that line.")
    if not truths:
        raise InputError(f"{file} holds no truth. Check the path.")
    return truths


def read_answers(file: Traversable) -> Iterator[Answer]:
    return _distinct(_parsed(file, Answer))


def with_truth[Identified: (Case, Truth, Answer)](
    items: Iterable[Identified], truths: Mapping[str, Truth], file: Traversable
) -> Iterator[tuple[Identified, Truth]]:
    for item in items:
        if item.id not in truths:
            raise InputError(f"{item.place}: the id {item.id!r} has no truth in {file}. Add it.")
        yield item, truths[item.id]


def read_labelled(location: Location, file: Traversable) -> Iterator[tuple[Case, Truth]]:
    """Every case with its truth. Neither may lack the other."""
    truths = read_truth(file)
    for case, truth in with_truth(read_cases(location), truths, file):
        del truths[case.id]
        yield case, truth
    for truth in truths.values():
        raise InputError(f"{truth.place}: the id {truth.id!r} has no texts. Add them.")


def untag(text: str) -> str:
    """Make line breaks of `<nl>` and `<new>`, and drop the numbers from tags such as `<addr2_FN>`.

    Those numbers tell whom the text is to, which would give its author away.
    """
    return _TAG.sub(lambda tag: re.sub(r"\d", "", tag[0]), _BREAK.sub("\n", text))


def _parsed[R: _Record](file: Traversable, model: type[R]) -> Iterator[R]:
    for number, record in read_records(file):
        place = f"{file}, line {number}"
        fields = {key.strip().lower(): value for key, value in record.items()}
        try:
            yield model.model_validate(fields | {"place": place})
        except ValidationError as error:
            raise InputError(f"{place}: {explain(error)}. Fix that line.") from None


def _distinct[Identified: (Case, Truth, Answer)](
    items: Iterable[Identified],
) -> Iterator[Identified]:
    places: dict[str, str] = {}
    for item in items:
        if item.id in places:
            raise InputError(
                f"{item.place} repeats the id {item.id!r} of {places[item.id]}. Keep one of them."
            )
        places[item.id] = item.place
        yield item


def _pair_cases(file: Traversable) -> Iterator[Case]:
    for record in _parsed(file, _Pair):
        known, questioned = map(untag, record.pair)
        for side, text in [("first", known), ("second", questioned)]:
            if not text.strip():
                raise InputError(f"{record.place}: the {side} text is empty. Fill it.")
        yield Case(known=[known], questioned=questioned, **record.model_dump(exclude={"pair"}))


def case_folders(files: Iterable[PurePosixPath]) -> dict[PurePosixPath, list[PurePosixPath]]:
    """The known and unknown texts among `files`, by folder."""
    folders = defaultdict(list)
    for file in files:
        if _KNOWN.fullmatch(file.name) or named([file], UNKNOWN):
            folders[file.parent].append(file)
    return dict(folders)


def read_case(location: Location, files: list[PurePosixPath]) -> Case:
    """`files` are those of one of the `case_folders` of `location`."""
    unknown = named(files, UNKNOWN)
    known = [file for file in files if file not in unknown]
    place = location.below(files[0].parent)
    if not (known and unknown):
        raise InputError(f"{place} lacks {UNKNOWN if known else 'known01.txt'}. Add it.")
    return Case(
        id=PurePosixPath(str(place)).name,
        place=str(place),
        known=[_read_side(location.path(file), "known") for file in known],
        questioned=_read_side(location.path(unknown[0]), "questioned"),
    )


def _folder_cases(location: Location) -> Iterator[Case]:
    return (read_case(location, files) for files in case_folders(location.files()).values())


def _read_side(file: Traversable, side: str) -> str:
    if not (text := read_text(file)).strip():
        raise InputError(f"The {side} text {file} is empty. Fill it.")
    return text


def _truth_lines(file: Traversable) -> Iterator[Truth]:
    for number, line in enumerate(stream_lines(file), 1):
        place = f"{file}, line {number}"
        if match := re.fullmatch(r"(.+?)[\s,;]+([YN])", line.strip(), re.IGNORECASE):
            yield Truth(id=match[1], place=place, same=match[2].upper() == "Y")
        elif line.strip():
            raise InputError(f"{place} should be a case's name, then Y or N. Fix that line.")
