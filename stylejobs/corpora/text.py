"""Reading a text file, and finding its paragraphs."""

import codecs
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from importlib.resources.abc import Traversable
from math import inf

from charset_normalizer import from_bytes

from stylejobs.documents.plain import line_end, read_plain
from stylejobs.errors import InputError
from stylejobs.storage import Place

MAX_TEXT_MB = 64
SURROGATE = re.compile("[\ud800-\udfff]")
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_READ_ERRORS = (OSError, RuntimeError, UnicodeError, zipfile.BadZipFile, zlib.error)


def read_text(file: Traversable | Place, max_mb: int = MAX_TEXT_MB) -> str:
    return decode(read_bytes(file, max_mb), str(file))


def read_bytes(file: Traversable | Place, max_mb: int = MAX_TEXT_MB) -> bytes:
    """A file on disk or in a zip."""
    try:
        with file.open("rb") as stream:
            raw = stream.read(max_mb * 2**20 + 1)
    except _READ_ERRORS as error:
        raise _unreadable(file, error) from None
    if len(raw) > max_mb * 2**20:
        raise InputError(f"{file} is over the limit of {max_mb} MB. Split it up.")
    return raw


def decode(raw: bytes, name: str) -> str:
    """From UTF-8, UTF-16 or Windows-1252."""
    matches = from_bytes(raw, cp_isolation=_ENCODINGS, threshold=inf, preemptive_behaviour=False)
    # By its own ranking, the library reads some valid UTF-8 with a stray € as Windows-1252.
    match = min(matches, key=lambda m: "utf_8" not in m.could_be_from_charset, default=None)
    if match is None or "\0" in (text := str(match)):
        raise InputError(f"{name} is not plain text. Save it as UTF-8 text.")
    return text


def stream_lines(file: Traversable | Place) -> Iterator[str]:
    """The lines of a file of any size, each decoded apart so that a damaged one harms no other.

    Bytes that fit no encoding come as surrogate escapes.
    """
    try:
        with file.open("rb") as raw:
            wide = raw.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        encoding, errors = ("utf-16", "replace") if wide else ("utf-8-sig", "surrogateescape")
        with file.open("r", encoding=encoding, errors=errors) as stream:
            while line := stream.readline(MAX_TEXT_MB * 2**20):
                if len(line) == MAX_TEXT_MB * 2**20:
                    raise InputError(f"{file} has a line of over {MAX_TEXT_MB} MB.")
                if not line.isascii() and SURROGATE.search(line):
                    with suppress(InputError):
                        line = decode(line.encode(errors=errors), "")
                yield line
    except _READ_ERRORS as error:
        raise _unreadable(file, error) from None


def _unreadable(file: object, error: Exception) -> InputError:
    return InputError(f"Cannot read {file}: {getattr(error, 'strerror', 0) or error}.")


def lines(text: str) -> list[str]:
    """The lines that hold text."""
    return [line for piece in text.split(line_end(text)) if (line := piece.strip())]


def paragraphs(text: str) -> list[str]:
    return [paragraph.text for paragraph in read_plain(text).paragraphs]


def canonical(text: str) -> str:
    """Without the differences that saving, copying and pasting make, and no reader sees."""
    return unicodedata.normalize("NFC", text).replace("\ufeff", "").replace("\xa0", " ").strip()


def clean(text: str) -> str:
    """One paragraph a line, whatever the line ends, wrapping and Unicode form."""
    return "\n".join(paragraphs(canonical(text)))
