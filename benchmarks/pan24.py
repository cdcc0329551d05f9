"""Train on each PAN 2024 tier, then score its `validation` through PAN's calling convention.

python benchmarks/pan24.py pan24 output/pan24 --recipe quick

Options after the two folders go to `stylejobs train`. A tier that has a model is only scored.
"""

import subprocess
import sys
import time
from pathlib import Path

import click

TIERS = ["easy", "medium", "hard"]


def stylejobs(*arguments: object) -> tuple[str, float]:
    """Standard output, and the minutes that the whole process took."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "stylejobs", *map(str, arguments)]
    done = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True)
    return done.stdout, (time.perf_counter() - start) / 60


@click.command(help=__doc__, context_settings={"ignore_unknown_options": True})
@click.argument("pan24", type=Path)
@click.argument("out", type=Path)
@click.argument("options", nargs=-1)
@click.option("--tier", "tiers", type=click.Choice(TIERS), multiple=True, default=TIERS)
def main(pan24: Path, out: Path, options: tuple[str, ...], tiers: list[str]) -> None:
    for tier in tiers:
        model, solutions = out / tier / "model", out / tier / "solutions"
        problems = pan24 / tier / "validation"
        if not model.exists():
            _, minutes = stylejobs("train", "--data", pan24 / tier, "--out", out / tier, *options)
            print(f"{tier}: trained in {minutes:.1f} min", flush=True)
        files = "-i", problems, "-o", solutions
        _, minutes = stylejobs("detect", "--model", model, *files, "--probabilities")
        scores, _ = stylejobs("evaluate", "--truth", problems, "--predictions", solutions, "--json")
        print(f"{tier}: detected in {minutes:.1f} min\n{scores}", flush=True)


if __name__ == "__main__":
    main()
