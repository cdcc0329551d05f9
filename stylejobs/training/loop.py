"""The fine-tuning loop."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol

import torch
from accelerate import Accelerator
from accelerate.utils import broadcast_object_list

from stylejobs.errors import InputError
from stylejobs.pairs.splits import draw
from stylejobs.pairs.table import BundleTable
from stylejobs.training.batching import Epoch
from stylejobs.training.frozen import check
from stylejobs.training.network import Network
from stylejobs.training.run import CHECKPOINT
from stylejobs.training.settings import Settings
from stylejobs.training.standardize import sample, standardize
from stylejobs.training.state import State

Metrics = dict[str, Any]


class Reporter(Protocol):
    """Where a run's news and files go. Every rank makes every call."""

    checkpoint_s: float

    def log(self, stage: str, done: float, **metrics: float) -> None:
        """Say what share of a stage is done."""

    def keep(self, name: str, write: Callable[[Path], None]) -> None:
        """Keep what `write` puts in a folder, in place of the checkpoint before."""

    def resume(self, read: Callable[[Path], None]) -> None:
        """Pass the last checkpoint's folder to `read`, if there is one."""


def make_accelerator(settings: Settings, *, gpu: bool) -> Accelerator:
    """With `precision=auto`, use bf16 where the hardware computes in it."""
    if gpu:
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = any(torch.cpu.get_capabilities().get(f) for f in ("avx512_bf16", "amx_bf16"))
    bf16 = native if settings.precision == "auto" else settings.precision == "bf16"
    # Without cpu=True, CPU workers are not distributed: each silently trains alone.
    return Accelerator(cpu=not gpu, mixed_precision="bf16" if bf16 else "no")


def learning_rate(settings: Settings, done: float) -> float:
    """The rate when a share `done` of the run has passed."""
    if done < settings.warmup_share:
        return settings.learning_rate * done / settings.warmup_share
    if settings.schedule == "constant":
        return settings.learning_rate
    return settings.learning_rate * (1 - done) / (1 - settings.warmup_share)


def steps(accelerator: Accelerator, state: State, train: BundleTable) -> Iterator[Metrics]:
    """Train on from `state`, and yield after each step."""
    network, optimizer, settings = state.network, state.optimizer, state.network.settings
    model, parameters = accelerator.prepare(network), network.trainable()
    rank, ranks = accelerator.process_index, accelerator.num_processes
    model.train()
    for number in range(int(state.epoch), settings.epochs):
        epoch = Epoch(train, settings, number)
        for step in range(round((state.epoch - number) * len(epoch)), len(epoch)):
            start = time.perf_counter()
            batch = epoch.batch(step, rank, ranks)
            rate = learning_rate(settings, (number + (step + 0.5) / len(epoch)) / settings.epochs)
            optimizer.param_groups[0]["lr"] = rate
            torch.manual_seed(draw(settings.seed, state.step, rank))
            if not network.encoder.training:  # As after a check.
                model.train()
            loss = model(batch)
            # These wait for a GPU. Nothing later does, so the next batch is laid out meanwhile.
            if not math.isfinite(value := loss.item()):
                raise InputError("The loss is no longer finite. Set a lower learning_rate.")
            work = [sum(len(b.pairs) for b in batch), sum(len(t) for b in batch for t in b.texts)]
            pairs, tokens = accelerator.reduce(torch.tensor(work, device=loss.device)).tolist()
            accelerator.backward(loss)
            if settings.max_grad_norm:
                accelerator.clip_grad_norm_(parameters, settings.max_grad_norm)
            optimizer.step()
            optimizer.zero_grad()
            state.step, state.epoch = state.step + 1, number + (step + 1) / len(epoch)
            yield {
                "step": state.step,
                "epoch": state.epoch,
                "loss": value,
                "learning_rate": rate,
                "pairs": pairs,
                "tokens": tokens,
                "step_s": time.perf_counter() - start,
            }


def fine_tune(
    accelerator: Accelerator,
    network: Network,
    train: BundleTable,
    held_out: BundleTable,
    reporter: Reporter,
    rungs: Sequence[float] = (),
) -> Metrics:
    """Leave `network` at the check with the best held-out AUC, and return that check.

    `rungs` are shares of the run at which a sweep wants a further check. Those choose nothing.
    """
    settings, state = network.settings, State(network.to(accelerator.device))
    if settings.standardize:
        standardize(network.encoder, sample(train, settings.seed))
    if not settings.epochs:
        return {"step": 0, "epoch": 0} | check(network, held_out)
    reporter.resume(state.read)
    before, saved = state.epoch, time.monotonic()
    for metrics in steps(accelerator, state, train):
        due = int(state.epoch * settings.checks_per_epoch) > int(before * settings.checks_per_epoch)
        if due or any(before < rung * settings.epochs <= state.epoch for rung in rungs):
            with accelerator.autocast():
                metrics |= (scores := check(network, held_out))
            if due and scores["auc"] > state.best.get("auc", -math.inf):
                state.mark_best(scores)
        reporter.log("encoder", state.epoch / settings.epochs, **metrics)
        before = state.epoch
        late = time.monotonic() - saved >= reporter.checkpoint_s or before == settings.epochs
        # The ranks' clocks differ, so all follow the first one's.
        if broadcast_object_list([late])[0]:
            reporter.keep(f"{CHECKPOINT}{state.step}", state.write)
            saved = time.monotonic()
    state.return_to_best()
    return state.best
