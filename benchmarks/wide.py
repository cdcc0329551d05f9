"""Time each feature through each interface, on small, many and large inputs.

python benchmarks/wide.py DETECTOR VERIFIER pan14

The texts are PAN 2014's, and the demo's addresses joined to a book. Python, the command line and
the batch job are timed as whole processes. The service is already running, and has one client.
"""

import json
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path
from urllib.request import Request, urlopen

import click
from serving import service
from timed import Cost, cost, watch

from stylejobs.corpora.demo import addresses
from stylejobs.corpora.text import paragraphs, read_text
from stylejobs.tables import table

PYTHON = """
import json, sys
import stylejobs

feature, model, file = sys.argv[1:]
model, pairs = stylejobs.load(model), [json.loads(line)["pair"] for line in open(file)]
if feature == "verify":
    model.verify_many(pairs)
else:
    (model.embed if feature == "embed" else model.detect_many)(list(map("\\n".join, pairs)))
"""
ITEMS_A_REQUEST = 200
Halves = tuple[str, str]
"""`verify` compares them, and the other features read them joined."""


def halved(lines: list[str]) -> Halves:
    return "\n".join(lines[: len(lines) // 2]), "\n".join(lines[len(lines) // 2 :])


def inputs(pan14: Path, count: int, book_words: int) -> dict[str, list[Halves]]:
    essays = [paragraphs(read_text(file)) for file in sorted(pan14.glob("essays/*/*.txt"))]
    sentences = list(dict.fromkeys(chain.from_iterable(essays)))
    book, words = [], 0
    for paragraph in (p for own in addresses().values() for speech in own for p in speech):
        if (words := words + len(paragraph.split())) < book_words:
            book.append(paragraph)
    return {
        "one essay": [halved(essays[0])],
        f"{count:,} of four sentences": [halved(sentences[4 * n :][:4]) for n in range(count)],
        f"a book of {book_words:,} words": [halved(book)],
    }


def processes(feature: str, model: Path, items: list[Halves]) -> Iterator[tuple[str, Cost]]:
    with tempfile.TemporaryDirectory() as name:
        folder, out = Path(name) / "in", Path(name) / "out"
        folder.mkdir()
        records = [json.dumps({"id": str(n), "pair": item}) for n, item in enumerate(items)]
        (pairs := Path(name) / "pairs.jsonl").write_text("\n".join(records))
        files = [folder / f"{n}.txt" for n in range(len(items))]
        for file, item in zip(files, items, strict=True):
            file.write_text("\n".join(item), encoding="utf-8")
        yield "Python", cost("-c", PYTHON, feature, model, pairs)
        if feature != "embed":
            given = [*files, "--json"] if feature == "detect" else ["-i", pairs, "-o", out]
            yield "command", cost("-m", "stylejobs", feature, "--model", model, *given)
            given = ["-i", folder if feature == "detect" else pairs, "-o", out / "scores.parquet"]
            yield "batch", cost("-m", "stylejobs", "score", "--model", model, *given)


def post(base: str, feature: str, items: list[Halves]) -> None:
    for start in range(0, len(items), ITEMS_A_REQUEST):
        own = items[start : start + ITEMS_A_REQUEST]
        body = {
            "detect": {"documents": [{"text": "\n".join(item)} for item in own]},
            "verify": {"pairs": [{"known": [a], "questioned": b} for a, b in own]},
            "embed": {"texts": list(map("\n".join, own))},
        }[feature]
        headers = {"Content-Type": "application/json"}
        with urlopen(Request(f"{base}/{feature}", json.dumps(body).encode(), headers)) as reply:
            reply.read()


@click.command(help=__doc__)
@click.argument("detector", type=Path)
@click.argument("verifier", type=Path)
@click.argument("pan14", type=Path)
@click.option("--documents", "count", default=2000, show_default=True)
@click.option("--book-words", default=100_000, show_default=True)
def main(detector: Path, verifier: Path, pan14: Path, count: int, book_words: int) -> None:
    models = {"detect": detector, "verify": verifier, "embed": verifier}
    given = inputs(pan14, count, book_words)
    costs = {
        (f, name): dict(processes(f, models[f], given[name])) for f in models for name in given
    }
    with service(detector, verifier) as (base, root), ThreadPoolExecutor(1) as pool:
        for (feature, name), own in costs.items():
            post(base, feature, given["one essay"])
            work = pool.submit(post, base, feature, given[name])
            own["HTTP"] = watch(root, work)
            work.result()
    interfaces = ["Python", "command", "batch", "HTTP"]

    def cell(own: dict[str, Cost], interface: str) -> str:
        if not (found := own.get(interface)):
            return ""
        ratio = "" if interface == "Python" else f" ({found.seconds / own['Python'].seconds:.2f}×)"
        return f"{found.seconds:.1f} s{ratio}, {found.peak_mb / 1024:.1f} GB"

    rows = [[*key, *(cell(own, name) for name in interfaces)] for key, own in costs.items()]
    print(table(["feature", "input", *interfaces], rows))


if __name__ == "__main__":
    main()
