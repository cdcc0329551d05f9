"""From items to rows of results. A bad item gets a row with its error."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from pydantic_core import to_json

from stylejobs.batch.items import File, Item
from stylejobs.corpora import cases
from stylejobs.documents.document import Document
from stylejobs.documents.files import parse_document
from stylejobs.documents.sentences import Unit
from stylejobs.errors import InputError
from stylejobs.model.calibration import OperatingPoint
from stylejobs.model.fusion import Verdict
from stylejobs.scoring.detection import Detection
from stylejobs.scoring.inputs import as_document, as_sides
from stylejobs.scoring.model import AnyCase, Model


def score_items(
    model: Model, items: Sequence[Item], point: OperatingPoint, unit: Unit | None = None
) -> list[bytes]:
    """A line of JSON for each item, in order."""
    try:
        rows = _rows(model, items, point, unit)
    except Exception as error:  # Whatever one item causes, it must not end the job on every try.
        if len(items) > 1:
            return [line for item in items for line in score_items(model, [item], point, unit)]
        cause = str(error) if isinstance(error, InputError) else f"Scoring failed: {error!r}"
        rows = [_blank(model, items[0]) | {"error": _unicode(cause)}]
    return [to_json(row) + b"\n" for row in rows]


def _rows(
    model: Model, items: Sequence[Item], point: OperatingPoint, unit: Unit | None
) -> list[dict[str, Any]]:
    detecting = model.manifest.task == "change"
    rows = [_blank(model, item) for item in items]
    good: list[Any] = []
    for item, row in zip(items, rows, strict=True):
        try:
            if isinstance(item.content, InputError):
                raise item.content
            good.append((_document if detecting else _case)(item.content))
        except InputError as error:
            row["error"] = _unicode(str(error))
    results = model.detect_many(good, point, unit) if detecting else model.verify_many(good, point)
    for row, result in zip([row for row in rows if not row["error"]], results, strict=True):
        row.update(vars(result))
    return rows


def _blank(model: Model, item: Item) -> dict[str, Any]:
    name = item.content.get("id", item.source) if isinstance(item.content, dict) else item.source
    result = fields(Detection if model.manifest.task == "change" else Verdict)
    origin = {"id": _unicode(str(name)), "source": _unicode(item.source), "error": None}
    return origin | dict.fromkeys(field.name for field in result)


def _document(content: Any) -> Document:
    if isinstance(content, File):
        return parse_document(*content)
    if ("text" in content) == ("paragraphs" in content):
        raise InputError("The record needs either 'text' or 'paragraphs', and not both.")
    if not isinstance(content.get("text", ""), str) or not isinstance(
        content.get("paragraphs", []), list
    ):
        raise InputError("'text' must be a string, and 'paragraphs' a list of them.")
    return as_document(content.get("text", content.get("paragraphs")))


def _case(content: Any) -> AnyCase:
    match content:
        case {"known": known, "questioned": questioned}:
            pass
        case {"pair": [str() as first, str() as second]}:
            known, questioned = cases.untag(first), cases.untag(second)
        case _:
            raise InputError("The record needs 'known' and 'questioned', or a 'pair' of two texts.")
    as_sides(known, questioned)  # Refuses a bad text here, before it can fail its whole chunk.
    return known, questioned


def _unicode(text: str) -> str:
    """A file's name may hold bytes that are no UTF-8."""
    return text.encode(errors="backslashreplace").decode()
