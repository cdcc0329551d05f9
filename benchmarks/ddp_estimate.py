"""An ESTIMATE of how training scales to many GPUs, from one worker's measured steps.

python benchmarks/ddp_estimate.py pan24/hard/train --speedup 300

It times real steps of `default` on this machine, and divides their time by --speedup, which is an
assumption unless this machine has the GPU. Each step then adds a ring all-reduce of the float32
gradient, 2 (n - 1) / n times its size, with none of it hidden behind the backward pass.
"""

from itertools import islice
from pathlib import Path

import click
import torch
from problems import bundled, read_problems

from stylejobs.tables import table
from stylejobs.training.loop import make_accelerator, steps
from stylejobs.training.network import Network
from stylejobs.training.settings import Settings
from stylejobs.training.state import State

_STEPS = 5


@click.command(help=__doc__)
@click.argument("problems", type=click.Path(exists=True, path_type=Path))
@click.option("--speedup", default=1.0, help="How many times faster one GPU is than this machine.")
def main(problems: Path, speedup: float) -> None:
    network = Network(settings := Settings(layers=None, batch_tokens=2048))
    bundles = bundled(read_problems(problems)[:100], network, network.settings)
    accelerator = make_accelerator(settings, gpu=torch.cuda.is_available())
    done = list(islice(steps(accelerator, State(network), bundles), 1, _STEPS + 1))
    rate = sum(step["tokens"] for step in done) / sum(step["step_s"] for step in done)
    size = sum(parameter.nbytes for parameter in network.trainable())
    print(f"Measured: {rate:,.0f} tokens/s, and a gradient of {size / 1e6:,.0f} MB.")

    estimates = []
    for gbit_s in (10, 100):
        for tokens in (2048, 16384):
            compute_s = tokens / (rate * speedup)
            exchange_s = {n: 2 * (n - 1) / n * size * 8 / (gbit_s * 1e9) for n in (8, 64)}
            gains = [f"{n * compute_s / (compute_s + s):.1f}×" for n, s in exchange_s.items()]
            estimates.append([gbit_s, tokens, *gains])
    print(f"Estimated, at {rate * speedup:,.0f} tokens/s a GPU:")
    print(table(["Gbit/s", "tokens a GPU and step", "8 GPUs", "64 GPUs"], estimates))


if __name__ == "__main__":
    main()
