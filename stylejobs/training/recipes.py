"""Named settings, and how a user's file and assignments change them."""

import dataclasses
import difflib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from stylejobs.corpora.sources import Task
from stylejobs.corpora.text import read_text
from stylejobs.errors import InputError, explain
from stylejobs.storage import Place, is_uri
from stylejobs.training.settings import Settings

# The papers' recipes spell out every setting of their method, so that work on `default` cannot
# move them.
_PAPERS: dict[str, Any] = {
    "single_author_share": 0.0,
    "standardize": False,
    "stylometry": False,
    "int8": False,
    "rare_label_share": 0.0,
    "layers": None,
    "dropout": None,
    "freeze_word_embeddings": False,
    "context": "apart",
    "max_tokens": 512,
    "learning_rate": 1e-5,
    "weight_decay": 0.01,
    "max_grad_norm": None,
    "cosent_scale": 20.0,
    "cosent_weight": 1.0,
    "boundary_weight": 0.0,
    "checks_per_epoch": 1,
}
_OPEN_SET: dict[str, Any] = {
    "held_out_share": 0.2,
    "rare_label_share": 0.0,
    "context": "apart",
    "max_tokens": 128,
    "standardize": False,
    "epochs": 1,
    "batch_tokens": 2048,
    "learning_rate": 1e-4,
    "cosent_scale": 20.0,
    "cosent_weight": 1.0,
    "boundary_weight": 0.0,
    "checks_per_epoch": 3,
}

RECIPES: dict[Task, dict[str, dict[str, Any]]] = {
    "change": {
        "default": {},
        "quick": {"layers": 3, "epochs": 1, "learning_rate": 1e-4, "checks_per_epoch": 1},
        "fast": {
            "layers": 3,
            "epochs": 3,
            "batch_tokens": 2048,
            "learning_rate": 2e-4,
            "teacher_weight": 4.0,
        },
        "large": {
            "encoder": "FacebookAI/roberta-large",
            "layers": None,
            "dropout": None,
            "epochs": 4,
            "batch_tokens": 4096,
            "learning_rate": 1.5e-5,
        },
        # Liu, Han, Chen and Hu, PAN 2024.
        "liu2024": {
            **_PAPERS,
            "encoder": "FacebookAI/roberta-base",
            "epochs": 10,
            "batch_pairs": 24,
            "schedule": "constant",
            "warmup_share": 0.0,
            "classifier": "tanh",
            "classifier_product": False,
            "classifier_pairs": "all",
            "classifier_max_pairs": None,
            "classifier_epochs": 10,
            "classifier_batch_pairs": 64,
            "classifier_learning_rate": 5e-5,
        },
    },
    "verify": {
        "default": _OPEN_SET | {"layers": 6},
        "quick": _OPEN_SET | {"layers": 2, "check_texts": 300},
        # Huang, Kong and Huang, PAN 2023.
        "huang2023": {
            **_PAPERS,
            "encoder": "google-bert/bert-base-cased",
            "epochs": 20,
            "batch_pairs": 16,
            "schedule": "linear",
            "warmup_share": 0.1,
            "seen_share": 0.25,
            "evidence": "cosine",
        },
    },
}


def resolve(
    recipe: str,
    config: str | Path | None = None,
    assignments: Sequence[str] = (),
    task: Task = "change",
) -> Settings:
    """Apply a YAML or JSON file, then KEY=VALUE assignments, on top of a recipe."""
    if recipe not in RECIPES[task]:
        raise InputError(
            f"There is no recipe {recipe!r} for --task {task}. "
            f"Choose from {', '.join(RECIPES[task])}."
        )
    changes = read_mapping(config, "epochs: 2") if config else {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set {assignment} has no value. Write it as KEY=VALUE.")
        changes[key] = value.strip()

    changes = {setting_name(key): value for key, value in changes.items()}
    if changes.get("task", task) != task:
        raise InputError(f"The settings are for task={changes['task']}. Give that as --task.")
    return changed(Settings(**RECIPES[task][recipe], task=task), changes)


def changed(settings: Settings, changes: Mapping[Any, Any]) -> Settings:
    """With values as a user typed them."""
    values = dataclasses.asdict(settings)
    for key, value in changes.items():
        values[setting_name(key)] = None if str(value).lower() in ("none", "null") else value
    if is_uri(values["encoder"]):
        raise InputError("encoder is a URI. Give a Hugging Face id or a folder.")
    try:
        return Settings(**values)
    except ValidationError as error:
        raise InputError(f"Bad setting: {explain(error)}.") from None


def setting_name(key: object) -> str:
    names = [field.name for field in dataclasses.fields(Settings)]
    if (name := str(key).strip().lower()) not in names:
        near = difflib.get_close_matches(name, names) or names
        raise InputError(f"There is no setting {key!r}. Did you mean {', '.join(near)}?")
    return name


def read_mapping(name: str | Path, example: str) -> dict[str, Any]:
    path = Place.of(name)
    try:
        config = yaml.safe_load(read_text(path).expandtabs())
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not YAML or JSON: {error}") from None
    if not isinstance(config, dict):
        raise InputError(f"{path} must map settings to values, such as '{example}'.")
    return config
