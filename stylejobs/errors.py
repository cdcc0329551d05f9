"""The one exception that stands for a mistake in what the user gave us."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class InputError(ValueError):
    """A bad file or setting. The message names it, the cause and the remedy."""


class PassingError(InputError):
    """A server did not serve, which may be a mistake or may pass."""


def explain(error: "ValidationError") -> str:
    """Put pydantic's findings on one line, each after the name of its field."""
    findings = []
    for finding in error.errors()[:3]:
        field = ".".join(map(str, finding["loc"]))
        message = finding["msg"].removeprefix("Value error, ")
        if field and finding["type"] != "missing":
            field += f"={finding['input']!r:.40}"
        findings.append(f"{field}: {message}" if field else message)
    return "; ".join(findings)
