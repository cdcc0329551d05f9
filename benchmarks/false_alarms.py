"""Count what the default settings flag in prose by one author, and find in prose by several.

python benchmarks/false_alarms.py MODEL DATA

DATA holds `reuters`, `pan14` and `pan24`. Texts are cut after sentences into paragraphs of 40 to
150 words. None is by an author that benchmarks/prose.py or the demo trains on.
"""

import json
import random
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import pairwise, permutations
from pathlib import Path
from statistics import fmean

import click
import numpy as np
from problems import Labelled, read_problems

import stylejobs
from stylejobs.corpora.demo import addresses, unseen
from stylejobs.corpora.text import read_text
from stylejobs.documents.sentences import sentences
from stylejobs.evaluation.metrics import score
from stylejobs.pairs.examples import Example
from stylejobs.tables import table

Authors = dict[str, list[list[str]]]
"""Each author's texts, as paragraphs."""


def cut(text: str, draw: random.Random) -> list[str]:
    text, paragraphs, words, goal = " ".join(text.split()), [], [], draw.randint(40, 100)
    for span in sentences(text):
        words += text[span].split()
        if len(words) >= goal:
            paragraphs += [" ".join(words)] * (len(words) <= 150)
            words, goal = [], draw.randint(40, 100)
    return paragraphs


def pan14(folder: Path) -> dict[str, set[str]]:
    """PAN names no authors. Texts that a case joins share one; others may, unknown to us."""
    groups: list[set[str]] = []
    for line in read_text(folder / "truth.txt").splitlines():
        case, same = line.split()
        files = (folder / case).glob("*.txt" if same == "Y" else "known*.txt")
        own = set(map(read_text, files))
        groups = [g for g in groups if not g & own] + [own.union(*(g for g in groups if g & own))]
    return {str(number): texts for number, texts in enumerate(groups)}


def reuters(folder: Path) -> dict[str, set[str]]:
    pairs, truths = (
        map(json.loads, read_text(folder / name).splitlines())
        for name in ("pairs.jsonl", "truth.jsonl")
    )
    names, texts = {truth["id"]: truth["authors"] for truth in truths}, defaultdict(set)
    for pair in pairs:
        for author, text in zip(names[pair["id"]], pair["pair"], strict=True):
            texts[author].add(text.replace("<nl>", "\n"))
    return texts


def presidents() -> dict[str, set[str]]:
    found = addresses()
    return {name: set(map(" ".join, found[name])) for name in unseen(found)}


def paragraphed(authors: dict[str, set[str]]) -> Authors:
    draw = random.Random(0)
    texts = {a: [cut(text, draw) for text in sorted(own)] for a, own in sorted(authors.items())}
    return {a: kept for a, own in texts.items() if (kept := [t for t in own if len(t) > 2])}


def by_one(authors: Authors, sizes: tuple[int, int], count: int) -> list[Labelled]:
    """Runs of consecutive paragraphs, no two of which overlap."""
    draw, documents = random.Random(0), []
    for text in (text for own in authors.values() for text in own):
        while len(text) >= sizes[0]:
            size = min(len(text), draw.randint(*sizes))
            documents.append((text[:size], [0] * (size - 1)))
            text = text[size:]
    return draw.sample(documents, min(count, len(documents)))


def by_several(authors: Authors, count: int) -> Iterator[Labelled]:
    """Two or three authors, with two to four consecutive paragraphs each."""
    draw = random.Random(0)
    for _ in range(count):
        units = []
        for author in draw.sample(list(authors), draw.randint(2, 3)):
            text = draw.choice(authors[author])
            start = draw.randrange(len(text) - 1)
            units += [(author, p) for p in text[start : start + draw.randint(2, 4)]]
        yield [p for _, p in units], [int(a != b) for (a, _), (b, _) in pairwise(units)]


def curled(text: str) -> str:
    text = re.sub(r'(?<![^\s(])"', "“", text).replace('"', "”").replace("'", "’")
    return text.replace("...", "…").replace(" - ", " – ").replace("--", "—")


RETYPED: dict[str, Callable[[str], str]] = {
    "as written": str,
    "curly quotes": curled,
    "trailing and double spaces": lambda text: text.replace(". ", ".  ") + " ",
    "no final full stop": lambda text: text.removesuffix("."),
}


def row(model: stylejobs.Model, documents: list[Labelled], point: str = "cautious") -> list:
    found = model.detect_many([paragraphs for paragraphs, _ in documents], point)
    own = score(
        *(np.concatenate(x) for x in ([c for _, c in documents], [f.changes for f in found]))
    )
    return [
        len(documents),
        fmean([any(f.changes) for f in found]),
        fmean([f.multi_author_probability or 0 for f in found]),
        own.false_alarms / (own.boundaries - own.changes),
        own.found / own.changes if own.changes else "",
        own.f1 if own.changes else "",
        fmean([not boundary.judged for f in found for boundary in f.boundaries]),
    ]


@click.command(help=__doc__)
@click.argument("model", type=stylejobs.load, metavar="MODEL")
@click.argument("data", type=Path)
@click.option("--documents", "count", default=100, show_default=True, help="In a row, at most.")
def main(model: stylejobs.Model, data: Path, count: int) -> None:
    corpora = {
        "novels": paragraphed(pan14(data / "pan14/novels")),
        "news": paragraphed(reuters(data / "reuters/validation")),
        "addresses": paragraphed(presidents()),
    }
    rows = []
    for name, authors in corpora.items():
        rows.append([f"{name}, one author", *row(model, by_one(authors, (3, 12), count))])
        rows.append([f"{name}, several", *row(model, list(by_several(authors, count)))])
    rows.append(
        ["news, benchmark", *row(model, list(by_several(corpora["news"], count)), "benchmark")]
    )
    for size, share in [(3, 1), (30, 0.3), (100, 0.1)]:
        documents = by_one(corpora["addresses"], (size, size), round(count * share))
        rows.append([f"addresses, {size} paragraphs", *row(model, documents)])
    halves = [by_one({a: own}, (15, 15), count) for a, own in corpora["addresses"].items()]
    pairs = [(a[0][0], b[0][0]) for a, b in permutations(filter(None, halves), 2)][
        : count * 3 // 10
    ]
    joined = [(a + b, [0] * 14 + [1] + [0] * 14) for a, b in pairs]
    rows.append(["addresses, one change in 30", *row(model, joined)])
    rows.append(
        ["PAN 2024 hard", *row(model, hard := read_problems(data / "pan24/hard/validation"))]
    )
    runs = [Example("", *document).longest_run() for document in hard[: 3 * count]]
    by_itself = [(run.paragraphs, run.changes) for run in runs if run.changes]
    rows.append(["PAN 2024 hard, one author's run", *row(model, by_itself)])

    # The second half of each is retyped, as if it had been pasted from another program.
    articles = by_one(corpora["news"], (4, 6), count // 2)
    for name, retype in RETYPED.items():
        mixed = [(p[:2] + list(map(retype, p[2:])), changes) for p, changes in articles]
        for point in ("cautious", "benchmark"):
            rows.append([f"news, {name}, {point}", *row(model, mixed, point)])
    header = ["texts", "documents", "flagged", "probability", "false alarms", "found", "macro-F1"]
    print(table([*header, "unanswered"], rows))


if __name__ == "__main__":
    main()
