"""Run by test_distributed.py as each of two gloo ranks: python two_ranks.py ENCODER FOLDER."""

import random
import sys

import samples
import torch

from stylejobs.pairs.bundles import Bundle
from stylejobs.pairs.liu import liu_pairs
from stylejobs.training.frozen import spearman
from stylejobs.training.loop import make_accelerator, steps
from stylejobs.training.network import Network
from stylejobs.training.settings import Settings


def bundle(changes, seed=0):
    draw = random.Random(seed)
    texts = [draw.choices(range(3, 400), k=draw.randint(3, 20)) for _ in range(len(changes) + 1)]
    return Bundle(texts, liu_pairs(changes))


BATCHES = {
    "unequal": [[bundle([0, 1, 0], 1), bundle([1, 1], 2)], [bundle([0, 0, 1], 3)]],
    "one label on each rank": [[bundle([0, 0], 4)], [bundle([1], 5)]],
    "one label in all": [[bundle([1], 6)], [bundle([1, 1], 7)]],
    "an empty rank": [[], [bundle([0, 1], 8)]],
}


def settings_for(encoder, **changes):
    return Settings(**samples.TINY | {"encoder": str(encoder)} | changes)


def gradient(model, batch):
    model.zero_grad()
    loss = model(batch)
    loss.backward()
    return loss.detach(), [p.grad.clone() for p in model.parameters() if p.requires_grad]


def main(encoder, folder):
    accelerator = make_accelerator(settings_for(encoder), gpu=False)
    rank = accelerator.process_index
    model = accelerator.prepare(Network(settings_for(encoder)))
    results = {name: gradient(model, batches[rank]) for name, batches in BATCHES.items()}

    by_pair = {"batch_pairs": 24, "context": "apart", "boundary_weight": 0}
    for name, sizes, changes in [
        ("7 and 94", (7, 94), {}),
        ("0 and 9", (0, 9), {}),
        ("pairs", (7, 94), by_pair),
    ]:
        network = Network(settings_for(encoder, epochs=2, **changes))
        shard = samples.shard_of([bundle([0, 1], 100 * rank + n) for n in range(sizes[rank])])
        metrics = list(steps(accelerator, network, shard))
        results[name] = (
            metrics,
            network.state_dict(),
            spearman(network.encoder, shard, all_pairs=False),
        )
    torch.save(results, f"{folder}/{rank}.pt")


if __name__ == "__main__":
    main(*sys.argv[1:])
