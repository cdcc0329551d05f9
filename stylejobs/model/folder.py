"""Writing and opening a model folder. Nothing in it is a pickle."""

import re
from pathlib import Path

from huggingface_hub import snapshot_download
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from stylejobs.errors import InputError
from stylejobs.model.card import model_card
from stylejobs.model.classifier import Classifier
from stylejobs.model.encoder import Encoder
from stylejobs.model.manifest import MANIFEST, Manifest, read_manifest
from stylejobs.model.pretrained import open_encoder, save_encoder

_HUB_ID = re.compile(r"\w[\w.-]*/[\w.-]+")
_CLASSIFIER = "classifier.safetensors"
_REQUIRED = (
    MANIFEST,
    _CLASSIFIER,
    "config.json",
    "model.safetensors",
    "tokenizer.json",
    "tokenizer_config.json",
)


def save_model(encoder: Encoder, classifier: Classifier, manifest: Manifest, folder: Path) -> None:
    save_encoder(encoder, folder)
    save_file(classifier.state_dict(), folder / _CLASSIFIER)
    (folder / "README.md").write_text(model_card(manifest), encoding="utf-8")
    (folder / MANIFEST).write_text(manifest.model_dump_json(indent=2) + "\n", encoding="utf-8")


def open_model(model: str | Path) -> tuple[Encoder, Classifier, Manifest]:
    """Open a folder, or download a Hugging Face Hub id."""
    folder = _folder_of(model)
    if missing := [name for name in _REQUIRED if not (folder / name).is_file()]:
        raise InputError(
            f"{model} is not a whole model: it lacks {', '.join(missing)}. Give the `model` folder "
            "of a finished run; a checkpoint has no classifier yet."
        )
    manifest = read_manifest(folder)
    encoder = open_encoder(
        str(folder), together=manifest.context == "together", max_tokens=manifest.max_tokens
    )
    classifier = Classifier(encoder.width, product=manifest.classifier_product)
    try:
        classifier.load_state_dict(load_file(folder / _CLASSIFIER))
    except (SafetensorError, RuntimeError):
        raise InputError(
            f"{folder / _CLASSIFIER} is damaged, or is another model's. Copy the model again."
        ) from None
    return encoder, classifier, manifest


def _folder_of(model: str | Path) -> Path:
    folder = Path(model).expanduser()
    if folder.is_dir():
        return folder
    problem = f"There is no model folder {model}"
    # A mistyped local path must not fetch a stranger's model of that name.
    if isinstance(model, str) and _HUB_ID.fullmatch(model) and not folder.parent.exists():
        try:
            return Path(snapshot_download(model, allow_patterns=list(_REQUIRED)))
        except (OSError, ValueError):
            problem += ", and no such model could be fetched from the Hugging Face Hub"
    raise InputError(f"{problem}. Check --model.")
