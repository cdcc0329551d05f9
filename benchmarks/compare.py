"""Two change models' macro-F1 on PAN problems, and a 95% interval for their difference.

python benchmarks/compare.py output/sweep/model output/untuned/model pan24/hard/validation

The interval is a paired bootstrap over documents.
"""

from pathlib import Path

import click
import numpy as np
from problems import read_problems

import stylejobs
from stylejobs.evaluation.metrics import interval, macro_f1, resampled_f1


@click.command(help=__doc__)
@click.argument("models", nargs=2)
@click.argument("problems", type=click.Path(exists=True, path_type=Path))
def main(models: tuple[str, str], problems: Path) -> None:
    documents, labels = zip(*read_problems(problems), strict=True)
    found = [stylejobs.load(model).detect_many(documents, "benchmark") for model in models]
    changes = [[detection.changes for detection in own] for own in found]
    first, second = (macro_f1(np.concatenate(labels), np.concatenate(own)) for own in changes)
    low, high = interval(np.subtract(*(resampled_f1(labels, own) for own in changes)))
    print(f"{first:.3f} against {second:.3f}: {first - second:+.3f} ({low:+.3f} to {high:+.3f})")


if __name__ == "__main__":
    main()
