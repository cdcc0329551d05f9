"""How time and memory grow with the input.

python benchmarks/scaling.py batch MODEL pan24/hard/validation
python benchmarks/scaling.py book MODEL pan14/novels
python benchmarks/scaling.py pairs pan14/novels
python benchmarks/scaling.py problems pan24
"""

import json
import random
import tempfile
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path

import click
from timed import Cost, cost

from stylejobs.corpora.pan import read_problem
from stylejobs.corpora.text import paragraphs, read_text
from stylejobs.tables import table

FOLDER = click.Path(exists=True, path_type=Path)
_COSTS = "seconds", "peak MB", "the driver's heap MB"


def measured(*arguments: object, until: Callable[[], bool] = bool) -> Cost:
    return cost("-m", "stylejobs", *arguments, until=until)


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.argument("model")
@click.argument("folder", type=FOLDER)
@click.option("--documents", default=250, help="In the smaller job.")
def batch(model: str, folder: Path, documents: int) -> None:
    """`stylejobs score` from JSON Lines to Parquet, on PAN problems over and over."""
    problems = [read_problem(file) for file in sorted(folder.glob("problem-*.txt"))]
    rows = []
    for count in (documents, 10 * documents):
        with tempfile.TemporaryDirectory() as name:
            source = Path(name) / "documents.jsonl"
            with source.open("w") as stream:
                for problem in islice(cycle(problems), count):
                    print(json.dumps({"paragraphs": problem}), file=stream)
            rows.append([count, *measured("score", "--model", model, "-i", source, "-o", name)])
    print(table(["documents", *_COSTS], rows))


@main.command()
@click.argument("model")
@click.argument("folder", type=FOLDER)
def book(model: str, folder: Path) -> None:
    """`stylejobs detect --html` on the folder's texts, joined into one document."""
    texts = dict.fromkeys(map(read_text, sorted(folder.glob("*/*.txt"))))
    rows = []
    for words in (200, 20_000, 200_000):
        with tempfile.TemporaryDirectory() as name:
            file, count = Path(name) / "book.txt", 0
            with file.open("w", encoding="utf-8") as stream:
                for paragraph in cycle(p for text in texts for p in paragraphs(text)):
                    print(paragraph, file=stream)
                    if (count := count + len(paragraph.split())) >= words:
                        break
            report = file.with_suffix(".html")
            rows.append([count, *measured("detect", "--model", model, file, "--html", report)])
    print(table(["words", *_COSTS], rows))


@main.command()
@click.argument("folder", type=FOLDER)
@click.option("--gigabytes", type=float, multiple=True, default=[1, 10])
@click.option("--texts", default=5000, help="Distinct ones, of 20 kB. One author has half of them.")
def pairs(folder: Path, gigabytes: list[float], texts: int) -> None:
    """`stylejobs train --task verify` on a large pairs.jsonl, until its bundles are ready."""
    source = "\n".join(dict.fromkeys(map(read_text, sorted(folder.glob("*/*.txt")))))
    draw, rows = random.Random(0), []
    starts = draw.sample(range(len(source) - 20_000), texts)
    written = [
        (max(0, 2 * n - texts) // 20, json.dumps(source[s : s + 20_000]))
        for n, s in enumerate(starts)
    ]
    for size in gigabytes:
        with tempfile.TemporaryDirectory() as name:
            data, out = Path(name) / "data", Path(name) / "out"
            data.mkdir()
            with (
                (data / "pairs.jsonl").open("w") as cases,
                (data / "truth.jsonl").open("w") as truth,
            ):
                for n in range(int(size * 1e9 / 40_000)):
                    (a, first), (b, second) = draw.sample(written, 2)
                    print(f'{{"id": {n}, "pair": [{first}, {second}]}}', file=cases)
                    print(json.dumps({"id": n, "same": a == b, "authors": [a, b]}), file=truth)
            options = "--task=verify", "--data", data, "--out", out
            rows.append([size, *measured("train", *options, until=out.exists)])
    print(table(["GB", *_COSTS], rows))


@main.command()
@click.argument("folder", type=FOLDER)
@click.option("--copies", "counts", type=int, multiple=True, default=[1, 10, 100])
def problems(folder: Path, counts: list[int]) -> None:
    """`stylejobs train` on many links to a folder of PAN corpora, until its bundles are ready."""
    rows = []
    for copies in counts:
        with tempfile.TemporaryDirectory() as name:
            data, out = Path(name) / "data", Path(name) / "out"
            data.mkdir()
            for number in range(copies):
                (data / f"copy-{number}").symlink_to(folder.resolve())
            rows.append(
                [copies, *measured("train", "--data", data, "--out", out, until=out.exists)]
            )
        print(table(["copies", *_COSTS], rows), flush=True)


if __name__ == "__main__":
    main()
