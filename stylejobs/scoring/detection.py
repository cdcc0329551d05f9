"""Which paragraphs are compared, and what their probabilities say about the document."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from stylejobs.corpora.text import canonical
from stylejobs.documents.document import Document, Kind, Paragraph
from stylejobs.documents.marks import apparent_kind, references
from stylejobs.documents.scripts import count_letters, foreign_script
from stylejobs.model.calibration import OperatingPoint

Role = Kind | Literal["short", "script"]
"""Only `prose` is compared."""

MIN_LETTERS = 60
SET_ASIDE: dict[Role, str] = {
    "heading": "heading",
    "quotation": "quotation",
    "list": "list item",
    "other": "table, code, note or reference",
    "short": "too short",
    "script": "unfamiliar script",
}


@dataclass(frozen=True, slots=True)
class Span:
    """A paragraph, as a slice of the document's text."""

    start: int
    end: int
    role: Role


@dataclass(frozen=True, slots=True)
class Boundary:
    start: int
    """Where the paragraph before it ends."""
    end: int
    """Where the one after it starts."""
    probability: float
    change: bool
    judged: bool
    """If not, no change is claimed here, and `probability` is 0."""


@dataclass(frozen=True, slots=True)
class Segment:
    """A run of paragraphs with no change inside. Paragraphs count from 0."""

    start: int
    end: int
    first_paragraph: int
    last_paragraph: int


@dataclass(frozen=True)
class Detection:
    """Boundary i lies after paragraph i, from 0."""

    changes: list[int]
    """For each boundary, 1 where the author changes, at the operating point asked for."""
    probabilities: list[float]
    """For each boundary, the calibrated probability of a change."""
    boundaries: list[Boundary]
    paragraphs: list[Span]
    segments: list[Segment]
    notes: list[str]
    """What could not be judged, and why."""


def roles_of(document: Document, scripts: Collection[str], point: OperatingPoint) -> list[Role]:
    """`benchmark` guesses at no structure, because PAN labels every paragraph."""
    cited = references(document) if point == "cautious" else ()
    paragraphs = enumerate(document.paragraphs)
    return ["other" if n in cited else _role(p, scripts, point) for n, p in paragraphs]


def _role(paragraph: Paragraph, scripts: Collection[str], point: OperatingPoint) -> Role:
    kind = paragraph.kind
    if kind == "prose" and point == "cautious":
        kind = apparent_kind(canonical(paragraph.text))
    if kind != "prose":
        return kind
    letters = count_letters(paragraph.text)
    if foreign_script(letters, scripts):
        return "script"
    return "short" if point == "cautious" and letters.total() < MIN_LETTERS else "prose"


def assemble(
    document: Document, roles: Sequence[Role], judgements: Sequence[tuple[float, bool]]
) -> Detection:
    """`judgements` has a probability and a decision for each two successive prose paragraphs."""
    prose = [number for number, role in enumerate(roles) if role == "prose"]
    judged = {
        _place(roles, before, after): judgement
        for (before, after), judgement in zip(pairwise(prose), judgements, strict=True)
    }
    spans = [Span(p.start, p.end, role) for p, role in zip(document.paragraphs, roles, strict=True)]
    boundaries = [
        Boundary(a.end, b.start, *judged.get(n, (0.0, False)), judged=n in judged)
        for n, (a, b) in enumerate(pairwise(spans))
    ]
    firsts = [0, *(n for n, boundary in enumerate(boundaries, 1) if boundary.change), len(spans)]
    return Detection(
        changes=[int(boundary.change) for boundary in boundaries],
        probabilities=[boundary.probability for boundary in boundaries],
        boundaries=boundaries,
        paragraphs=spans,
        segments=[Segment(spans[a].start, spans[b - 1].end, a, b - 1) for a, b in pairwise(firsts)],
        notes=_notes(Counter(roles)),
    )


def _place(roles: Sequence[Role], before: int, after: int) -> int:
    """A heading belongs to what follows it, and a list or quotation to what precedes it."""
    return next((n for n in range(before, after) if roles[n + 1] == "heading"), after - 1)


def _notes(counts: Counter[Role]) -> list[str]:
    notes = []
    if counts["script"]:
        notes.append(
            "There is text in a script that the model was not trained on. It was not judged."
        )
    if counts["prose"] < 2:
        notes.append(
            "There is too little text to judge: it takes two paragraphs of prose, each of "
            f"{MIN_LETTERS} letters or more. This does not show that there is one author."
        )
    if aside := [f"{name} ({counts[role]:,})" for role, name in SET_ASIDE.items() if counts[role]]:
        notes.append(f"Paragraphs set aside: {'; '.join(aside)}.")
    return notes
