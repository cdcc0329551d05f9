"""Train one model on all tiers of a PAN year, and score each `validation` by PAN's convention.

python benchmarks/pan.py pan24 output/pan24 --recipe quick

Options after the two folders go to `stylejobs train`. Whatever OUT already holds is not made again.
"""

import json
from collections import Counter
from itertools import pairwise
from pathlib import Path

import click
from problems import read_problems
from timed import stylejobs

from stylejobs.corpora.pan import read_solution
from stylejobs.evaluation.metrics import macro_f1
from stylejobs.pairs.splits import BOILERPLATE_DOCUMENTS, fingerprints

TIERS = ["easy", "medium", "hard"]


def without_boilerplate(tier: Path, solutions: Path, boilerplate: set[int]) -> tuple[int, float]:
    """The number and macro-F1 of the boundaries that touch none."""
    files = sorted(solutions.glob("solution-problem-*.json"))
    kept = []
    for (paragraphs, changes), file in zip(read_problems(tier / "validation"), files, strict=True):
        own = [boilerplate.isdisjoint(fingerprints(pair)) for pair in pairwise(paragraphs)]
        rows = zip(own, changes, read_solution(file).changes, strict=True)
        kept += [labels for keep, *labels in rows if keep]
    return len(kept), macro_f1(*zip(*kept, strict=True))


@click.command(help=__doc__, context_settings={"ignore_unknown_options": True})
@click.argument("year", type=Path)
@click.argument("out", type=Path)
@click.argument("options", nargs=-1)
def main(year: Path, out: Path, options: tuple[str, ...]) -> None:
    if not (model := out / "model").exists():
        _, minutes = stylejobs("train", "--data", year, "--out", out, *options)
        print(f"Trained in {minutes:.1f} min", flush=True)
    documents = (own for tier in TIERS for own, _ in read_problems(year / tier / "train"))
    counts = Counter(number for own in documents for number in fingerprints(own))
    boilerplate = {number for number, count in counts.items() if count >= BOILERPLATE_DOCUMENTS}
    for tier in TIERS:
        problems, solutions = year / tier / "validation", out / "solutions" / tier
        if not solutions.exists():
            files = "-i", problems, "-o", solutions
            _, minutes = stylejobs("detect", "--model", model, *files, "--probabilities")
            print(f"{tier}: detected in {minutes:.1f} min")
        scores, _ = stylejobs("evaluate", "--truth", problems, "--predictions", solutions, "--json")
        plain = {"without_boilerplate": without_boilerplate(year / tier, solutions, boilerplate)}
        print(json.dumps({"tier": tier} | json.loads(scores) | plain), flush=True)


if __name__ == "__main__":
    main()
