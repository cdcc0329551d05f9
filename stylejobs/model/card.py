"""The model card: a model's data, recipe and scores, in Markdown."""

from collections.abc import Sequence
from dataclasses import astuple

from stylejobs.model.manifest import Manifest, VerifierManifest
from stylejobs.pairs.counts import Count, TextCount
from stylejobs.tables import table

_USES = {
    "change": """\
# Style change detector

It gives a document the probability that it has several authors, and each boundary between two
{unit}s the probability that the author changes there.

    stylejobs detect --model PATH_TO_THIS_FOLDER document.txt

A flagged boundary is a reason to look, and no proof of who wrote what. Probabilities and error
rates hold for documents like those below. In another genre or language, or where changes are
rarer, a larger share of the flags will be wrong. A change of topic can look like one of author.""",
    "verify": """\
# Authorship verifier

It weighs whether one person wrote some known texts and a questioned one.

    stylejobs verify --model PATH_TO_THIS_FOLDER --known a.txt b.txt --questioned c.txt

An answer is evidence, and no proof. Probabilities start from even odds, and hold for texts like
those below. For another genre or language, first run `stylejobs calibrate` on examples of it. The
model was not tested against imitation or disguise.""",
}

_CARD = """\
---
library_name: transformers
tags: [stylejobs, authorship-analysis]
---

{use}

## Scores

{scores}

## Training data

{data}

`held_out` chose the checkpoint (Spearman {spearman:.3f} at epoch {epoch:.2g}), and the calibration
and thresholds that training gave. Any `leaked` data shares text or an author with another part,
and was left out, like `unused` data and `disputed` texts, which stand under two names.

## Recipe: {recipe}

{settings}
"""


def model_card(manifest: Manifest) -> str:
    training = manifest.training
    if manifest.calibrated_on:
        scores = (
            "None: this model was calibrated anew, on the data in this table. Measure it with "
            f"`stylejobs evaluate` on other examples.\n\n{data_table(manifest.calibrated_on)}"
        )
    else:
        scores = (
            "On the `validation` part, which had no say in the weights, the calibration or the "
            f"thresholds.\n\n{score_table(manifest)}"
        )
    if own := manifest.int8:
        scores += (
            f"\n\nIn int8, {own.equal_decisions:.2%} of {own.boundaries:,} held-out decisions "
            f"equal those in float32, and F1 differs by {own.f1_gap:.4f}. So on a CPU this "
            f"model scores in {'int8' if own.faithful else 'float32'}."
        )
    return _CARD.format(
        use=_USES[manifest.task].format(unit=getattr(manifest, "unit", "")),
        recipe=training.origin.recipe,
        scores=scores,
        data=data_table(training.origin.data),
        settings=table(["setting", "value"], [(k, str(v)) for k, v in training.settings.items()]),
        **training.checkpoint,
    )


def data_table(counts: Sequence[Count] | Sequence[TextCount]) -> str:
    header = [name.replace("_", " ") for count in counts[:1] for name in vars(count)]
    return table(header, list(map(astuple, counts)))


def score_table(manifest: Manifest) -> str:
    if isinstance(manifest, VerifierManifest):
        header = ["AUC", "c@1", "F0.5u", "F1", "Brier", "overall", "Cllr", "unanswered"]
        header += ["false same", "false different"]
        rows = [
            (corpus, point, *astuple(measures))
            for corpus, scores in manifest.validation.items()
            for point, measures in scores.items()
        ]
    else:
        header = ["macro-F1", "changes found", "false alarms"]
        rows = [
            (
                corpus,
                point,
                score.f1,
                f"{score.found:,} of {score.changes:,}",
                f"{score.false_alarms:,} of {score.boundaries - score.changes:,}",
            )
            for corpus, scores in manifest.validation.items()
            for point, score in scores.items()
        ]
    scores = table(["corpus", "operating point", *header], rows)
    if isinstance(manifest, VerifierManifest) or not manifest.single_author:
        return scores
    header = ["one author, cautious", "texts", "flagged", "boundaries", "flagged"]
    rows = [(corpus, *astuple(own)) for corpus, own in manifest.single_author.items()]
    return f"{scores}\n\n{table(header, rows)}"
