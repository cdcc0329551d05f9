"""One rank's part of a whole run: encoder, head, calibration, scores and model folder.

Every rank makes the same call. A sweep's trial, which has `rungs`, ends at its held-out score, so
that `validation` stays untouched.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np
from accelerate import Accelerator
from accelerate.utils import broadcast, broadcast_object_list, gather_object

from stylejobs.documents.scripts import common_scripts, count_letters
from stylejobs.model.encoder import Encoder
from stylejobs.model.folder import save_model
from stylejobs.model.graphs import FLOAT32
from stylejobs.model.heads import TorchDetector
from stylejobs.model.manifest import DetectorManifest, Origin, Training, VerifierManifest
from stylejobs.model.pieces import Embedder
from stylejobs.model.pretrained import revision_of
from stylejobs.model.rules import Examine
from stylejobs.pairs.examples import Example
from stylejobs.pairs.piles import Pile
from stylejobs.pairs.splits import Part
from stylejobs.pairs.table import BundleTable
from stylejobs.training.classifier import train_classifier
from stylejobs.training.detector import examine_shared, validate
from stylejobs.training.fidelity import check_detector, check_verifier
from stylejobs.training.frozen import embed, join_ranks
from stylejobs.training.graphs import Graphs, detector_graphs, verifier_graphs
from stylejobs.training.loop import Reporter, fine_tune
from stylejobs.training.network import Network
from stylejobs.training.rules import cached, fit_rules, judged_part
from stylejobs.training.settings import Settings
from stylejobs.training.stylometer import train_stylometer
from stylejobs.training.verifier import fit_verifier, score_piles

_SCRIPT_SAMPLE_ROWS = 1000
_SCRIPT_SAMPLE_TEXTS = 8


def train_detector(
    accelerator: Accelerator,
    settings: Settings,
    origin: Origin,
    train: BundleTable,
    held_out: BundleTable,
    examples: Callable[[Part], Iterable[Example]],
    reporter: Reporter,
    rungs: Sequence[float] = (),
) -> float:
    """Return the held-out macro-F1."""
    network, training = _fine_tuned(accelerator, settings, origin, train, held_out, reporter, rungs)
    if settings.frozen_epochs:
        _fit_classifier(accelerator, network, train, held_out, reporter)
    training_examples = list(examples("train"))
    stylometer = network.teacher.stylometer if network.teacher else None
    if settings.stylometry and not stylometer:
        progress = partial(reporter.log, "stylometer")
        stylometer = train_stylometer(training_examples, network.corpora, settings.seed, progress)
        stylometer.load_state_dict(gather_object([stylometer.state_dict()])[0])
    encoder = network.encoder
    detector = TorchDetector(network.classifier, network.experts, stylometer)

    def examiner(encoder: Encoder, stage: str) -> Examine:
        return partial(examine_shared, accelerator, encoder, detector, partial(reporter.log, stage))

    scripts, checks = _scripts(network, train), list(examples("held_out"))
    exact = partial(cached, {}, examiner(encoder, "calibration"))
    judged = partial(judged_part, scripts, settings.unit)
    rules, f1 = fit_rules(checks, exact, judged)
    if rungs:
        return f1

    export = partial(detector_graphs, encoder, detector, training_examples, checks)
    graphs = _exported(accelerator, reporter, export) if settings.int8 else {}
    rounded = check_detector(
        graphs, encoder, checks, judged, rules, exact, partial(examiner, stage="int8")
    )
    manifest = DetectorManifest(
        context=settings.context,
        max_tokens=settings.max_tokens,
        scripts=scripts,
        unit=settings.unit,
        classifier=settings.classifier,
        classifier_product=settings.classifier_product,
        stylometry=settings.stylometry,
        experts=network.corpora,
        calibration=rules,
        int8=rounded.fidelity,
        exported=FLOAT32 in graphs,
        training=training,
    )
    manifest.validation, manifest.single_author = validate(
        accelerator,
        examples("validation"),
        partial(detector.evidence, rounded.scorer(encoder)),
        manifest,
        partial(reporter.log, "validation"),
    )
    reporter.keep("model", partial(save_model, encoder, detector, manifest, graphs=rounded.graphs))
    return f1


def train_verifier(
    accelerator: Accelerator,
    settings: Settings,
    origin: Origin,
    train: BundleTable,
    held_out: BundleTable,
    piles: Callable[[], Iterable[Pile]],
    reporter: Reporter,
    rungs: Sequence[float] = (),
) -> float:
    """Return PAN's held-out `overall`. `piles` are those that calibrate and score the model."""
    network, training = _fine_tuned(accelerator, settings, origin, train, held_out, reporter, rungs)

    def embedder(encoder: Encoder, stage: str) -> Embedder:
        def embed_shared(texts: Sequence[str]) -> np.ndarray:
            with accelerator.split_between_processes(list(texts)) as share:
                own = encoder.embed(share, partial(reporter.log, stage))
            return np.concatenate(gather_object([own]))

        return embed_shared

    encoder = network.encoder
    fitted = fit_verifier(
        [pile for pile in piles() if pile.part == "held_out"],
        [pile for pile in piles() if pile.part == "reference"],
        embedder(encoder, "calibration"),
        settings.seed,
        fused=settings.evidence == "fused",
    )
    if rungs:
        return fitted.overall

    export = partial(verifier_graphs, encoder, fitted)
    graphs = _exported(accelerator, reporter, export) if settings.int8 else {}
    rounded = check_verifier(graphs, encoder, fitted, partial(embedder, stage="int8"))
    reference, fusion = fitted.reference, fitted.fusion
    reported = (pile for pile in piles() if pile.part in ("validation", "seen"))
    embed_reported = embedder(rounded.scorer(encoder), "validation")
    manifest = VerifierManifest(
        context=settings.context,
        max_tokens=settings.max_tokens,
        scripts=_scripts(network, train),
        fusion=fusion,
        int8=rounded.fidelity,
        exported=FLOAT32 in graphs,
        validation=score_piles(reported, reference, fusion, embed_reported, settings.seed),
        training=training,
    )
    reporter.keep("model", partial(save_model, encoder, reference, manifest, graphs=rounded.graphs))
    return fitted.overall


