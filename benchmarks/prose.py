"""Write two small corpora of edited prose, to train on beside PAN's Reddit comments.

python benchmarks/prose.py reuters output/prose

They are `news`, from the training authors of Reuters, and `addresses`, from the presidents that the
demo trains on.
"""

import json
import random
from pathlib import Path

import click

from stylejobs.corpora.demo import addresses, unseen
from stylejobs.corpora.text import read_text

ARTICLES, EXCERPTS, EXCERPT_PARAGRAPHS = 7, 3, 12


def write(folder: Path, texts: list[tuple[str, str]]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    records = (json.dumps({"author": author, "text": text}) + "\n" for author, text in texts)
    (folder / "train.jsonl").write_text("".join(records), encoding="utf-8")


@click.command(help=__doc__)
@click.argument("reuters", type=Path)
@click.argument("out", type=Path)
def main(reuters: Path, out: Path) -> None:
    draw = random.Random(0)
    news = [
        (author.name, read_text(file))
        for author in sorted((reuters / "train").iterdir())
        for file in draw.sample(sorted(author.iterdir()), ARTICLES)
    ]
    write(out / "news", news)

    by_president, excerpts = addresses(), []
    for president, speeches in by_president.items():
        runs = [
            "\n".join(speech[start : start + EXCERPT_PARAGRAPHS])
            for speech in speeches
            for start in range(0, len(speech), EXCERPT_PARAGRAPHS)
        ]
        if president not in unseen(by_president):
            chosen = draw.sample(runs, min(len(runs), EXCERPTS))
            excerpts += [(president, " ".join(run.split(" ")[:700])) for run in chosen]
    write(out / "addresses", excerpts)


if __name__ == "__main__":
    main()
