"""Whole processes that read a folder of PAN problems, beside sentence-transformers.

python benchmarks/score_speed.py MODEL pan24/hard/validation

The peer has the same weights and its default settings, and only embeds the paragraphs. stylejobs
also counts their habits, judges the boundaries and writes the solutions. The processes take turns
of a second, and the quicker ones run again until the slowest has had its rounds.
"""

import sys
import tempfile
from pathlib import Path

import click
import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics.pairwise import paired_cosine_distances
from timed import python
from turns import Runs, in_turns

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
@click.option("--rounds", default=1, show_default=True)
def main(model: Path, problems: Path, other: str | None, teacher: str | None, rounds: int) -> None:
    print("The int8 graph:", read_manifest(model).int8)
    detect = ("-m", "stylejobs", "detect", "--model", model)
    with tempfile.TemporaryDirectory() as folder:
        scratch, essay = Path(folder), two_pages(problems, Path(folder, "essay.txt"))
        peers = {"peer": (model, "torch", sys.executable)}
        if other:
            python(PEER, "export", model, exported := scratch / "exported", executable=other)
            peers |= {f"peer, {name}": (exported, name, other) for name in BACKENDS}
        if teacher:
            peers["peer on the teacher"] = teacher, "torch", sys.executable
        runs = {"stylejobs": Runs(sys.executable, *detect, "-i", problems, "-o", scratch)}
        for name, (source, backend, program) in peers.items():
            arguments = source, backend, problems, scratch / f"{name}.npy"
            runs[name] = Runs(program, PEER, "embed", *arguments)
        cold = [python(*detect, essay)[1] for _ in range(5)]
        means = in_turns(list(runs.values()), 1, rounds, repeat=True)
        cold += [python(*detect, essay)[1] for _ in range(5)]
        for name in BACKENDS if other else []:
            both = (np.load(scratch / f"{own}.npy") for own in ("peer", f"peer, {name}"))
            print(f"{name}: mean cosine {1 - paired_cosine_distances(*both).mean():.4f}")
    rows = [
        [name, len(own.seconds), f"{mean:.1f}", f"{mean / means[0]:.2f}"]
        for (name, own), mean in zip(runs.items(), means, strict=True)
    ]
    print(table(["process", "runs", "seconds a run", "times ours"], rows))
    print(f"One document of two pages: {spread(cold)} s")


def spread(values: ArrayLike) -> str:
    return f"{np.mean(values):.1f} ({np.min(values):.1f} to {np.max(values):.1f})"


if __name__ == "__main__":
    main()
