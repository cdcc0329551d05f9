"""Opening a file as a document, by the ending of its name."""

import re
from importlib.resources.abc import Traversable
from pathlib import PurePath

from stylejobs.corpora.text import decode, read_bytes
from stylejobs.documents.document import Document
from stylejobs.documents.plain import line_end, read_plain
from stylejobs.errors import InputError

EXTRACTED = (".docx", ".pdf")
"""Offsets into these count the characters of `Document.text`, which no editor shows."""
_MARKDOWN = (".md", ".markdown")
_UNREAD = (".doc", ".docm", ".epub", ".htm", ".html", ".odt", ".pages", ".rtf")
SUFFIXES = (".txt", *_MARKDOWN, *EXTRACTED, *_UNREAD)
"""What counts as a document in a folder, even if only to be refused by name."""


def suffix(name: str) -> str:
    return PurePath(name).suffix.lower()


def read_document(file: Traversable) -> Document:
    return parse_document(read_bytes(file), str(file))


def parse_document(raw: bytes, name: str) -> Document:
    """Each format's library is imported when it is needed, which keeps start-up short."""
    ending = suffix(name)
    if ending in _UNREAD:
        raise InputError(f"{name} is in a format that is not read. Save it as .docx or .txt.")
    text = "" if ending in EXTRACTED else decode(raw, name)
    text = re.sub("\r\n|[\x85\u2028\u2029]", "\n", text)
    text = text.replace(line_end(text.rstrip()), "\n")
    try:
        if ending == ".docx":
            from stylejobs.documents.word import read_word

            document = read_word(raw)
        elif ending == ".pdf":
            from stylejobs.documents.pdf import read_pdf

            document = read_pdf(raw)
        elif ending in _MARKDOWN:
            from stylejobs.documents.markdown import read_markdown

            document = read_markdown(text)
        else:
            document = read_plain(text)
    except InputError as error:
        raise InputError(f"Cannot read {name}. {error}") from None
    if not document.paragraphs:
        raise InputError(f"{name} is empty: it holds no text. Fill it or remove it.")
    return document
