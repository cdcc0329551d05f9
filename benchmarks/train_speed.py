"""Pairs per second in training, beside sentence-transformers' `CoSENTLoss`.

python benchmarks/train_speed.py pan24/hard/train

Both sides take one epoch over the same pairs, with the same encoder, trainable parameters,
dropout, token limit, precision and optimizer. Both read each paragraph alone and minimize CoSENT
only. The clock covers tokenizing and every step, but not loading the weights.
"""

import random
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path

import click
import torch
from accelerate import Accelerator
from datasets import Dataset
from problems import Labelled, bundled, read_problems
from sentence_transformers import (
    SentenceTransformer,
    SentenceTransformerTrainer,
    SentenceTransformerTrainingArguments,
)
from sentence_transformers.sentence_transformer.losses import CoSENTLoss
from transformers import PrinterCallback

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
    model = SentenceTransformer(
        settings.encoder,
        device=str(accelerator.device),
        config_kwargs={"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0},
    )
    model.max_seq_length = settings.max_tokens
    transformer = model[0].auto_model
    transformer.get_input_embeddings().requires_grad_(False)
    transformer.pooler = None
    rows = [
        {"first": paragraphs[i], "second": paragraphs[j], "score": float(same_author)}
        for paragraphs, changes in documents
        for i, j, same_author in liu_pairs(changes)
    ]
    with tempfile.TemporaryDirectory() as folder:
        arguments = SentenceTransformerTrainingArguments(
            output_dir=folder,
            num_train_epochs=1,
            per_device_train_batch_size=batch,
            learning_rate=settings.learning_rate,
            optim="adamw_torch_fused",
            bf16=accelerator.mixed_precision == "bf16",
            use_cpu=accelerator.device.type == "cpu",
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
        )
        trainer = SentenceTransformerTrainer(
            model, arguments, Dataset.from_list(rows), loss=CoSENTLoss(model)
        )
        trainer.remove_callback(PrinterCallback)
        start = time.perf_counter()
        trainer.train()
        seconds = time.perf_counter() - start
    texts = [row[side] for row in rows for side in ("first", "second")]
    encoded = model.tokenizer(texts, truncation=True, max_length=settings.max_tokens).input_ids
    return Timing(
        seconds,
        len(rows),
        sum(len(ids) - 2 for ids in encoded),
        sum(parameter.numel() for parameter in model.parameters() if parameter.requires_grad),
    )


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
    print(f"{min(peer.seconds for peer in peers.values()) / ours.seconds:.1f}× the peer's best")


if __name__ == "__main__":
    main()
