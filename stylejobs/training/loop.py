"""The fine-tuning loop."""

import math
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import torch
from accelerate import Accelerator

from stylejobs.errors import InputError
from stylejobs.model.pretrained import save_encoder
from stylejobs.pairs.shard import Shard
from stylejobs.training.batching import Epoch
from stylejobs.training.frozen import spearman
from stylejobs.training.network import Network
from stylejobs.training.settings import Settings

Metrics = dict[str, Any]


class Reporter(Protocol):
    """Where a run's news goes. Every rank makes every `checkpoint` call."""

    def log(self, stage: str, done: float, **metrics: float) -> None:
        """Say what share of a stage is done."""

    def checkpoint(self, name: str, metrics: Metrics, write: Callable[[Path], None]) -> None:
        """Keep what `write` puts in a folder, in place of the checkpoint before."""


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


def steps(accelerator: Accelerator, network: Network, train: Shard) -> Iterator[Metrics]:
    """Train, and yield after each step. `epoch` counts the passes done, with a fraction."""
    settings = network.settings
    optimizer = torch.optim.AdamW(
        network.trainable(), weight_decay=settings.weight_decay, fused=True
    )
    model, optimizer = accelerator.prepare(network, optimizer)
    rank, ranks = accelerator.process_index, accelerator.num_processes
    torch.manual_seed(settings.seed + rank)
    for number in range(settings.epochs):
        epoch = Epoch(train, settings, number, rank, ranks)
        for step, batch in enumerate(epoch):
            start = time.perf_counter()
            rate = learning_rate(settings, (number + (step + 0.5) / len(epoch)) / settings.epochs)
            optimizer.param_groups[0]["lr"] = rate
            model.train()
            loss = model(batch)
            if not loss.isfinite():
                raise InputError("The loss is no longer finite. Set a lower learning_rate.")
            accelerator.backward(loss)
            if settings.max_grad_norm:
                accelerator.clip_grad_norm_(network.trainable(), settings.max_grad_norm)
            optimizer.step()
            optimizer.zero_grad()
            work = [sum(len(b.pairs) for b in batch), sum(len(t) for b in batch for t in b.texts)]
            pairs, tokens = accelerator.reduce(torch.tensor(work, device=loss.device)).tolist()
            yield {
                "epoch": number + (step + 1) / len(epoch),
                "loss": loss.item(),
                "learning_rate": rate,
                "pairs": pairs,
                "tokens": tokens,
                "step_s": time.perf_counter() - start,
            }


def fine_tune(
    accelerator: Accelerator, network: Network, train: Shard, held_out: Shard, reporter: Reporter
) -> Metrics:
    """Leave `network` at the check with the best held-out Spearman, and return that check."""
    settings = network.settings
    best: Metrics = {"spearman": -math.inf}
    weights: list[torch.Tensor] = []
    checks, all_pairs = 0, settings.task == "verify"
    for step, metrics in enumerate(steps(accelerator, network, train), 1):
        if (due := int(metrics["epoch"] * settings.checks_per_epoch)) > checks:
            checks = due
            with accelerator.autocast():
                metrics["spearman"] = spearman(network.encoder, held_out, all_pairs=all_pairs)
            if metrics["spearman"] > best["spearman"]:
                best = {"step": step, "epoch": metrics["epoch"], "spearman": metrics["spearman"]}
                weights = [p.detach().to("cpu", copy=True) for p in network.trainable()]
                write = partial(save_encoder, network.encoder)
                reporter.checkpoint(f"checkpoint-{step}", best, write)
        reporter.log("encoder", metrics["epoch"] / settings.epochs, step=step, **metrics)
    if not weights:
        raise InputError("The embeddings are no longer finite. Set a lower learning_rate.")
    for parameter, saved in zip(network.trainable(), weights, strict=True):
        parameter.data.copy_(saved)
    return best
