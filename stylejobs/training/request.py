"""What a user asks of a training job or a sweep, checked as far as it can be without Ray."""

import hashlib
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Literal

from stylejobs.corpora.demo import write_demo
from stylejobs.corpora.sources import Source, find_sources
from stylejobs.model.tokens import TokenLayout
from stylejobs.storage import Content, Place
from stylejobs.training.output import Output
from stylejobs.training.settings import Settings


@dataclass(frozen=True, kw_only=True)
class Request:
    data: Sequence[str]
    recipe: str
    settings: Settings
    output: Output
    workers: int
    least_workers: int
    device: Literal["auto", "cpu", "gpu"]
    checkpoint_s: float

    @contextmanager
    def sources(self) -> Iterator[list[Source]]:
        """Those of `data`, or of the demo corpus if there is none."""
        with tempfile.TemporaryDirectory() as scratch:
            folder = self.output.folder.local or Path(scratch)
            yield find_sources(self.data or [write_demo(folder)], self.settings.task)


@dataclass(frozen=True)
class Base:
    """The pretrained encoder that a run starts from."""

    layout: TokenLayout
    folder: Path | None
    version: str | None
    """Its commit on the Hub, or a hash of its folder."""

    @classmethod
    def of(cls, settings: Settings) -> "Base":
        from stylejobs.model.pretrained import inspect_encoder, revision_of  # Imports torch.
        from stylejobs.training.teacher import teacher_manifest

        if settings.teacher_weight:
            teacher_manifest(settings)
        folder = Path(settings.encoder).expanduser().resolve()
        name = str(folder) if folder.is_dir() else settings.encoder
        _, tokenizer = inspect_encoder(name, settings.layers, settings.max_tokens)
        layout = TokenLayout.of(tokenizer.backend_tokenizer, settings.max_tokens)
        if folder.is_dir():
            return cls(layout, folder, _digest(_files(folder).values()))
        return cls(layout, None, revision_of(name))

    def files(self) -> dict[PurePosixPath, Content]:
        return _files(self.folder) if self.folder else {}


def _files(folder: Path) -> dict[PurePosixPath, Content]:
    """transformers reads nothing in a subfolder."""
    place = Place.of(folder)
    return {n: (place / n).content() for n, info in place.listing().items() if info.is_file}


def _digest(contents: Iterable[Content]) -> str:
    digest = hashlib.sha256()
    for content in contents:
        for piece in content:
            digest.update(piece)
    return digest.hexdigest()[:12]
