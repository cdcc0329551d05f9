"""`stylejobs.json`: what a model folder says of itself. docs/model.md gives the format."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from stylejobs.corpora.text import read_text
from stylejobs.errors import InputError, explain
from stylejobs.evaluation.metrics import Score
from stylejobs.model.calibration import Calibration, OperatingPoint
from stylejobs.pairs.counts import Count

MANIFEST = "stylejobs.json"
FORMAT_VERSION = 1

Scores = dict[OperatingPoint, Score]


class Origin(BaseModel):
    recipe: str
    data: list[Count]


class Training(BaseModel):
    """A record for people. Scoring depends on none of it."""

    origin: Origin
    settings: dict[str, Any]
    encoder_revision: str | None
    precision: str
    workers: int
    checkpoint: dict[str, int | float]


class _Versioned(BaseModel):
    format_version: int = FORMAT_VERSION


class Manifest(_Versioned):
    task: Literal["change"] = "change"
    pooling: Literal["mean"] = "mean"
    context: Literal["together", "apart"]
    max_tokens: int
    classifier_product: bool
    calibration: Calibration
    validation: dict[str, Scores]
    """By corpus."""
    training: Training


def read_manifest(folder: Path) -> Manifest:
    file = folder / MANIFEST
    text = read_text(file)
    try:
        if (version := _Versioned.model_validate_json(text).format_version) > FORMAT_VERSION:
            raise InputError(
                f"{folder} has format version {version}, and this release reads up to "
                f"{FORMAT_VERSION}. Upgrade stylejobs."
            )
        return Manifest.model_validate_json(text)
    except ValidationError as error:
        raise InputError(f"{file} is damaged: {explain(error)}. Copy the model again.") from None
