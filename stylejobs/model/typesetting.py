"""The marks that a keyboard or word processor chooses, and no writer."""

from stylejobs.corpora.text import canonical

_PLAIN = str.maketrans({"’": "'", "‘": "'", "“": '"', "”": '"', "…": "...", "–": "-", "—": "-"})


def plain(text: str) -> str:
    """With straight quotes, three dots, hyphens for dashes, and single spaces."""
    return " ".join(canonical(text).translate(_PLAIN).replace("--", "-").split())
