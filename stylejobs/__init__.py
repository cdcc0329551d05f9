"""Find where the author changes in a document, and whether two texts share one, from style."""

import os
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stylejobs.errors import InputError

if TYPE_CHECKING:
    from stylejobs.documents.document import Document
    from stylejobs.model.fusion import Verdict
    from stylejobs.scoring.detection import Detection
    from stylejobs.scoring.model import Model

__all__ = ["Detection", "Document", "InputError", "Model", "Verdict", "load", "read"]

# ONNX Runtime reads this as it is imported, by us or by another library.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# Imported when first used, so that `stylejobs --help` waits for neither NumPy nor torch.
_HOMES = {
    "Detection": "scoring.detection",
    "Document": "documents.document",
    "Model": "scoring.model",
    "Verdict": "model.fusion",
}


def load(model: str | Path, *, int8: bool = True) -> "Model":
    """Open a model folder, or a Hugging Face Hub id. Without `int8`, it scores in float32."""
    from stylejobs.scoring.model import Model

    return Model(model, int8=int8)


def read(file: str | Path) -> "Document":
    """Open a text, Markdown, Word or PDF file, for `detect`, `verify` or `embed`."""
    from stylejobs.documents.files import read_document

    return read_document(Path(file))


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'stylejobs' has no attribute {name!r}")
    return getattr(import_module(f"stylejobs.{_HOMES[name]}"), name)
