"""Seconds to the held-out AUC that sentence-transformers has after one epoch.

python benchmarks/time_to_quality.py change pan24/hard
python benchmarks/time_to_quality.py verify reuters

Both sides have the same encoder, trainable layers, token limit, CoSENT scale and training texts,
and the same rate unless another suits the peer better. The peer takes one epoch over their pairs.
stylejobs runs `quick` without its stylometer, afresh on ever more of the texts and then for more
epochs. The clocks cover tokenizing and steps.
"""

import math
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import click
import pyarrow as pa
import torch
from accelerate import Accelerator
from bare import parts, split_corpus
from peer import train_peer

from stylejobs.corpora.sources import Task
from stylejobs.model.pretrained import save_encoder
from stylejobs.pairs import stages, text_stages
from stylejobs.training.frozen import check
from stylejobs.training.loop import make_accelerator, steps
from stylejobs.training.network import Network
from stylejobs.training.recipes import resolve
from stylejobs.training.settings import Settings
from stylejobs.training.standardize import sample, standardize
from stylejobs.training.state import State

EPOCHS = [1 / 8, 1 / 4, 1 / 2, 1, 2, 4]
AS_THE_PEER = {"context": "apart", "boundary_weight": 0.0, "single_author_share": 0.0}


def bundled(corpus: pa.Table, network: Network) -> pa.Table:
    bundle = (text_stages if network.settings.task == "verify" else stages).bundle
    return pa.concat_tables(bundle(corpus, network.encoder.layout, network.settings))


def peer(corpus: pa.Table, settings: Settings, accelerator: Accelerator, batch: int) -> float:
    """Return the AUC of its cosines."""
    network = Network(replace(settings, **AS_THE_PEER)).to(accelerator.device)
    train, held_out = parts(bundled(corpus, network))
    print(f"Untuned: AUC {check(network, held_out)['auc']:.3f}", flush=True)
    pairs = []
    for bundle in train:
        texts = network.encoder.layout.decode(bundle.texts)
        pairs += [(texts[i], texts[j], same_author) for i, j, same_author in bundle.pairs]
    with tempfile.TemporaryDirectory() as folder:
        save_encoder(network.encoder, Path(folder))
        model, seconds = train_peer(pairs, replace(settings, encoder=folder), accelerator, batch)
    network.encoder.transformer.pooler = None
    network.encoder.transformer.load_state_dict(model[0].auto_model.state_dict())
    auc = check(network, held_out)["auc"]
    print(f"The peer, {len(pairs):,} pairs: AUC {auc:.3f} in {seconds:.0f} s", flush=True)
    return auc


def ours(corpus: pa.Table, settings: Settings, accelerator: Accelerator, epochs: float) -> float:
    network = Network(replace(settings, epochs=math.ceil(epochs))).to(accelerator.device)
    start = time.perf_counter()
    train, held_out = parts(bundled(corpus, network), min(epochs, 1))
    if settings.standardize:
        standardize(network.encoder, sample(train, settings.seed))
    list(steps(accelerator, State(network), train))
    network.trainable()[0].sum().item()  # Waits for a GPU.
    seconds, auc = time.perf_counter() - start, check(network, held_out)["auc"]
    print(f"stylejobs, {epochs} epochs: AUC {auc:.3f} in {seconds:.0f} s", flush=True)
    return auc


@click.command(help=__doc__)
@click.argument("task", type=click.Choice(["change", "verify"]))
@click.argument("path")
@click.option("--set", "assignments", multiple=True, metavar="KEY=VALUE")
@click.option("--peer-batch", "batch", default=16, show_default=True)
@click.option("--peer-rate", "rate", type=float)
def main(
    task: Task, path: str, assignments: tuple[str, ...], batch: int, rate: float | None
) -> None:
    settings = resolve("quick", assignments=["stylometry=false", *assignments], task=task)
    corpus = split_corpus([path], settings)
    accelerator = make_accelerator(settings, gpu=torch.cuda.is_available())
    its_own = replace(settings, learning_rate=rate or settings.learning_rate)
    goal = peer(corpus, its_own, accelerator, batch)
    for epochs in EPOCHS:
        if ours(corpus, settings, accelerator, epochs) >= goal:
            break


if __name__ == "__main__":
    main()
