"""What callers may give as a document or a text, checked and put in one form."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from stylejobs.corpora.text import SURROGATE, canonical
from stylejobs.documents.document import Document
from stylejobs.documents.marks import own_words
from stylejobs.documents.plain import read_plain
from stylejobs.errors import InputError
from stylejobs.model.calibration import OPERATING_POINTS

AnyDocument = Document | str | Sequence[str]
"""A file that was read, a text, or a list of paragraphs."""
AnyText = Document | str


def as_document(document: AnyDocument) -> Document:
    if isinstance(document, str):
        document = read_plain(_text(document, "The document"))
    elif not isinstance(document, Document):
        given = enumerate(listed(document, "The document"), 1)
        document = Document.joined((_text(p, f"Paragraph {n}"), "prose") for n, p in given)
        document = replace(document, divided=True)
    if not document.paragraphs:
        raise InputError("The document is empty. Give it at least one paragraph.")
    return document


def as_texts(texts: AnyText | Sequence[AnyText], name: str) -> list[str]:
    """One paragraph a line, without what the format or layout marks as not the writer's own."""
    given = [texts] if isinstance(texts, AnyText) else listed(texts, name) or [""]
    names = [f"{name} {n}" for n in range(1, len(given) + 1)] if len(given) > 1 else [name]
    documents = [
        text if isinstance(text, Document) else read_plain(_text(text, own))
        for text, own in zip(given, names, strict=True)
    ]
    return [canonical("\n".join(own_words(document).values())) for document in documents]


def as_sides(known: AnyText | Sequence[AnyText], questioned: AnyText) -> tuple[list[str], ...]:
    return as_texts(known, "The known text"), as_texts([questioned], "The questioned text")


def listed(items: Iterable, name: str) -> list:
    if isinstance(items, str | bytes | dict) or not isinstance(items, Iterable):
        raise InputError(
            f"{name} is empty or of the wrong type, {type(items).__name__}. Give a list, and open "
            "a file with stylejobs.read."
        )
    return list(items)


def check_point(point: str) -> None:
    check_choice(point, "operating point", OPERATING_POINTS)


def check_choice(value: str, name: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise InputError(f"There is no {name} {value!r}. Choose from {', '.join(choices)}.")


def _text(text: object, name: str) -> str:
    if not (isinstance(text, str) and canonical(text)):
        raise InputError(f"{name} is empty or not text. Fill it or remove it.")
    if SURROGATE.search(text):
        raise InputError(f"{name} holds half of a surrogate pair. Encode it again as UTF-8.")
    return text
