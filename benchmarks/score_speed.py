"""Whole processes that read a folder of PAN problems, beside sentence-transformers.

python benchmarks/score_speed.py MODEL pan24/hard/validation

The peer has the same weights and its default settings, and only embeds the paragraphs. stylejobs
also counts their habits, judges the boundaries and writes the solutions.
"""

import tempfile
from pathlib import Path

import click
import numpy as np
from sklearn.metrics.pairwise import paired_cosine_distances
from timed import python

from stylejobs.corpora.pan import read_problem
from stylejobs.model.manifest import read_manifest
from stylejobs.tables import table

PEER = Path(__file__).with_name("peer_embed.py")
TWO_PAGES_WORDS = 1000


def peer_rows(model: Path, problems: Path, scratch: Path, other: str | None) -> list[list]:
    """Each back end's seconds, and the mean cosine of its embeddings with the default's."""
    _, seconds = python(PEER, "embed", model, "torch", problems, exact := scratch / "exact.npy")
    rows = [["sentence-transformers", seconds, ""]]
    if other:
        python(PEER, "export", model, exported := scratch / "exported", executable=other)
        for backend in ("onnx", "onnx int8", "openvino"):
            arguments = exported, backend, problems, (own := scratch / "own.npy")
            _, seconds = python(PEER, "embed", *arguments, executable=other)
            cosine = 1 - paired_cosine_distances(np.load(exact), np.load(own)).mean()
            rows.append([f"sentence-transformers, {backend}", seconds, float(cosine)])
    return rows


@click.command(help=__doc__)
@click.argument("model", type=Path)
@click.argument("problems", type=Path)
@click.option(
    "--backends", "other", metavar="PYTHON", help="One with the peer's ONNX and OpenVINO."
)
@click.option("--teacher", help="Also time the peer on this encoder, which MODEL was cut from.")
def main(model: Path, problems: Path, other: str | None, teacher: str | None) -> None:
    print("The int8 graph:", read_manifest(model).int8)
    detect = "-m", "stylejobs", "detect", "--model", model
    with tempfile.TemporaryDirectory() as scratch:
        text, essay = "", Path(scratch) / "essay.txt"
        for file in sorted(problems.glob("problem-*.txt")):
            if len(text.split()) < TWO_PAGES_WORDS:
                text += "".join(f"{paragraph}\n" for paragraph in read_problem(file))
        essay.write_text(text, encoding="utf-8")
        one = sorted(python(*detect, essay)[1] for _ in range(3))[1]
        _, ours = python(*detect, "-i", problems, "-o", scratch)
        rows = peer_rows(model, problems, Path(scratch), other)
        if teacher:
            _, seconds = python(PEER, "embed", teacher, "torch", problems, f"{scratch}/teacher.npy")
            rows.append(["sentence-transformers, the teacher", seconds, ""])
    rows = [[*row, row[1] / ours] for row in [["stylejobs", ours, ""], *rows]]
    print(table(["process", "seconds", "cosine", "times ours"], rows))
    print(f"One document of two pages: {one:.2f} s")


if __name__ == "__main__":
    main()
