"""Pairs per second in training, beside sentence-transformers' `CoSENTLoss`.

python benchmarks/train_speed.py pan24/hard/train

Both sides take one epoch over the same pairs, with the same encoder, trainable parameters,
dropout, token limit, precision and optimizer. Both read each paragraph alone and minimize CoSENT
only. The clock covers tokenizing and every step, but not loading the weights.
"""

import random
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import click
import torch
from accelerate import Accelerator
from peer import train_peer
from problems import Labelled, bundled, read_problems
from transformers import AutoConfig

from stylejobs.pairs.liu import liu_pairs
from stylejobs.training.loop import make_accelerator, steps
from stylejobs.training.network import Network
from stylejobs.training.settings import Settings
from stylejobs.training.state import State

ALIKE = Settings(
    layers=None,
    context="apart",
    epochs=1,
    batch_tokens=2048,
    cosent_scale=20.0,
    cosent_weight=1.0,
    boundary_weight=0.0,
    single_author_share=0.0,
    rare_label_share=0.0,
    stylometry=False,
)
"""With these, both sides do the same work."""


@dataclass(frozen=True)
class Timing:
    seconds: float
    pairs: int
    tokens: int
    """Those that went through the encoder, without padding or special tokens."""
    parameters: int


def time_ours(documents: list[Labelled], settings: Settings, accelerator: Accelerator) -> Timing:
    network = Network(settings).to(accelerator.device)
    start = time.perf_counter()
    whole = replace(settings, batch_pairs=2)  # Cuts no document, and so loses no pair.
    done = list(steps(accelerator, State(network), bundled(documents, network, whole)))
    network.trainable()[0].sum().item()  # Waits for a GPU.
    return Timing(
        time.perf_counter() - start,
        sum(step["pairs"] for step in done),
        sum(step["tokens"] for step in done),
        sum(parameter.numel() for parameter in network.trainable()),
    )


def time_peer(
    documents: list[Labelled], settings: Settings, accelerator: Accelerator, batch: int
) -> Timing:
    rows = [(texts[i], texts[j], same) for texts, own in documents for i, j, same in liu_pairs(own)]
    model, seconds = train_peer(rows, settings, accelerator, batch)
    texts = [text for row in rows for text in row[:2]]
    encoded = model.tokenizer(texts, truncation=True, max_length=settings.max_tokens).input_ids
    return Timing(
        seconds,
        len(rows),
        sum(len(ids) - 2 for ids in encoded),
        sum(parameter.numel() for parameter in model.parameters() if parameter.requires_grad),
    )


def seconds(work: Callable[[list], object], items: list) -> float:
    """`work` must end with its result on the CPU, which waits for a GPU."""
    work(items[: len(items) // 10 + 1])
    start = time.perf_counter()
    work(items)
    return time.perf_counter() - start


def multiply_rate(device: torch.device, dtype: torch.dtype) -> float:
    """In FLOP/s, on large square matrices."""
    size = 1536 if device.type == "cpu" else 8192
    matrix = torch.randn(size, size, device=device, dtype=dtype)
    return (
        20
        * 2
        * size**3
        / seconds(lambda runs: [(matrix @ matrix)[0, 0].item() for _ in runs], [0] * 20)
    )


def forward_flops(encoder: str) -> int:
    """For one token, in the layers' matrices. Training takes three times as many."""
    config = AutoConfig.from_pretrained(encoder)
    layer = config.hidden_size * (4 * config.hidden_size + 2 * config.intermediate_size)
    return 2 * config.num_hidden_layers * layer


@click.command(help=__doc__)
@click.argument("problems", type=click.Path(exists=True, path_type=Path))
@click.option("--documents", "count", default=24, show_default=True)
@click.option("--encoder", default="FacebookAI/roberta-base", help="Of the BERT or RoBERTa family.")
@click.option("--peer-batch", "batches", multiple=True, default=[8, 24], show_default=True)
def main(problems: Path, count: int, encoder: str, batches: list[int]) -> None:
    documents = random.Random(0).sample(read_problems(problems), count)
    settings = replace(ALIKE, encoder=encoder)
    accelerator = make_accelerator(settings, gpu=torch.cuda.is_available())
    print(
        f"{encoder} on {accelerator.device} ({torch.backends.cpu.get_cpu_capability()}, "
        f"{torch.get_num_threads()} threads), mixed precision: {accelerator.mixed_precision}"
    )
    ours = time_ours(documents, settings, accelerator)
    peers = {batch: time_peer(documents, settings, accelerator, batch) for batch in batches}
    print(f"{ours.pairs} pairs, {ours.parameters:,} trainable parameters")
    named = {f"sentence-transformers, batch {batch}": peer for batch, peer in peers.items()}
    for name, timing in ({"stylejobs": ours} | named).items():
        if (timing.pairs, timing.parameters) != (ours.pairs, ours.parameters):
            raise click.ClickException(f"{name} did other work: {timing}")
        print(
            f"{name:32} {timing.seconds:7.1f} s {timing.pairs / timing.seconds:8.2f} pairs/s "
            f"{timing.tokens / timing.seconds:8.0f} real tokens/s"
        )
    dtype = torch.bfloat16 if accelerator.mixed_precision == "bf16" else torch.float32
    peak = multiply_rate(accelerator.device, dtype)
    share = 3 * forward_flops(encoder) * ours.tokens / ours.seconds / peak
    print(f"Real tokens take {share:.0%} of the {peak / 1e9:,.0f} GFLOP/s of large matrices")
    print(f"{min(peer.seconds for peer in peers.values()) / ours.seconds:.1f}× the peer's best")


if __name__ == "__main__":
    main()
