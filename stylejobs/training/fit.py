"""One rank's part of a whole run: encoder, classifier, calibration, scores and model folder."""

from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np
from accelerate import Accelerator
from accelerate.utils import broadcast

from stylejobs.evaluation.metrics import score
from stylejobs.model.calibration import Calibration, calibrate
from stylejobs.model.folder import save_model
from stylejobs.model.manifest import Manifest, Origin, Scores, Training
from stylejobs.model.pretrained import revision_of
from stylejobs.pairs.shard import Shard
from stylejobs.training.classifier import log_odds, train_classifier
from stylejobs.training.frozen import embed, join_ranks, score_boundaries
from stylejobs.training.loop import Reporter, fine_tune
from stylejobs.training.network import Network
from stylejobs.training.settings import Settings


def fit(
    accelerator: Accelerator,
    settings: Settings,
    origin: Origin,
    train: Shard,
    held_out: Shard,
    validation: Shard,
    reporter: Reporter,
) -> None:
    """Every rank calls this with its shards. The last checkpoint is the model folder."""
    network = Network(settings)
    revision = revision_of(settings.encoder)
    best = fine_tune(accelerator, network, train, held_out, reporter)
    calibration = _fit_classifier(accelerator, network, train, held_out, reporter)

    # In float32 and through the same windows as `detect`, so that it gives this score again.
    odds, style_change, corpora = score_boundaries(
        network.encoder, validation, network.classifier, partial(reporter.log, "validation")
    )
    probabilities = calibration.probabilities(odds)
    scores: dict[str, Scores] = {}
    for corpus in sorted(set(corpora)):
        own = corpora == corpus
        scores[corpus] = {
            point: score(style_change[own], calibration.decisions(probabilities[own], point))
            for point in calibration.thresholds
        }

    folder = Path(settings.encoder)
    manifest = Manifest(
        context=settings.context,
        max_tokens=settings.max_tokens,
        classifier_product=settings.classifier_product,
        calibration=calibration,
        validation=scores,
        training=Training(
            origin=origin,
            # A model is passed around, and should not tell where its maker keeps files.
            settings=asdict(settings) | ({"encoder": folder.name} if folder.is_absolute() else {}),
            encoder_revision=revision,
            precision="bf16" if accelerator.mixed_precision == "bf16" else "float32",
            workers=accelerator.num_processes,
            checkpoint=best,
        ),
    )
    write = partial(save_model, network.encoder, network.classifier, manifest)
    reporter.checkpoint("model", best, write)


def _fit_classifier(
    accelerator: Accelerator, network: Network, train: Shard, held_out: Shard, reporter: Reporter
) -> Calibration:
    settings, encoder, classifier = network.settings, network.encoder, network.classifier
    all_pairs = settings.classifier_pairs == "all"
    rows = np.random.default_rng(settings.seed).permutation(len(train))
    if settings.classifier_max_pairs:
        sizes = (train.pair_counts if all_pairs else train.text_counts - 1)[rows]
        before = sizes.cumsum() - sizes
        rows = rows[before < settings.classifier_max_pairs / accelerator.num_processes]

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
    return calibrate(log_odds(classifier, checks).numpy(), checks.style_change)
