"""Whole processes that read a folder of PAN problems, beside sentence-transformers.

python benchmarks/score_speed.py MODEL pan24/hard/validation

The peer has the same weights and its default settings, and only embeds the paragraphs. stylejobs
also counts their habits, judges the boundaries and writes the solutions.
"""

import tempfile
from pathlib import Path

import click
from timed import python

from stylejobs.corpora.pan import read_problem
from stylejobs.model.manifest import read_manifest
from stylejobs.tables import table

PEER = """
import sys
from pathlib import Path
from sentence_transformers import SentenceTransformer

files = sorted(Path(sys.argv[2]).glob("problem-*.txt"))
texts = [line for file in files for line in file.read_bytes().decode().split("\\n") if line]
SentenceTransformer(sys.argv[1]).encode(texts)
"""
TWO_PAGES_WORDS = 1000


@click.command(help=__doc__)
@click.argument("model", type=Path)
@click.argument("problems", type=Path)
def main(model: Path, problems: Path) -> None:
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
    _, peer = python("-c", PEER, model, problems)
    rows = [["sentence-transformers", peer], ["stylejobs", ours], ["stylejobs, two pages", one]]
    print(table(["process", "seconds"], rows), f"{peer / ours:.2f}× the peer", sep="\n")


if __name__ == "__main__":
    main()
