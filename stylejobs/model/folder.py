"""Writing and opening a model folder. Nothing in it is a pickle."""

import re
from pathlib import Path

import safetensors.numpy
import safetensors.torch
from huggingface_hub import snapshot_download
from safetensors import SafetensorError

from stylejobs.errors import InputError
from stylejobs.model.card import model_card
from stylejobs.model.classifier import Classifier
from stylejobs.model.encoder import Encoder
from stylejobs.model.manifest import MANIFEST, Manifest, VerifierManifest, read_manifest
from stylejobs.model.pretrained import open_encoder, save_encoder
from stylejobs.model.reference import Reference

_HUB_ID = re.compile(r"\w[\w.-]*/[\w.-]+")
_HEADS = {"change": "classifier.safetensors", "verify": "reference.safetensors"}
_REQUIRED = (
    MANIFEST,
    "config.json",
    "model.safetensors",
    "tokenizer.json",
    "tokenizer_config.json",
)

Head = Classifier | Reference
"""What turns embeddings into a task's evidence."""


def save_model(encoder: Encoder, head: Head, manifest: Manifest, folder: Path) -> None:
    save_encoder(encoder, folder)
    if isinstance(head, Classifier):
        safetensors.torch.save_file(head.state_dict(), folder / _HEADS["change"])
    else:
        safetensors.numpy.save_file(head.arrays(), folder / _HEADS["verify"])
    (folder / "README.md").write_text(model_card(manifest), encoding="utf-8")
    (folder / MANIFEST).write_text(manifest.model_dump_json(indent=2) + "\n", encoding="utf-8")


def open_model(model: str | Path) -> tuple[Encoder, Head, Manifest]:
    """Open a folder, or download a Hugging Face Hub id."""
    folder = _folder_of(model)
    heads = [name for name in _HEADS.values() if (folder / name).is_file()]
    _require(folder, MANIFEST, *(heads or [" or ".join(_HEADS.values())]), *_REQUIRED[1:])
    manifest = read_manifest(folder)
    _require(folder, _HEADS[manifest.task])
    encoder = open_encoder(
        str(folder), together=manifest.context == "together", max_tokens=manifest.max_tokens
    )
    file = folder / _HEADS[manifest.task]
    try:
        if isinstance(manifest, VerifierManifest):
            arrays = safetensors.numpy.load_file(file)
            return encoder, Reference.of_arrays(arrays, manifest.fusion.views), manifest
        classifier = Classifier(encoder.width, product=manifest.classifier_product)
        classifier.load_state_dict(safetensors.torch.load_file(file))
        return encoder, classifier, manifest
    except (SafetensorError, RuntimeError, KeyError):
        raise InputError(f"{file} is damaged, or is another model's. Copy it again.") from None


def _require(folder: Path, *names: str) -> None:
    if missing := [name for name in names if not (folder / name).is_file()]:
        raise InputError(
            f"{folder} is not a whole model: it lacks {', '.join(missing)}. Give the `model` "
            "folder of a finished run; a checkpoint has no classifier or calibration yet."
        )


def _folder_of(model: str | Path) -> Path:
    folder = Path(model).expanduser()
    if folder.is_dir():
        return folder
    problem = f"There is no model folder {model}"
    # A mistyped local path must not fetch a stranger's model of that name.
    if isinstance(model, str) and _HUB_ID.fullmatch(model) and not folder.parent.exists():
        try:
            return Path(snapshot_download(model, allow_patterns=[*_REQUIRED, *_HEADS.values()]))
        except (OSError, ValueError):
            problem += ", and no such model could be fetched from the Hugging Face Hub"
    raise InputError(f"{problem}. Check --model.")
