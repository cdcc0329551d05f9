"""The bodies of requests and replies, and the limits on them."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Discriminator, Field, Tag

from stylejobs.corpora.sources import Task
from stylejobs.documents.sentences import Unit
from stylejobs.errors import InputError
from stylejobs.model.calibration import OperatingPoint
from stylejobs.model.fusion import Verdict
from stylejobs.scoring.detection import Detection

MAX_BODY_MB = 10
MAX_TEXTS = 1000
MAX_KNOWN = 100
MAX_CHARACTERS = 3_000_000
MAX_LINES = 50_000

# Python's, Rust's and JavaScript's \s all differ, so what counts as blank is spelled out.
_BLANK = r"\x09-\x0d\x1c-\x20\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff"
Text = Annotated[str, Field(min_length=1, pattern=f"[^{_BLANK}]")]


def _list(most: int) -> Any:
    return Field(min_length=1, max_length=most, fail_fast=True)


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class WholeText(_Body):
    text: Text


class Paragraphs(_Body):
    paragraphs: list[Text] = _list(MAX_LINES)


def _form(document: Any) -> str:
    return "list" if isinstance(document, dict) and "paragraphs" in document else "whole"


FORMS = ("list", "whole")
_Document = Annotated[
    Annotated[Paragraphs, Tag("list")] | Annotated[WholeText, Tag("whole")], Discriminator(_form)
]


class _Decided(_Body):
    operating_point: OperatingPoint = "cautious"


class _Detected(_Decided):
    unit: Unit | None = Field(None, description="What a text is cut into; else the model's own.")


class DetectRequest(_Detected):
    documents: list[_Document] = _list(MAX_TEXTS)


class Pair(_Body):
    known: list[Text] = _list(MAX_KNOWN)
    questioned: Text


class VerifyRequest(_Decided):
    pairs: list[Pair] = _list(MAX_TEXTS // 2)


class EmbedRequest(_Body):
    texts: list[Text] = _list(MAX_TEXTS)


class File(_Body):
    name: str = Field(min_length=1, max_length=255, description="Its ending gives the format.")
    base64: str = Field(pattern=r"^(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$")


class DetectReportRequest(_Detected):
    document: File


class VerifyReportRequest(_Decided):
    known: list[File] = _list(MAX_KNOWN)
    questioned: File


class _Reply(BaseModel):
    model: str = Field(description="The SHA-256 of the model that answered.")


class DetectReply(_Reply):
    results: list[Detection]


class VerifyReply(_Reply):
    results: list[Verdict]


class Embedding(BaseModel):
    embedding: list[float]


class EmbedReply(_Reply):
    results: list[Embedding]


class HostedModel(BaseModel):
    task: Task
    sha256: str
    recipe: str
    scripts: list[str]
    device: str
    embeds: bool = Field(description="Whether /v1/embed uses this model.")
    validation: dict[str, dict[OperatingPoint, dict[str, float]]]


class ModelsReply(BaseModel):
    results: list[HostedModel]


class Health(BaseModel):
    status: Literal["ok"] = "ok"


class Problem(BaseModel):
    detail: str


def check_tasks(tasks: Sequence[Task]) -> None:
    """A request names no model, so each task may have only one."""
    if len(set(tasks)) < len(tasks):
        raise InputError("Two of the models do the same task. Give at most one for each.")


def check_amount(texts: Sequence[str | Sequence[str]]) -> None:
    """The limits on a whole request, which no one field can state."""
    flat = [part for text in texts for part in ([text] if isinstance(text, str) else text)]
    lines = sum(1 + max(part.count("\n"), part.count("\r")) for part in flat)
    check_count(len(texts), MAX_TEXTS, "texts")
    check_count(sum(map(len, flat)), MAX_CHARACTERS, "characters")
    check_count(lines, MAX_LINES, "lines")


def check_count(count: int, most: int, unit: str) -> None:
    if count > most:
        raise InputError(
            f"The request has {count:,} {unit}, and the limit is {most:,}. Split it up, or "
            "use `stylejobs score`."
        )
