"""Writing and opening a model folder. Nothing in it is a pickle."""

import hashlib
import json
from pathlib import Path
from typing import TYPE_CHECKING

import safetensors.numpy
import safetensors.torch
from safetensors import SafetensorError

from stylejobs.corpora.sources import Task
from stylejobs.errors import InputError
from stylejobs.model.card import model_card
from stylejobs.model.classifier import make_classifier
from stylejobs.model.detector import Detector
from stylejobs.model.encoder import Encoder
from stylejobs.model.manifest import (
    MANIFEST,
    Manifest,
    VerifierManifest,
    read_manifest,
)
from stylejobs.model.reference import Reference
from stylejobs.model.stylometer import Stylometer
from stylejobs.model.tokens import TokenLayout

if TYPE_CHECKING:
    from stylejobs.model.transformer import TorchEncoder

_HEADS = {"change": "classifier.safetensors", "verify": "reference.safetensors"}
_REQUIRED = (
    MANIFEST,
    "config.json",
    "model.safetensors",
    "tokenizer.json",
    "tokenizer_config.json",
)
_GRAPH = "int8.onnx"
SCORING_FILES = sorted([*_REQUIRED, *_HEADS.values(), _GRAPH])

Head = Detector | Reference
"""What turns embeddings into a task's evidence."""


def save_model(
    encoder: "TorchEncoder",
    head: Head,
    manifest: Manifest,
    folder: Path,
    graph: bytes | None = None,
) -> None:
    from stylejobs.model.pretrained import save_encoder

    save_encoder(encoder, folder)
    if graph:
        (folder / _GRAPH).write_bytes(graph)
    if isinstance(head, Detector):
        safetensors.torch.save_file(head.tensors(), folder / _HEADS["change"])
    else:
        safetensors.numpy.save_file(head.arrays(), folder / _HEADS["verify"])
    for name, content in _sentence_transformers_files(encoder).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")
    (folder / "README.md").write_text(model_card(manifest), encoding="utf-8")
    (folder / MANIFEST).write_text(manifest.model_dump_json(indent=2) + "\n", encoding="utf-8")


def _sentence_transformers_files(encoder: Encoder) -> dict[str, object]:
    """In the names that its old and new releases both read."""
    modules = [
        {"idx": n, "name": str(n), "path": path, "type": f"sentence_transformers.models.{kind}"}
        for n, (path, kind) in enumerate([("", "Transformer"), ("1_Pooling", "Pooling")])
    ]
    return {
        "modules.json": modules,
        "sentence_bert_config.json": {"max_seq_length": encoder.layout.max_tokens},
        "1_Pooling/config.json": {"word_embedding_dimension": encoder.width},
    }


def open_model(folder: Path, *, int8: bool = True) -> tuple[Encoder, Head, Manifest]:
    """With `int8`, the encoder is the exported graph if the model has one."""
    heads = [name for name in _HEADS.values() if (folder / name).is_file()]
    _require(folder, MANIFEST, *(heads or [" or ".join(_HEADS.values())]), *_REQUIRED[1:])
    manifest = read_manifest(folder)
    _require(folder, _HEADS[manifest.task])
    encoder = (_open_graph if int8 and _has_graph(manifest) else open_float32)(folder, manifest)
    return encoder, open_head(folder, manifest, encoder.width), manifest


def open_head(folder: Path, manifest: Manifest, width: int) -> Head:
    file = folder / _HEADS[manifest.task]
    try:
        if isinstance(manifest, VerifierManifest):
            return Reference.of_arrays(safetensors.numpy.load_file(file), manifest.fusion.views)
        product = manifest.classifier_product
        classifier = make_classifier(manifest.classifier, width, product=product)
        experts = len(manifest.experts)
        stylometer = Stylometer(experts) if manifest.stylometry else None
        detector = Detector(classifier, classifier.experts(experts), stylometer)
        detector.load(safetensors.torch.load_file(file))
        return detector
    except (SafetensorError, OSError, RuntimeError, KeyError):
        raise InputError(f"{file} is damaged, or is another model's. Copy it again.") from None


def checked_task(folder: Path) -> Task:
    """Open all that any replica may need, so that a damaged model fails once and at the start."""
    manifest = open_model(folder)[2]
    if _has_graph(manifest):
        open_float32(folder, manifest)
    return manifest.task


def _has_graph(manifest: Manifest) -> bool:
    return bool(manifest.int8 and manifest.int8.faithful)


def open_float32(folder: Path, manifest: Manifest) -> "TorchEncoder":
    from stylejobs.model.pretrained import open_encoder  # transformers takes seconds to import.

    together = manifest.context == "together"
    return open_encoder(str(folder), together=together, max_tokens=manifest.max_tokens)


def _open_graph(folder: Path, manifest: Manifest) -> Encoder:
    from stylejobs.model.int8 import Int8Encoder

    _require(folder, _GRAPH)
    file = folder / "tokenizer.json"
    try:
        layout = TokenLayout.from_json(file.read_text(encoding="utf-8"), manifest.max_tokens)
        file = folder / _GRAPH
        return Int8Encoder(file, layout, together=manifest.context == "together")
    except Exception:  # Neither tokenizers nor ONNX Runtime has a narrower class.
        raise InputError(f"{file} is damaged. Copy it again.") from None


def scoring_files(folder: Path) -> list[Path]:
    """Those that decide a score, in order of name."""
    return [folder / name for name in SCORING_FILES if (folder / name).is_file()]


def stamp(folder: Path) -> list[tuple[int, int, int]]:
    """It changes when a model is replaced."""
    try:
        return [(s.st_ino, s.st_size, s.st_mtime_ns) for s in map(Path.stat, scoring_files(folder))]
    except OSError:
        return []


def model_digest(folder: Path) -> str:
    """The SHA-256 of what `sha256sum` prints for the files that decide a score."""
    listing = ""
    for file in scoring_files(folder):
        with file.open("rb") as stream:
            listing += f"{hashlib.file_digest(stream, 'sha256').hexdigest()}  {file.name}\n"
    return hashlib.sha256(listing.encode()).hexdigest()


def _require(folder: Path, *names: str) -> None:
    if missing := [name for name in names if not (folder / name).is_file()]:
        raise InputError(
            f"{folder} is not a whole model: it lacks {', '.join(missing)}. Give the `model` "
            "folder of a finished run; a checkpoint has no classifier or calibration yet."
        )
