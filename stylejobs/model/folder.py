"""Writing and opening a model folder. Nothing in it is a pickle."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from safetensors.numpy import load_file, save_file

from stylejobs.corpora.sources import Task
from stylejobs.errors import InputError
from stylejobs.model.card import model_card
from stylejobs.model.detector import Detector
from stylejobs.model.encoder import Encoder
from stylejobs.model.graphs import (
    CLASSIFIER,
    FLOAT32,
    INT8,
    STYLOMETER,
    Graph,
    GraphDetector,
    GraphEncoder,
)
from stylejobs.model.manifest import MANIFEST, Manifest, VerifierManifest, read_manifest
from stylejobs.model.reference import Reference
from stylejobs.model.tokens import TokenLayout

if TYPE_CHECKING:  # torch and transformers take seconds to import.
    from stylejobs.model.heads import TorchDetector
    from stylejobs.model.transformer import TorchEncoder

_HEADS = {"change": "classifier.safetensors", "verify": "reference.safetensors"}
_REQUIRED = (
    MANIFEST,
    "config.json",
    "model.safetensors",
    "tokenizer.json",
    "tokenizer_config.json",
)
SCORING_FILES = sorted([*_REQUIRED, *_HEADS.values(), INT8, FLOAT32, CLASSIFIER, STYLOMETER])

Head = Detector | Reference
"""What turns embeddings into a task's evidence."""
type TorchHead = "TorchDetector | Reference"


def save_model(
    encoder: "TorchEncoder",
    head: TorchHead,
    manifest: Manifest,
    folder: Path,
    graphs: Mapping[str, bytes] = {},
) -> None:
    from stylejobs.model.pretrained import save_encoder

    save_encoder(encoder, folder)
    for name, graph in graphs.items():
        (folder / name).write_bytes(graph)
    save_file(head.arrays(), folder / _HEADS[manifest.task])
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


def open_model(
    folder: Path, *, int8: bool = True, gpu: bool = False
) -> tuple[Encoder, Head, Manifest]:
    """On a CPU, from what graphs the model has."""
    heads = [name for name in _HEADS.values() if (folder / name).is_file()]
    _require(folder, MANIFEST, *(heads or [" or ".join(_HEADS.values())]), *_REQUIRED[1:])
    manifest = read_manifest(folder)
    _require(folder, _HEADS[manifest.task])
    if gpu:
        return *open_in_torch(folder, manifest, "cuda"), manifest
    rounded = int8 and scores_in_int8(manifest)
    encoder = _graph_encoder(folder, manifest, INT8) if rounded else open_float32(folder, manifest)
    if isinstance(manifest, VerifierManifest) or not manifest.exported:
        return encoder, open_head(folder, manifest, encoder.width), manifest
    names = [CLASSIFIER, STYLOMETER] if manifest.stylometry else [CLASSIFIER]
    with _reading(folder, _HEADS["change"]) as file:
        rarity = load_file(file)["stylometer.rarity"] if manifest.stylometry else None
    return encoder, GraphDetector({n: _graph(folder, n) for n in names}, rarity), manifest


def open_in_torch(
    folder: Path, manifest: Manifest, device: str = "cpu"
) -> tuple["TorchEncoder", TorchHead]:
    encoder = _torch_encoder(folder, manifest).to(device)
    head = open_head(folder, manifest, encoder.width)
    if not isinstance(head, Reference):
        head.classifying.to(device)  # The stylometer stays on the CPU.
    return encoder, head


def open_head(folder: Path, manifest: Manifest, width: int) -> TorchHead:
    if isinstance(manifest, VerifierManifest):
        with _reading(folder, _HEADS["verify"]) as file:
            return Reference.of_arrays(load_file(file), manifest.fusion.views)
    from stylejobs.model.heads import TorchDetector

    with _reading(folder, _HEADS["change"]) as file:
        return TorchDetector.of_arrays(load_file(file), manifest, width)


def open_float32(folder: Path, manifest: Manifest) -> Encoder:
    """For a CPU."""
    if manifest.exported:
        return _graph_encoder(folder, manifest, FLOAT32)
    return _torch_encoder(folder, manifest)


def checked_task(folder: Path) -> Task:
    """Open all that a replica may need on a CPU, so that a damaged model fails at the start."""
    manifest = open_model(folder)[2]
    if scores_in_int8(manifest):
        open_float32(folder, manifest)
    return manifest.task


def scores_in_int8(manifest: Manifest) -> bool:
    return bool(manifest.int8 and manifest.int8.faithful)


def _torch_encoder(folder: Path, manifest: Manifest) -> "TorchEncoder":
    from stylejobs.model.pretrained import open_encoder

    together = manifest.context == "together"
    return open_encoder(str(folder), together=together, max_tokens=manifest.max_tokens).eval()


def _graph_encoder(folder: Path, manifest: Manifest, name: str) -> Encoder:
    with _reading(folder, "tokenizer.json") as file:
        layout = TokenLayout.from_json(file.read_text(encoding="utf-8"), manifest.max_tokens)
    return GraphEncoder(_graph(folder, name), layout, together=manifest.context == "together")


def _graph(folder: Path, name: str) -> Graph:
    with _reading(folder, "model.safetensors") as file:
        weights = load_file(file) if name == FLOAT32 else {}
    with _reading(folder, name) as file:
        return Graph(file, weights)


@contextmanager
def _reading(folder: Path, name: str) -> Iterator[Path]:
    _require(folder, name)
    try:
        yield (file := folder / name)
    except MemoryError:
        raise
    except Exception:  # Neither tokenizers nor ONNX Runtime has a narrower class.
        raise InputError(f"{file} is damaged, or is another model's. Copy it again.") from None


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
