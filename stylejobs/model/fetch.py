"""From the name that a user gives a model to a folder on this machine."""

import hashlib
import re
from pathlib import Path

import huggingface_hub  # Importing its functions by name would slow every start by 0.2 s.
from filelock import FileLock

from stylejobs.errors import InputError
from stylejobs.model.folder import SCORING_FILES
from stylejobs.model.manifest import MANIFEST
from stylejobs.storage import Place, is_uri

_HUB_ID = re.compile(r"\w[\w.-]*/[\w.-]+")


def _downloaded(place: Place) -> Path:
    """Into Hugging Face's cache, once for each state of the files."""
    found = {name: info for name, info in place.listing().items() if str(name) in SCORING_FILES}
    if MANIFEST not in map(str, found):
        raise InputError(f"There is no whole model at {place}: it lacks {MANIFEST}. Check --model.")
    state = repr([(info.path, info.size, info.mtime_ns) for info in found.values()])
    digest = hashlib.sha256(state.encode()).hexdigest()
    folder = huggingface_hub.cached_assets_path("stylejobs", "models", digest)
    with FileLock(folder / ".lock"):
        if not (folder / MANIFEST).exists():
            Place.of(folder).fill({name: (place / name).content() for name in found}, seal=MANIFEST)
    return folder


def folder_of(model: str | Path) -> Path:
    """A folder as it is, or a URI or Hugging Face Hub id downloaded."""
    if is_uri(model):
        place = Place.of(model)
        return place.local or _downloaded(place)
    folder = Path(model).expanduser()
    if folder.is_dir():
        return folder
    problem = f"There is no model folder {model}"
    # A mistyped local path must not fetch a stranger's model of that name.
    if isinstance(model, str) and _HUB_ID.fullmatch(model) and not folder.parent.exists():
        try:
            return Path(huggingface_hub.snapshot_download(model, allow_patterns=SCORING_FILES))
        except (OSError, ValueError):
            problem += ", and no such model could be fetched from the Hugging Face Hub"
    raise InputError(f"{problem}. Check --model.")
