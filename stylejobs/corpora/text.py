"""Reading a text file, and finding its paragraphs."""

import re
import zipfile
import zlib
from collections.abc import Callable
from importlib.resources.abc import Traversable

from charset_normalizer import from_bytes

from stylejobs.errors import InputError

MAX_TEXT_MB = 64
_MAX_WRAPPED_LINE = 100


def read_text(file: Traversable, max_mb: int = MAX_TEXT_MB) -> str:
    """Decode a file, on disk or in a zip, saved as UTF-8, UTF-16 or Windows-1252."""
    try:
        with file.open("rb") as stream:
            raw = stream.read(max_mb * 2**20 + 1)
    except (OSError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"Cannot read {file}: {getattr(error, 'strerror', 0) or error}.") from None
    if len(raw) > max_mb * 2**20:
        raise InputError(f"{file} is over the limit of {max_mb} MB. Split it into smaller files.")
    match = from_bytes(
        raw, cp_isolation=["utf_8", "utf_16", "cp1252"], preemptive_behaviour=False
    ).best()
    if match is None or "\0" in (text := str(match)):
        raise InputError(f"{file} is not plain text. Save it as UTF-8 text.")
    return text


def lines(text: str) -> list[str]:
    """The lines that hold text.

    Only a line feed ends one: PAN's paragraphs may hold a bare carriage return, and `splitlines`
    would shift their labels. A file with no line feed at all has old Macintosh line ends.
    """
    pieces = text.split("\n" if "\n" in text else "\r")
    return [line for piece in pieces if (line := piece.strip())]


def paragraphs(text: str) -> list[str]:
    """Blocks between blank lines where the text is hard-wrapped; otherwise one a line."""
    all_lines = lines(text)
    blocks = re.split(r"\n\s*\n|\r\s*\r", text.strip())
    if len(blocks) > 1 and max(map(len, all_lines)) <= _MAX_WRAPPED_LINE:
        return [" ".join(lines(block)) for block in blocks]
    return all_lines


def read_paragraphs(file: Traversable, split: Callable[[str], list[str]] = paragraphs) -> list[str]:
    if found := split(read_text(file)):
        return found
    raise InputError(f"{file} holds no text. Fill it or remove it.")
