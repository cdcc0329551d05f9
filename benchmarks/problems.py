"""Reading a folder of PAN problems, for the other benchmarks."""

from pathlib import Path

from stylejobs.corpora import pan


def read_problems(folder: Path) -> list[tuple[list[str], list[int]]]:
    """Each one's paragraphs and changes, in order of file name."""
    files = pan.labelled(folder, sorted(file.name for file in folder.iterdir()))
    return [pan.read_labelled(folder / name, folder / truth) for name, truth in files.items()]
