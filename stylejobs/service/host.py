"""A replica's models: scoring with them off the event loop, and replacing them while they serve."""

import asyncio
import logging
import traceback
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event
from typing import Any

import torch
from pydantic_core import to_json

from stylejobs.corpora.sources import Task
from stylejobs.documents.sentences import Unit, in_units
from stylejobs.errors import InputError
from stylejobs.model.calibration import OperatingPoint
from stylejobs.model.fetch import folder_of
from stylejobs.model.folder import stamp
from stylejobs.model.manifest import DetectorManifest
from stylejobs.report.page import Exhibit, detection_page, verdict_page
from stylejobs.scoring.detection import Detection
from stylejobs.scoring.inputs import AnyDocument, as_document
from stylejobs.scoring.model import AnyCase, Model
from stylejobs.service.api import NotHostedError
from stylejobs.service.batching import SharedPasses, abandoned
from stylejobs.service.schema import MAX_LINES, HostedModel, check_count, check_tasks

_WATCH_S = 1

log = logging.getLogger(__name__)


class Host:
    def __init__(self, models: Sequence[str], threads: int, max_requests: int) -> None:
        self._threads, self._compute = threads, _pool(1, threads)
        self._requests = _pool(max_requests, 1)
        self._folders = [folder_of(model) for model in models]
        self._loaded = [stamp(folder) for folder in self._folders]
        self._models = list(map(self._load, self._folders))
        check_tasks([model.manifest.task for model in self._models])

    async def call(self, method: str, *arguments: Any) -> bytes | InputError:
        """A refusal comes back as a value, because Ray Serve logs whatever is raised."""
        gone = Event()

        def work() -> bytes | InputError:
            abandoned.set(gone)
            try:
                return getattr(self, method)(*arguments)
            except InputError as error:
                return error
            except Exception as error:  # Its message may quote the text, and Serve would log that.
                frames = "".join(traceback.format_tb(error.__traceback__))
                raise RuntimeError(f"{type(error).__name__} at\n{frames}") from None

        try:
            return await asyncio.wrap_future(self._requests.submit(work))
        finally:
            gone.set()

    async def watch(self) -> None:
        """Take up a folder's new model once its files are still. Requests finish on the old one."""
        seen = list(self._loaded)
        while True:
            await asyncio.sleep(_WATCH_S)
            for number, folder in enumerate(self._folders):
                before, seen[number] = seen[number], await asyncio.to_thread(stamp, folder)
                if before == seen[number] != self._loaded[number]:
                    self._loaded[number] = seen[number]
                    await asyncio.to_thread(self._replace, number)

    def detect(
        self, documents: Sequence[AnyDocument], point: OperatingPoint, unit: Unit | None
    ) -> bytes:
        model = self._for("change")
        return _reply(model, _detected(model, documents, point, unit))

    def verify(self, cases: Sequence[AnyCase], point: OperatingPoint) -> bytes:
        model = self._for("verify")
        return _reply(model, model.verify_many(cases, point))

    def embed(self, texts: Sequence[str]) -> bytes:
        model = self._embedder()
        return _reply(model, [{"embedding": row.tolist()} for row in model.embed(texts)])

    def models(self) -> bytes:
        hosted = [
            HostedModel(
                recipe=model.manifest.training.origin.recipe,
                sha256=model.sha256,
                device="cuda" if model.encoder.on_gpu else "cpu",
                embeds=model is self._embedder(),
                **model.manifest.model_dump(include={"task", "scripts", "validation"}),
            )
            for model in self._models
        ]
        return to_json({"results": hosted})

    def detect_report(
        self, exhibits: Sequence[Exhibit], point: OperatingPoint, unit: Unit | None
    ) -> bytes:
        model = self._for("change")
        found = _detected(model, [exhibit.document for exhibit in exhibits], point, unit)
        return detection_page(model, exhibits, found, point).encode()

    def verify_report(self, exhibits: Sequence[Exhibit], point: OperatingPoint) -> bytes:
        model, (*known, questioned) = self._for("verify"), exhibits
        verdict = model.verify([exhibit.document for exhibit in known], questioned.document, point)
        return verdict_page(model, known, questioned, verdict, point).encode()

    def _for(self, task: Task) -> Model:
        for model in self._models:
            if model.manifest.task == task:
                return model
        raise NotHostedError(f"This service hosts no model that was trained with --task {task}.")

    def _embedder(self) -> Model:
        """The verifier if there is one, because it was trained on texts alone."""
        return max(self._models, key=lambda model: model.manifest.task == "verify")

    def _load(self, folder: Path) -> Model:
        model = Model(folder)
        embeds = model.manifest.task == "verify" or len(self._folders) == 1
        for encoder in {model.encoder, model.float32} if embeds else {model.encoder}:
            # Weights are mapped from their file, and would change if someone copied over it.
            for parameter in encoder.parameters() if isinstance(encoder, torch.nn.Module) else []:
                parameter.data = parameter.data.clone()
            encoder.use_threads(self._threads)
            encoder.shared_pass = SharedPasses(encoder, self._compute)
        # This also takes the hash, which must happen before the folder can change again.
        log.info("Loaded the %s model %s", model.manifest.task, model.sha256)
        return model

    def _replace(self, number: int) -> None:
        folder, task = self._folders[number], self._models[number].manifest.task
        try:
            model = self._load(folder)
            if model.manifest.task != task:
                raise InputError(f"It is not for --task {task}.")
        except Exception as error:  # Nothing in a new folder may take the old model down.
            log.warning("The new model in %s was not taken up: %s", folder, error)
        else:
            if stamp(folder) == self._loaded[number]:
                self._models[number] = model


def _detected(
    model: Model, documents: Sequence[AnyDocument], point: OperatingPoint, unit: Unit | None
) -> list[Detection]:
    """The gateway counts lines, and cannot know whether they will be cut into sentences."""
    assert isinstance(model.manifest, DetectorManifest)
    unit = unit or model.manifest.unit
    read = [in_units(as_document(own), unit) for own in documents]
    check_count(sum(len(document.paragraphs) for document in read), MAX_LINES, f"{unit}s")
    return model.detect_many(read, point, unit)


def _reply(model: Model, results: Sequence[object]) -> bytes:
    return to_json({"results": results, "model": model.sha256})


def _pool(workers: int, threads: int) -> ThreadPoolExecutor:
    """Each worker computes with this many threads. Only the encoder's should take all cores."""

    def set_threads() -> None:
        torch.get_num_threads()  # A thread's first call resets its count to the process's latest.
        torch.set_num_threads(threads)

    return ThreadPoolExecutor(workers, initializer=set_threads)
