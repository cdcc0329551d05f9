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
from stylejobs.documents.sentences import Unit, in_units
from stylejobs.model.calibration import OperatingPoint
from stylejobs.model.manifest import DetectorManifest
from stylejobs.model.rules import Examine, Judgement

Role = Kind | Literal["short", "script"]
"""Only `prose` is compared."""

MIN_LETTERS: dict[Unit, int] = {"paragraph": 60, "sentence": 20}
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
    author: int
    """From 0, in order of appearance. One that comes back has the same number."""


@dataclass(frozen=True)
class Detection:
    """Boundary i lies after paragraph i, from 0."""

    changes: list[int]
    """For each boundary, 1 where the author changes, at the operating point asked for."""
    probabilities: list[float]
    """For each boundary, the calibrated probability of a change."""
    multi_author_probability: float | None
    """That the document has several authors, from even odds. None if nothing could be judged."""
    authors: int | None
    """How many there seem to be. None if nothing could be judged."""
    unit: Unit
    """With `sentence`, each sentence counts as a paragraph here."""
    boundaries: list[Boundary]
    paragraphs: list[Span]
    segments: list[Segment]
    notes: list[str]
    """What could not be judged, and why."""


def detect(
    documents: Sequence[Document],
    point: OperatingPoint,
    manifest: DetectorManifest,
    examine: Examine,
    unit: Unit | None = None,
) -> list[Detection]:
    """In the model's own `unit`, if none is given."""
    unit = unit or manifest.unit
    documents = [in_units(document, unit) for document in documents]
    roles = [roles_of(document, manifest.scripts, point, unit) for document in documents]
    prose = [
        [p.text for p, role in zip(document.paragraphs, own, strict=True) if role == "prose"]
        for document, own in zip(documents, roles, strict=True)
    ]
    evidence = iter(examine([texts for texts in prose if len(texts) > 1]))
    detections = []
    for document, own, texts in zip(documents, roles, prose, strict=True):
        judgement = manifest.calibration.judge(next(evidence), point) if len(texts) > 1 else None
        detections.append(found := assemble(document, own, judgement, unit))
        if unit != manifest.unit:
            found.notes.append(
                f"The model was calibrated on {manifest.unit}s. Its probabilities and error rates "
                f"do not hold for {unit}s."
            )
    return detections


def roles_of(
    document: Document, scripts: Collection[str], point: OperatingPoint, unit: Unit = "paragraph"
) -> list[Role]:
    """`benchmark` guesses at no structure, because PAN labels every paragraph."""
    cited = references(document) if (point, unit) == ("cautious", "paragraph") else ()
    paragraphs = enumerate(document.paragraphs)
    return ["other" if n in cited else _role(p, scripts, point, unit) for n, p in paragraphs]


def _role(
    paragraph: Paragraph, scripts: Collection[str], point: OperatingPoint, unit: Unit
) -> Role:
    kind = paragraph.kind
    if kind == "prose" and point == "cautious":
        kind = apparent_kind(canonical(paragraph.text))
    if kind != "prose":
        return kind
    letters = count_letters(paragraph.text)
    if foreign_script(letters, scripts):
        return "script"
    return "short" if point == "cautious" and letters.total() < MIN_LETTERS[unit] else "prose"


def assemble(
    document: Document, roles: Sequence[Role], judgement: Judgement | None, unit: Unit
) -> Detection:
    """`judgement` is on the prose paragraphs alone."""
    prose = [number for number, role in enumerate(roles) if role == "prose"]
    judged, authors = {}, [0]
    if judgement:
        places = [_place(roles, before, after) for before, after in pairwise(prose)]
        found = zip(judgement.probabilities.tolist(), judgement.changes.tolist(), strict=True)
        judged, authors = dict(zip(places, found, strict=True)), judgement.authors
    spans = [Span(p.start, p.end, role) for p, role in zip(document.paragraphs, roles, strict=True)]
    boundaries = [
        Boundary(a.end, b.start, *judged.get(n, (0.0, False)), judged=n in judged)
        for n, (a, b) in enumerate(pairwise(spans))
    ]
    firsts = [0, *(n for n, boundary in enumerate(boundaries, 1) if boundary.change), len(spans)]
    return Detection(
        changes=[int(boundary.change) for boundary in boundaries],
        probabilities=[boundary.probability for boundary in boundaries],
        multi_author_probability=judgement.multi_author_probability if judgement else None,
        authors=max(authors) + 1 if judgement else None,
        unit=unit,
        boundaries=boundaries,
        paragraphs=spans,
        segments=[
            Segment(spans[a].start, spans[b - 1].end, a, b - 1, author)
            for (a, b), author in zip(pairwise(firsts), authors, strict=True)
        ],
        notes=_notes(Counter(roles), unit),
    )


def _place(roles: Sequence[Role], before: int, after: int) -> int:
    """A heading belongs to what follows it, and a list or quotation to what precedes it."""
    return next((n for n in range(before, after) if roles[n + 1] == "heading"), after - 1)


def _notes(counts: Counter[Role], unit: Unit) -> list[str]:
    notes = []
    if counts["script"]:
        notes.append(
            "There is text in a script that the model was not trained on. It was not judged."
        )
    if counts["prose"] < 2:
        notes.append(
            f"There is too little text to judge: it takes two {unit}s of prose, each of "
            f"{MIN_LETTERS[unit]} letters or more. This does not show that there is one author."
        )
    if aside := [f"{name} ({counts[role]:,})" for role, name in SET_ASIDE.items() if counts[role]]:
        notes.append(f"{unit.capitalize()}s set aside: {'; '.join(aside)}.")
    return notes