def _exported(accelerator: Accelerator, reporter: Reporter, export: Callable[[], Graphs]) -> Graphs:
    """Every rank gets the first one's graphs."""
    reporter.log("int8", 0.0)
    return broadcast_object_list([export() if accelerator.is_main_process else None])[0]


def _fine_tuned(
    accelerator: Accelerator,
    settings: Settings,
    origin: Origin,
    train: BundleTable,
    held_out: BundleTable,
    reporter: Reporter,
    rungs: Sequence[float],
) -> tuple[Network, Training]:
    network = Network(settings, train.corpora)
    folder = Path(settings.encoder)
    return network, Training(
        origin=origin,
        # A model is passed around, and should not tell where its maker keeps files.
        settings=asdict(settings) | ({"encoder": folder.name} if folder.is_absolute() else {}),
        encoder_revision=revision_of(settings.encoder),
        precision="bf16" if accelerator.mixed_precision == "bf16" else "float32",
        workers=accelerator.num_processes,
        checkpoint=fine_tune(accelerator, network, train, held_out, reporter, rungs),
    )


def _scripts(network: Network, train: BundleTable) -> list[str]:
    """Those of a sample of the training texts."""
    rows = np.random.default_rng(0).permutation(len(train))[:_SCRIPT_SAMPLE_ROWS].tolist()
    texts = [text for row in rows for text in train[row].texts[:_SCRIPT_SAMPLE_TEXTS]]
    return common_scripts(count_letters(" ".join(network.encoder.layout.decode(texts))))


def _fit_classifier(
    accelerator: Accelerator,
    network: Network,
    train: BundleTable,
    held_out: BundleTable,
    reporter: Reporter,
) -> None:
    settings, encoder, classifier = network.settings, network.encoder, network.classifier
    all_pairs = settings.classifier_pairs == "all"
    rows = np.random.default_rng(settings.seed).permutation(len(train))
    if settings.classifier_max_pairs:
        sizes = (train.pair_counts if all_pairs else train.text_counts - 1)[rows]
        before = sizes.cumsum() - sizes
        rows = rows[before < settings.classifier_max_pairs]

    progress = partial(reporter.log, "embed train")
    with accelerator.autocast():
        examples = join_ranks(list(embed(encoder, train, rows, progress, all_pairs=all_pairs)))
    progress = partial(reporter.log, "embed held-out")
    checks = join_ranks(list(embed(encoder, held_out, np.arange(len(held_out)), progress)))
    examples, checks = examples.to(accelerator.device), checks.to(accelerator.device)

    # Every rank trains it, so that none waits in a collective until that times out. Rounding may
    # differ between machines, so all then take rank 0's.
    train_classifier(classifier, examples, checks, settings, reporter)
    broadcast([parameter.data for parameter in classifier.parameters()])
