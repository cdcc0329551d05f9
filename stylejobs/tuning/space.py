"""The settings that a sweep varies, and their ranges."""

from pathlib import Path
from typing import Any

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from pydantic import BaseModel, ConfigDict, ValidationError

from stylejobs.errors import InputError, explain
from stylejobs.storage import Place
from stylejobs.training.recipes import changed, read_mapping, setting_name
from stylejobs.training.settings import Settings

Space = dict[str, BaseDistribution]

_SHAPE_THE_DATA = {
    *("task", "seed", "held_out_share", "train_share", "check_texts", "seen_share"),
    *("context", "max_tokens", "bundle_authors", "bundle_texts"),
    *("unit", "single_author_share", "stylometry"),
}
_ROBERTA, _DISTILLED, _DISTILLED_LAYERS = (
    "FacebookAI/roberta-base",
    "distilbert/distilroberta-base",
    6,
)


class _Range(BaseModel):
    model_config = ConfigDict(extra="forbid")
    low: float
    high: float
    log: bool = False


def read_space(file: str | Path | None, settings: Settings) -> Space:
    """A YAML or JSON file's space, or else one around `settings`."""
    given = read_mapping(file, "epochs: [1, 2]") if file else _around(settings)
    source = Place.of(file) if file else "The default space"
    if not given:
        raise InputError(f"{source} names no setting. Add one, such as 'epochs: [1, 2]'.")
    try:
        names = map(setting_name, given)
        return {
            n: _distribution(n, v, settings) for n, v in zip(names, given.values(), strict=True)
        }
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def choices(space: Space, name: str, settings: Settings) -> list[Any]:
    """The value in `settings`, and those that the space lists."""
    return list(dict.fromkeys([getattr(settings, name), *getattr(space.get(name), "choices", [])]))


def described(space: Space) -> dict[str, str]:
    """In words that do not depend on Optuna's release."""

    def words(values: Any) -> str:
        if isinstance(values, CategoricalDistribution):
            return str(list(values.choices))
        return f"{values.low} to {values.high}{', log' * values.log}"

    return {name: words(values) for name, values in space.items()}


def _around(settings: Settings) -> dict[str, Any]:
    def scaled(name: str, down: float, up: float) -> dict[str, Any]:
        value = getattr(settings, name)
        return {name: {"low": value / down, "high": value * up, "log": True}}

    batch = "batch_pairs" if settings.batch_pairs else "batch_tokens"
    size, least = getattr(settings, batch), 2 if settings.batch_pairs else 16
    space = scaled("learning_rate", 2, 4) | scaled("cosent_scale", 4, 2)
    space[batch] = sorted({max(least, size * quarters // 4) for quarters in (1, 2, 4, 8)})
    space["warmup_share"] = {"low": 0, "high": 0.2}
    # Under AdamW, only the ratio of the two weights counts.
    if settings.boundary_weight and settings.cosent_weight:
        space |= scaled("cosent_weight", 5, 3)
    if settings.encoder == _ROBERTA and 0 < (settings.layers or 0) <= _DISTILLED_LAYERS:
        space["encoder"] = [_ROBERTA, _DISTILLED]
    if settings.task == "change" and settings.frozen_epochs:
        space |= scaled("classifier_learning_rate", 4, 10)
        space["classifier_epochs"] = [settings.classifier_epochs, 2 * settings.frozen_epochs]
    return space


def _distribution(name: str, given: Any, settings: Settings) -> BaseDistribution:
    def checked(value: Any) -> Any:
        after = changed(settings, {name: value})
        if name in _SHAPE_THE_DATA or after.bundle_tokens != settings.bundle_tokens:
            raise InputError(f"{name} shapes the data, which all trials share. Give it with --set.")
        return getattr(after, name)

    if isinstance(given, list) and given:
        return CategoricalDistribution(list(dict.fromkeys(map(checked, given))))
    remedy = "Give a list of choices, or a range such as {low: 1e-5, high: 1e-4, log: true}."
    if not isinstance(given, dict):
        raise InputError(f"{name} is neither a list nor a range. {remedy}")
    try:
        span = _Range.model_validate({str(key).lower(): value for key, value in given.items()})
    except ValidationError as error:
        raise InputError(f"{name}: {explain(error)}. {remedy}") from None
    low, high = checked(span.low), checked(span.high)
    if isinstance(low, bool) or low > high or (span.log and low <= 0):
        raise InputError(f"{name} has no such range, from {low} to {high}. {remedy}")
    kind = IntDistribution if isinstance(low, int) else FloatDistribution
    return kind(low, high, log=span.log)
