"""Whole processes that read a folder of PAN problems, beside sentence-transformers.

python benchmarks/score_speed.py MODEL pan24/hard/validation

The peer has the same weights and its default settings, and only embeds the paragraphs. stylejobs
also counts their habits, judges the boundaries and writes the solutions. The processes take turns,
because a shared machine changes speed from minute to minute.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import click
import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics.pairwise import paired_cosine_distances
from timed import python

from stylejobs.corpora.pan import read_problem
from stylejobs.model.manifest import read_manifest
from stylejobs.tables import table

PEER = Path(__file__).with_name("peer_embed.py")
BACKENDS = ["onnx", "onnx int8", "openvino"]
TWO_PAGES_WORDS = 1000


def two_pages(problems: Path, file: Path) -> Path:
    text = ""
    for problem in sorted(problems.glob("problem-*.txt")):
        if len(text.split()) < TWO_PAGES_WORDS:
            text += "".join(f"{paragraph}\n" for paragraph in read_problem(problem))
    file.write_text(text, encoding="utf-8")
    return file


@click.command(help=__doc__)
@click.argument("model", type=Path)
@click.argument("problems", type=Path)
@click.option(
    "--backends", "other", metavar="PYTHON", help="One with the peer's ONNX and OpenVINO."
)
@click.option("--teacher", help="Also time the peer on this encoder, which MODEL was cut from.")
@click.option("--rounds", default=3, show_default=True)
def main(model: Path, problems: Path, other: str | None, teacher: str | None, rounds: int) -> None:
    print("The int8 graph:", read_manifest(model).int8)
    detect = partial(python, "-m", "stylejobs", "detect", "--model", model)
    with tempfile.TemporaryDirectory() as folder:
        scratch, essay = Path(folder), two_pages(problems, Path(folder, "essay.txt"))
        peers = {"peer": (model, "torch", sys.executable)}
        if other:
            python(PEER, "export", model, exported := scratch / "exported", executable=other)
            peers |= {f"peer, {name}": (exported, name, other) for name in BACKENDS}
        if teacher:
            peers["peer on the teacher"] = teacher, "torch", sys.executable
        seconds: dict[str, list[float]] = {name: [] for name in ["stylejobs", *peers]}
        cold = []
        for _ in range(rounds):
            cold += [detect(essay)[1] for _ in range(3)]
            seconds["stylejobs"].append(detect("-i", problems, "-o", scratch)[1])
            for name, (source, backend, program) in peers.items():
                arguments = source, backend, problems, scratch / f"{name}.npy"
                seconds[name].append(python(PEER, "embed", *arguments, executable=program)[1])
        for name in BACKENDS if other else []:
            both = (np.load(scratch / f"{own}.npy") for own in ("peer", f"peer, {name}"))
            print(f"{name}: mean cosine {1 - paired_cosine_distances(*both).mean():.4f}")
    ours = np.array(seconds["stylejobs"])
    rows = [[name, spread(own), spread(own / ours)] for name, own in seconds.items()]
    print(table(["process", "seconds", "times ours"], rows))
    print(f"One document of two pages: {spread(cold)} s")


def spread(values: ArrayLike) -> str:
    return "{:.1f} ({:.1f} to {:.1f})".format(*np.quantile(values, [0.5, 0, 1]))


if __name__ == "__main__":
    main()
