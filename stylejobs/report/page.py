"""Results as one HTML page, which has no script and loads nothing."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from itertools import pairwise
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from stylejobs.corpora.text import canonical
from stylejobs.documents.document import Document
from stylejobs.documents.files import parse_document
from stylejobs.documents.marks import own_words
from stylejobs.documents.sentences import in_units
from stylejobs.model.calibration import OperatingPoint
from stylejobs.model.fusion import Verdict
from stylejobs.report.habits import differences
from stylejobs.report.terminal import (
    DECISIONS,
    author_label,
    authorship,
    headline,
    printable,
    rounded,
)
from stylejobs.scoring.detection import SET_ASIDE, Detection, Segment
from stylejobs.scoring.inputs import as_texts

if TYPE_CHECKING:
    from stylejobs.scoring.model import Model

templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.filters |= {own.__name__: own for own in (author_label, authorship, headline, rounded)}


@dataclass(frozen=True)
class Exhibit:
    """A file that a report is about."""

    name: str
    """Without its folders: a report is passed around, and should not tell where files are kept."""
    sha256: str
    document: Document

    @classmethod
    def of(cls, raw: bytes, path: str) -> "Exhibit":
        name = printable(PurePath(path).name)
        return cls(name, hashlib.sha256(raw).hexdigest(), parse_document(raw, path))


def detection_page(
    model: "Model",
    exhibits: Sequence[Exhibit],
    detections: Sequence[Detection],
    point: OperatingPoint,
) -> str:
    sections = []
    for exhibit, found in zip(exhibits, detections, strict=True):
        document = in_units(exhibit.document, found.unit)
        prose = [_prose(document, found, segment) for segment in found.segments]
        habits = [differences(before, after, most=4) for before, after in pairwise(prose)]
        sections.append((exhibit.name, document, found, habits))
    return _render("detection.html", model, exhibits, point, sections=sections, aside=SET_ASIDE)


def verdict_page(
    model: "Model",
    known: Sequence[Exhibit],
    questioned: Exhibit,
    verdict: Verdict,
    point: OperatingPoint,
) -> str:
    first, second = (
        "\n".join(as_texts([exhibit.document for exhibit in side], "A text"))
        for side in (known, [questioned])
    )
    return _render(
        "verdict.html",
        model,
        [*known, questioned],
        point,
        verdict=verdict,
        own_words=own_words,
        decision=DECISIONS[verdict.decision],
        habits=differences(first, second, most=8),
    )


def _prose(document: Document, detection: Detection, segment: Segment) -> str:
    numbers = range(segment.first_paragraph, segment.last_paragraph + 1)
    own = (document.paragraphs[n].text for n in numbers if detection.paragraphs[n].role == "prose")
    return canonical("\n".join(own))


def _render(
    name: str, model: "Model", exhibits: Sequence[Exhibit], point: OperatingPoint, **values: Any
) -> str:
    return templates.get_template(name).render(
        manifest=model.manifest,
        model_sha256=model.sha256,
        exhibits=exhibits,
        point=point,
        version=version("stylejobs"),
        **values,
    )
