"""Named settings, and how a user's file and assignments change them."""

import dataclasses
import difflib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from stylejobs.corpora.text import read_text
from stylejobs.errors import InputError, explain
from stylejobs.training.settings import Settings

RECIPES: dict[str, dict[str, Any]] = {
    "default": {},
    "quick": {"layers": 3, "epochs": 1, "learning_rate": 1e-4, "classifier_max_pairs": 3000},
    # Liu, Han, Chen and Hu, PAN 2024. Every setting of the method is spelled out, so that work on
    # `default` cannot move it.
    "liu2024": {
        "encoder": "FacebookAI/roberta-base",
        "layers": None,
        "dropout": None,
        "freeze_word_embeddings": False,
        "context": "apart",
        "max_tokens": 512,
        "epochs": 10,
        "batch_pairs": 24,
        "learning_rate": 1e-5,
        "schedule": "constant",
        "warmup_share": 0.0,
        "weight_decay": 0.01,
        "max_grad_norm": None,
        "cosent_scale": 20.0,
        "cosent_weight": 1.0,
        "boundary_weight": 0.0,
        "checks_per_epoch": 1,
        "classifier_product": False,
        "classifier_pairs": "all",
        "classifier_max_pairs": None,
        "classifier_epochs": 10,
        "classifier_batch_pairs": 64,
        "classifier_learning_rate": 5e-5,
    },
}


def resolve(recipe: str, config: Path | None = None, assignments: Sequence[str] = ()) -> Settings:
    """Apply a YAML or JSON file, then KEY=VALUE assignments, on top of a recipe."""
    if recipe not in RECIPES:
        raise InputError(f"There is no recipe {recipe!r}. Choose from {', '.join(RECIPES)}.")
    changes = _read_config(config) if config else {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set {assignment} has no value. Write it as KEY=VALUE.")
        changes[key] = value.strip()

    names = [field.name for field in dataclasses.fields(Settings)]
    values = dict(RECIPES[recipe])
    for key, value in changes.items():
        name = str(key).strip().lower()
        if name not in names:
            near = difflib.get_close_matches(name, names) or names
            raise InputError(f"There is no setting {key!r}. Did you mean {', '.join(near)}?")
        values[name] = None if str(value).lower() in ("none", "null") else value
    try:
        return Settings(**values)
    except ValidationError as error:
        raise InputError(f"Bad setting: {explain(error)}.") from None


def _read_config(path: Path) -> dict[str, Any]:
    try:
        config = yaml.safe_load(read_text(path).expandtabs())
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not YAML or JSON: {error}") from None
    if not isinstance(config, dict):
        raise InputError(f"{path} must map settings to values, such as 'epochs: 2'.")
    return config
