"""`stylejobs.json`: what a model folder says of itself. docs/model.md gives the format."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from stylejobs.corpora.text import read_text
from stylejobs.documents.sentences import Unit
from stylejobs.errors import InputError, explain
from stylejobs.evaluation.measures import Measures
from stylejobs.evaluation.metrics import Alarms, Score
from stylejobs.model.calibration import OperatingPoint
from stylejobs.model.fusion import Fusion
from stylejobs.model.migration import migrated
from stylejobs.model.rules import Rules
from stylejobs.pairs.counts import Count, TextCount
from stylejobs.storage import Place
from stylejobs.training.settings import ClassifierKind

MANIFEST = "stylejobs.json"
FORMAT_VERSION = 3

Scores = dict[OperatingPoint, Score]
VerifyScores = dict[OperatingPoint, Measures]


class Origin(BaseModel):
    recipe: str
    data: list[Count] | list[TextCount]


class Training(BaseModel):
    """A record for people. Scoring depends on none of it."""

    origin: Origin
    settings: dict[str, Any]
    encoder_revision: str | None
    precision: str
    workers: int
    checkpoint: dict[str, int | float]


class Fidelity(BaseModel):
    """The int8 graph against float32 on held-out data, at the worse operating point."""

    boundaries: int
    """Or a verifier's trials."""
    equal_decisions: float
    f1_gap: float
    faithful: bool


class _Versioned(BaseModel):
    format_version: int = FORMAT_VERSION


class _Common(_Versioned):
    pooling: Literal["mean"] = "mean"
    context: Literal["together", "apart"]
    max_tokens: int
    scripts: list[str] = ["Latin"]
    """The writing systems of the training texts. Text in any other is not judged."""
    int8: Fidelity | None = None
    """The folder holds the graph if this is `faithful`."""
    exported: bool = False
    """Whether it holds its networks as graphs in float32 too."""
    training: Training
    calibrated_on: list[Count] | list[TextCount] = []
    """The data of `stylejobs calibrate`, if that made this model."""


class DetectorManifest(_Common):
    task: Literal["change"] = "change"
    unit: Unit
    classifier: ClassifierKind
    classifier_product: bool
    stylometry: bool
    experts: list[str] = []
    """The training corpora that have one."""
    calibration: Rules
    validation: dict[str, Scores] = {}
    """By corpus."""
    single_author: dict[str, Alarms] = {}
    """By corpus, what `cautious` flags in validation's runs by one author, each read on its own."""


class VerifierManifest(_Common):
    task: Literal["verify"] = "verify"
    fusion: Fusion
    validation: dict[str, VerifyScores]


Manifest = DetectorManifest | VerifierManifest
_EITHER: TypeAdapter[Manifest] = TypeAdapter(Annotated[Manifest, Field(discriminator="task")])


def read_manifest(folder: Path | Place) -> Manifest:
    file = folder / MANIFEST
    text = read_text(file)
    try:
        if (version := _Versioned.model_validate_json(text).format_version) > FORMAT_VERSION:
            raise InputError(
                f"{folder} has format version {version}, and this release reads up to "
                f"{FORMAT_VERSION}. Upgrade stylejobs."
            )
        return _EITHER.validate_python(migrated(json.loads(text), version))
    except ValidationError as error:
        raise InputError(f"{file} is damaged: {explain(error)}. Copy the model again.") from None
    except (LookupError, TypeError, ValueError, ArithmeticError) as error:
        raise InputError(f"{file} is damaged: {error!r}. Copy the model again.") from None
