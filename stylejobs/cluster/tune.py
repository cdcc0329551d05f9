"""A sweep's trials on Ray Tune, each of which drives the training job's own Ray Train run.

Tune's saved state is a pickle, and holds references that die with the job. So a sweep continues
from our record instead, which ASHA is told again.
"""

import io
import logging
import math
import tempfile
import time
import warnings
from collections.abc import Mapping
from contextlib import redirect_stdout
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import ray
from ray import tune
from ray.tune.schedulers import ASHAScheduler
from ray.tune.search import Searcher

from stylejobs.cluster.hardware import Reminder, Workers
from stylejobs.cluster.nodes import this_node
from stylejobs.cluster.train import Order, train
from stylejobs.errors import InputError
from stylejobs.training.recipes import changed
from stylejobs.tuning.summary import MEASURES
from stylejobs.tuning.trials import REDUCTION, RUNGS, Sweep, Trial

log = logging.getLogger(__name__)


def order_for(trial: Trial, orders: Mapping[str, Order]) -> Order:
    settings = changed(next(iter(orders.values())).settings, trial.changes)
    return replace(orders[settings.encoder], settings=settings)


def run_trials(sweep: Sweep, orders: Mapping[str, Order], count: int, parallel: int) -> None:
    """Until the sweep has `count` trials. Those that were running, or failed, go first."""
    again = [trial for trial in sweep.trials if trial.state in ("running", "failed")]
    if not (left := len(again) + max(0, count - len(sweep.trials))):
        return
    asha: Any = ASHAScheduler  # Its hints ask for whole numbers and for Tune's own trials.
    scheduler = asha("share", "auc", "max", 1, RUNGS[0], REDUCTION, stop_last_trials=False)
    for trial in sweep.trials:
        scheduler.on_trial_add(None, past := SimpleNamespace(trial_id=trial.number))
        for share, auc in zip(RUNGS, trial.aucs, strict=False):
            scheduler.on_trial_result(None, past, {"share": share, "auc": auc})

    # A trial only waits for its workers, so it takes no CPU from them. It must outlive their nodes.
    place = tune.PlacementGroupFactory([{"memory": 2**20}], bundle_label_selector=[this_node()])
    logging.getLogger("ray.tune").setLevel(logging.CRITICAL)
    warnings.filterwarnings("ignore", "All-NaN slice")  # ASHA's, after a first trial that failed.
    # Even at verbose=0, Tune prints a banner that names its scratch folder.
    with tempfile.TemporaryDirectory() as scratch, redirect_stdout(io.StringIO()):
        tune.Tuner(
            tune.with_resources(
                tune.with_parameters(_Trainable, sweep=sweep, orders=orders), place
            ),
            tune_config=tune.TuneConfig(
                search_alg=_Searcher(sweep, again),
                scheduler=scheduler,
                num_samples=left,
                max_concurrent_trials=parallel,
            ),
            run_config=tune.RunConfig(
                storage_path=scratch,
                verbose=0,
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
                callbacks=[_Waiting(next(iter(orders.values())).workers)],
            ),
        ).fit()
    # `fit` takes over Ctrl-C, ends the trials and returns (Ray 2.61).
    if len(sweep.trials) < count or any(trial.state == "running" for trial in sweep.trials):
        raise KeyboardInterrupt


class _Trainable(tune.Trainable):
    """Each step goes on to the next rung, and the last one to the end."""

    def setup(self, config: dict[str, Any], sweep: Sweep, orders: Mapping[str, Order]) -> None:  # type: ignore[override]
        self._trial, self._orders = Trial.model_validate_json(config["trial"]), orders
        self._run = sweep.run(self._trial)
        self._news: Any = None
        self._rung = len(self._trial.aucs)
        self._began = time.monotonic() - self._trial.seconds

    def step(self) -> dict[str, Any]:
        trial, share, auc = self._trial, 1.0, math.nan  # ASHA ranks no NaN.
        try:
            if self._news is None:
                order = replace(order_for(trial, self._orders), rungs=RUNGS)
                self._news = train(order, self._run)
            while len(trial.aucs) <= self._rung:
                if "auc" in (news := next(self._news)):
                    trial.aucs += [
                        news["auc"] for r in RUNGS[len(trial.aucs) :] if r <= news["done"]
                    ]
            share, auc = RUNGS[self._rung], trial.aucs[self._rung]
            self._rung += 1
        except StopIteration as end:
            trial.score = end.value
        except (InputError, ray.train.TrainingFailedError) as error:
            trial.error = str(error).strip().splitlines()[-1]
        trial.seconds = time.monotonic() - self._began
        return {"share": share, "auc": auc, "done": share == 1, "trial": trial.model_dump_json()}

    def cleanup(self) -> None:
        if self._news is not None:
            self._news.close()


class _Searcher(Searcher):
    """Takes trials from the sweep, and keeps its record up to date."""

    def __init__(self, sweep: Sweep, again: list[Trial]) -> None:
        super().__init__("auc", "max")
        self._sweep, self._again = sweep, list(again)
        self._trials: dict[str, Trial] = {}

    def suggest(self, trial_id: str) -> dict[str, Any]:
        trial = self._trials[trial_id] = self._again.pop(0) if self._again else self._sweep.add()
        trial.state, trial.error = "running", None
        log.info("Trial %d begins.", trial.number)
        return {"trial": trial.model_dump_json()}

    def on_trial_result(self, trial_id: str, result: dict[str, Any]) -> None:
        trial, told = self._trials[trial_id], Trial.model_validate_json(result["trial"])
        trial.aucs, trial.seconds = told.aucs, told.seconds
        trial.score, trial.error = told.score, told.error
        self._sweep.save()

    def on_trial_complete(
        self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False
    ) -> None:
        trial = self._trials[trial_id]
        if result:
            self.on_trial_result(trial_id, result)
        if error or trial.error:
            trial.state, trial.error = "failed", trial.error or "Its process ended."
            news = trial.error
        elif trial.score is None:
            trial.state, news = "stopped", f"held-out AUC {trial.aucs[-1]:.3f}."
        else:
            measure = MEASURES[self._sweep.settings.task]
            trial.state, news = "finished", f"held-out {measure} {trial.score:.3f}."
        log.info("Trial %d %s: %s", trial.number, trial.state, news)
        self._sweep.save()
        self._sweep.prune()

    def save(self, checkpoint_path: str) -> None:
        """The record holds all that there is to save."""


class _Waiting(tune.Callback):
    def __init__(self, workers: Workers) -> None:
        self._reminder = Reminder(workers)

    def on_step_begin(self, iteration: int, trials: list[Any], **info: Any) -> None:
        self._reminder.tick()
