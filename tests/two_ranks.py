"""Run by test_distributed.py as each of two gloo ranks: python two_ranks.py ENCODER FOLDER."""

import random
import sys

import samples
import torch

from stylejobs.pairs.bundles import Bundle
from stylejobs.pairs.liu import liu_pairs
from stylejobs.training.frozen import check
from stylejobs.training.loop import make_accelerator, steps
from stylejobs.training.network import Network
from stylejobs.training.settings import Settings
from stylejobs.training.state import State

CORPORA = ["even", "odd"]


def bundle(changes, seed=0):
    draw = random.Random(seed)
    texts = [draw.choices(range(3, 400), k=draw.randint(3, 20)) for _ in range(len(changes) + 1)]
    return Bundle(texts, liu_pairs(changes), CORPORA[seed % 2])


BATCHES = {
    "unequal": [[bundle([0, 1, 0], 1), bundle([1, 1], 2)], [bundle([0, 0, 1], 3)]],
    "one label on each rank": [[bundle([0, 0], 4)], [bundle([1], 5)]],
    "one label in all": [[bundle([1], 6)], [bundle([1, 1], 7)]],
    "an empty rank": [[], [bundle([0, 1], 8)]],
}
RUNS = {
    "101 documents": (101, {}),
    "fewer documents than ranks": (1, {}),
    "pairs": (101, {"batch_pairs": 24, "context": "apart", "boundary_weight": 0}),
}


def settings_for(encoder, **changes):
    return Settings(**samples.TINY | {"encoder": str(encoder)} | changes)


def gradient(model, batch):
    model.zero_grad()
    loss = model(batch)
    loss.backward()
    return loss.detach(), [p.grad.clone() for p in model.parameters() if p.requires_grad]


def run(accelerator, encoder, name):
    count, changes = RUNS[name]
    network = Network(settings_for(encoder, epochs=2, **changes))
    table = samples.table_of([bundle([0, 1], n) for n in range(count)])
    metrics = list(steps(accelerator, State(network), table))
    return metrics, network.state_dict(), check(network, table)


def main(encoder, folder):
    accelerator = make_accelerator(settings_for(encoder), gpu=False)
    rank = accelerator.process_index
    model = accelerator.prepare(Network(settings_for(encoder), CORPORA))
    results = {name: gradient(model, batches[rank]) for name, batches in BATCHES.items()}

    results |= {name: run(accelerator, encoder, name) for name in RUNS}
    torch.save(results, f"{folder}/{rank}.pt")


if __name__ == "__main__":
    main(*sys.argv[1:])
