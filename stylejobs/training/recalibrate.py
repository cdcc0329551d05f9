"""Fitting a trained model to other labelled examples, with its encoder left as it is."""

import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from tqdm import tqdm

from stylejobs.corpora.sources import Source, find_sources
from stylejobs.model.detector import Detector
from stylejobs.model.encoder import Encoder
from stylejobs.model.folder import Head, save_model
from stylejobs.model.manifest import FORMAT_VERSION, DetectorManifest, Manifest, VerifierManifest
from stylejobs.model.reference import Reference
from stylejobs.model.rules import Evidence
from stylejobs.pairs import local, text_stages
from stylejobs.pairs.examples import examples_in
from stylejobs.scoring.model import Model
from stylejobs.storage import Place
from stylejobs.training.fidelity import (
    check_detector,
    check_verifier,
    detector_graph,
    verifier_graph,
)
from stylejobs.training.output import Output
from stylejobs.training.rules import cached, fit_rules, judged_part
from stylejobs.training.run import Run
from stylejobs.training.verifier import fit_verifier

_DOCUMENTS_A_BATCH = 64
_MAX_TEXTS = 1500


def recalibrate(model: Model, data: Sequence[str | Path], output: Output) -> None:
    """Publish the fitted model. A validation split in `data` stays unread, for `evaluate`.

    An int8 graph is made anew, and has to prove itself on these texts and under the new fit.
    """
    sources = [s for s in find_sources(data, model.manifest.task) if not s.validation]
    head: Head
    manifest: Manifest
    if isinstance(model.manifest, VerifierManifest):
        head, manifest, graph = _verifier(model, model.manifest, sources)
    else:
        head, (manifest, graph) = model.head, _detector(model, model.manifest, sources)
    run = Run(output.new_folder("run-"))
    with tempfile.TemporaryDirectory() as folder:
        save_model(model.float32, head, manifest, Path(folder), graph)
        run.keep("model", Place.of(folder).files())
    output.publish(run)
    run.folder.remove()


def _verifier(
    model: Model, manifest: VerifierManifest, sources: list[Source]
) -> tuple[Reference, VerifierManifest, bytes | None]:
    rows, counts = local.read_piles(sources, _MAX_TEXTS)
    piles, encoder = list(text_stages.piles_in(rows)), model.float32
    fitted = fit_verifier(piles, [], encoder.embed, seed=0, fused=True)
    graph = verifier_graph(encoder, fitted) if manifest.training.settings.get("int8") else None
    rounded = check_verifier(graph, encoder, fitted, lambda own: own.embed)
    changes = {"fusion": fitted.fusion, "int8": rounded.fidelity, "calibrated_on": counts}
    changed = manifest.model_copy(update={**changes, "validation": {}})
    return fitted.reference, changed, rounded.graph


def _detector(
    model: Model, manifest: DetectorManifest, sources: list[Source]
) -> tuple[DetectorManifest, bytes | None]:
    detector = model.head
    assert isinstance(detector, Detector)

    def examine(encoder: Encoder, documents: Sequence[Sequence[str]]) -> list[Evidence]:
        starts = tqdm(range(0, len(documents), _DOCUMENTS_A_BATCH), desc="scoring", disable=None)
        batches = (documents[start : start + _DOCUMENTS_A_BATCH] for start in starts)
        return [own for batch in batches for own in detector.evidence(encoder, batch)]

    table, counts = local.read_documents(sources, manifest.unit)
    examples, encoder = list(examples_in([table], "held_out")), model.float32
    exact = partial(cached, {}, partial(examine, encoder))
    judged = partial(judged_part, manifest.scripts, manifest.unit)
    rules, _ = fit_rules(examples, exact, judged)
    wanted = manifest.training.settings.get("int8")
    graph = detector_graph(encoder, detector, examples, examples) if wanted else None
    rounded = check_detector(
        graph, encoder, examples, judged, rules, exact, lambda e: partial(examine, e)
    )
    changes = {"calibration": rules, "int8": rounded.fidelity, "calibrated_on": counts}
    # The rules may weigh terms that the release which trained the model does not know.
    reset = {"validation": {}, "single_author": {}, "format_version": FORMAT_VERSION}
    return manifest.model_copy(update={**changes, **reset}), rounded.graph
