"""Fitting a trained model to other labelled examples, with its encoder left as it is."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
from tqdm import tqdm

from stylejobs.corpora.sources import Source, find_sources
from stylejobs.model.calibration import calibrate
from stylejobs.model.folder import Head, save_model
from stylejobs.model.manifest import DetectorManifest, Manifest, VerifierManifest
from stylejobs.model.reference import Reference
from stylejobs.pairs import local, text_stages
from stylejobs.scoring.model import Model
from stylejobs.storage import Place
from stylejobs.training.output import Output
from stylejobs.training.run import Run
from stylejobs.training.verifier import fit_verifier

_DOCUMENTS_A_BATCH = 64
_MAX_TEXTS = 1500


def recalibrate(model: Model, data: Sequence[str | Path], output: Output) -> None:
    """Publish the fitted model. A validation split in `data` stays unread, for `evaluate`."""
    sources = [s for s in find_sources(data, model.manifest.task) if not s.validation]
    head: Head
    manifest: Manifest
    if isinstance(model.manifest, VerifierManifest):
        head, manifest = _verifier(model, model.manifest, sources)
    else:
        head, manifest = model.head, _detector(model, model.manifest, sources)
    run = Run(output.new_folder("run-"))
    with tempfile.TemporaryDirectory() as folder:
        save_model(model.encoder, head, manifest, Path(folder))
        run.keep("model", Place.of(folder).files())
    output.publish(run)
    run.folder.remove()


def _verifier(
    model: Model, manifest: VerifierManifest, sources: list[Source]
) -> tuple[Reference, VerifierManifest]:
    rows, counts = local.read_piles(sources, _MAX_TEXTS)
    piles = list(text_stages.piles_in(rows))
    reference, fusion, _ = fit_verifier(piles, [], model.encoder.embed, seed=0, fused=True)
    changes = {"fusion": fusion, "validation": {}, "calibrated_on": counts}
    return reference, manifest.model_copy(update=changes)


def _detector(model: Model, manifest: DetectorManifest, sources: list[Source]) -> DetectorManifest:
    documents, counts = local.read_documents(sources)
    batches = tqdm(documents.to_batches(_DOCUMENTS_A_BATCH), desc="scoring", disable=None)
    odds = [model.log_odds(batch["paragraphs"].to_pylist()) for batch in batches]
    style_change = pc.list_flatten(documents["changes"]).to_numpy() == 1
    calibration = calibrate(np.concatenate([own for batch in odds for own in batch]), style_change)
    changes = {"calibration": calibration, "validation": {}, "calibrated_on": counts}
    return manifest.model_copy(update=changes)
