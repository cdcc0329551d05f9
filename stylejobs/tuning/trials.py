"""A sweep's trials: their record, from which it can continue, and the choice of the next."""

from contextlib import suppress
from typing import Any, Literal

import optuna
from optuna.trial import TrialState
from pydantic import BaseModel, ValidationError

from stylejobs.corpora.text import read_text
from stylejobs.errors import InputError, explain
from stylejobs.storage import Place
from stylejobs.training.run import Run
from stylejobs.training.settings import Settings
from stylejobs.tuning.space import Space

REDUCTION = 4
RUNGS = (1 / 8, 1 / 8 * REDUCTION)
"""The shares of its training at which a trial is stopped, unless its AUC is in the best quarter."""

_RANDOM_TRIALS = 5
_RECORD = "trials.json"
_STATES = {
    "finished": TrialState.COMPLETE,
    "stopped": TrialState.PRUNED,
    "running": TrialState.RUNNING,
    "failed": TrialState.FAIL,
}


class Trial(BaseModel):
    number: int
    changes: dict[str, Any]
    """To the recipe's settings."""
    state: Literal["running", "stopped", "finished", "failed"] = "running"
    aucs: list[float] = []
    """Held-out, at each rung that it has reached."""
    score: float | None = None
    """Held-out, by the task's own measure."""
    seconds: float = 0
    error: str | None = None


class _Record(BaseModel):
    format_version: Literal[1] = 1
    trials: list[Trial] = []


class Sweep:
    def __init__(self, folder: Place, space: Space, settings: Settings) -> None:
        self.folder, self.space, self.settings = folder, space, settings
        file = folder / _RECORD
        try:
            record = _Record.model_validate_json(read_text(file)) if file.exists() else _Record()
        except ValidationError as error:
            raise InputError(
                f"{file} is damaged, or a later release's: {explain(error)}."
            ) from None
        self.trials = record.trials

    def run(self, trial: Trial) -> Run:
        return Run(self.folder / f"trial-{trial.number}")

    def best(self) -> Trial | None:
        finished = [trial for trial in self.trials if trial.score is not None]
        return max(finished, key=lambda trial: trial.score or 0, default=None)

    def save(self) -> None:
        record = _Record(trials=self.trials).model_dump_json(indent=2)
        (self.folder / _RECORD).write([record.encode()])

    def prune(self) -> None:
        """Keep the checkpoints of the best trial, and of those that may go on."""
        for trial in self.trials:
            if trial.state in ("stopped", "finished") and trial != self.best():
                self.run(trial).prune()

    def add(self) -> Trial:
        """The first trial is the recipe as it is. Optuna's TPE draws the others."""
        own = {name: getattr(self.settings, name) for name in self.space}
        trial = Trial(number=len(self.trials) + 1, changes=self._draw() if self.trials else own)
        self.trials.append(trial)
        self.save()
        return trial

    def _draw(self) -> dict[str, Any]:
        """From the record alone, so that a sweep that continues loses nothing."""
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        seed = (self.settings.seed + len(self.trials)) % 2**32
        sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=_RANDOM_TRIALS)
        study = optuna.create_study(direction="maximize", sampler=sampler)
        for trial in self.trials:
            # TPE ranks stopped trials below finished ones, by their last rung and its AUC.
            with suppress(ValueError, TypeError):  # The recipe may lie outside the space.
                past = optuna.trial.create_trial(
                    state=_STATES[trial.state],
                    params=trial.changes,
                    distributions=self.space,
                    value=trial.score,
                    intermediate_values=dict(enumerate(trial.aucs)),
                )
                study.add_trial(past)
        return study.ask(self.space).params
