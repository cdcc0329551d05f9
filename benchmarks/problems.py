"""Reading a folder of PAN problems, for the other benchmarks."""

from pathlib import Path

import pyarrow as pa

from stylejobs.corpora import pan
from stylejobs.pairs import stages
from stylejobs.pairs.table import BundleTable
from stylejobs.training.network import Network
from stylejobs.training.settings import Settings

Labelled = tuple[list[str], list[int]]
"""A document's paragraphs and changes."""


def read_problems(folder: Path) -> list[Labelled]:
    """In order of file name."""
    files = pan.labelled(folder, sorted(file.name for file in folder.iterdir()))
    read = (pan.read_labelled(folder / name, folder / truth) for name, truth in files.items())
    return [(paragraphs, truth.changes) for paragraphs, truth in read]


def bundled(documents: list[Labelled], network: Network, settings: Settings) -> BundleTable:
    rows = [
        {"corpus": "", "part": "train", "key": key, "paragraphs": paragraphs, "changes": changes}
        for key, (paragraphs, changes) in enumerate(documents)
    ]
    table = pa.Table.from_pylist(rows)
    return BundleTable(list(stages.bundle(table, network.encoder.layout, settings)))
