"""Find where the author changes in a document, and whether two texts share one, from style."""

from pathlib import Path
from typing import TYPE_CHECKING

from stylejobs.errors import InputError

if TYPE_CHECKING:
    from stylejobs.scoring.model import Model

__all__ = ["InputError", "load"]


def load(model: str | Path) -> "Model":
    """Open a model folder, or a Hugging Face Hub id."""
    from stylejobs.scoring.model import Model  # Imports torch.

    return Model(model)
