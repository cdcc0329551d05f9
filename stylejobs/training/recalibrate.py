"""Fitting a trained model to other labelled examples, with its encoder left as it is."""

import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from tqdm import tqdm

from stylejobs.corpora.sources import Source, find_sources
from stylejobs.model.encoder import Encoder
from stylejobs.model.folder import open_in_torch, save_model
from stylejobs.model.graphs import FLOAT32
from stylejobs.model.heads import TorchDetector
from stylejobs.model.manifest import FORMAT_VERSION, DetectorManifest, Manifest, VerifierManifest
from stylejobs.model.reference import Reference
from stylejobs.model.rules import Evidence
from stylejobs.model.transformer import TorchEncoder
from stylejobs.pairs import local, text_stages
from stylejobs.pairs.examples import examples_in
from stylejobs.scoring.model import Model
from stylejobs.storage import Place
from stylejobs.training.fidelity import check_detector, check_verifier
from stylejobs.training.graphs import Graphs, detector_graphs, verifier_graphs
from stylejobs.training.output import Output
from stylejobs.training.rules import cached, fit_rules, judged_part
from stylejobs.training.run import Run
from stylejobs.training.verifier import fit_verifier

_DOCUMENTS_A_BATCH = 64
_MAX_TEXTS = 1500


def recalibrate(model: Model, data: Sequence[str | Path], output: Output) -> None:
    """Publish the fitted model. A validation split in `data` stays unread, for `evaluate`.

    The graphs are made anew. One in int8 has to prove itself on these texts and under the new fit.
    """
    sources = [s for s in find_sources(data, model.manifest.task) if not s.validation]
    encoder, head = model.encoder, model.head
    if not (isinstance(encoder, TorchEncoder) and isinstance(head, TorchDetector | Reference)):
        encoder, head = open_in_torch(model.folder, model.manifest)
    manifest: Manifest
    if isinstance(model.manifest, VerifierManifest):
        head, manifest, graphs = _verifier(encoder, model.manifest, sources)
    else:
        assert isinstance(head, TorchDetector)
        manifest, graphs = _detector(encoder, head, model.manifest, sources)
    manifest.exported = FLOAT32 in graphs
    run = Run(output.new_folder("run-"))
    with tempfile.TemporaryDirectory() as folder:
        save_model(encoder, head, manifest, Path(folder), graphs)
        run.keep("model", Place.of(folder).files())
    output.publish(run)
    run.folder.remove()


def _verifier(
    encoder: TorchEncoder, manifest: VerifierManifest, sources: list[Source]
) -> tuple[Reference, VerifierManifest, Graphs]:
    rows, counts = local.read_piles(sources, _MAX_TEXTS)
    piles = list(text_stages.piles_in(rows))
    fitted = fit_verifier(piles, [], encoder.embed, seed=0, fused=True)
    graphs = verifier_graphs(encoder, fitted) if manifest.training.settings.get("int8") else {}
    rounded = check_verifier(graphs, encoder, fitted, lambda own: own.embed)
    changes = {"fusion": fitted.fusion, "int8": rounded.fidelity, "calibrated_on": counts}
    changed = manifest.model_copy(update={**changes, "validation": {}})
    return fitted.reference, changed, rounded.graphs


def _detector(
    encoder: TorchEncoder,
    detector: TorchDetector,
    manifest: DetectorManifest,
    sources: list[Source],
) -> tuple[DetectorManifest, Graphs]:
    def examine(encoder: Encoder, documents: Sequence[Sequence[str]]) -> list[Evidence]:
        starts = tqdm(range(0, len(documents), _DOCUMENTS_A_BATCH), desc="scoring", disable=None)
        batches = (documents[start : start + _DOCUMENTS_A_BATCH] for start in starts)
        return [own for batch in batches for own in detector.evidence(encoder, batch)]

    table, counts = local.read_documents(sources, manifest.unit)
    examples = list(examples_in([table], "held_out"))
    exact = partial(cached, {}, partial(examine, encoder))
    judged = partial(judged_part, manifest.scripts, manifest.unit)
    rules, _ = fit_rules(examples, exact, judged)
    wanted = manifest.training.settings.get("int8")
    graphs = detector_graphs(encoder, detector, examples, examples) if wanted else {}
    rounded = check_detector(
        graphs, encoder, examples, judged, rules, exact, lambda e: partial(examine, e)
    )
    changes = {"calibration": rules, "int8": rounded.fidelity, "calibrated_on": counts}
    # The rules may weigh terms that the release which trained the model does not know.
    reset = {"validation": {}, "single_author": {}, "format_version": FORMAT_VERSION}
    return manifest.model_copy(update={**changes, **reset}), rounded.graphs
