"""The model card: a model's data, recipe and scores, in Markdown."""

import re
from collections.abc import Sequence
from dataclasses import astuple

from stylejobs.model.manifest import Manifest, Origin

_CARD = """\
---
library_name: transformers
tags: [stylejobs, style-change-detection]
---

# Style change detector

A stylejobs model, trained with the recipe `{recipe}`. It gives each boundary between two
paragraphs the probability that the author changes there.

    stylejobs detect --model PATH_TO_THIS_FOLDER document.txt

A flagged boundary is a reason to look, and no proof of who wrote what. Probabilities and error
rates hold for documents like those below. In another genre or language, or where changes are
rarer, a larger share of the flags will be wrong. A change of topic can look like one of author.

## Scores

On the `validation` part, which had no say in the weights, the calibration or the thresholds.

{scores}

## Data

{data}

`held_out` chose the checkpoint (Spearman {spearman:.3f} at epoch {epoch:.2g}), the calibration
and the thresholds. Any `leaked` documents share text or an author with `validation`, and were left
out, like `unused` ones.

## Recipe

{settings}
"""


def model_card(manifest: Manifest) -> str:
    training = manifest.training
    return _CARD.format(
        recipe=training.origin.recipe,
        scores=score_table(manifest),
        data=data_table(training.origin),
        settings=_table(["setting", "value"], list(training.settings.items())),
        **training.checkpoint,
    )


def data_table(origin: Origin) -> str:
    header = ["corpus", "part", "documents", "paragraphs", "changes", "same pairs", "other pairs"]
    return _table(header, [astuple(count) for count in origin.data])


def score_table(manifest: Manifest) -> str:
    rows = [
        (
            corpus,
            point,
            f"{score.f1:.3f}",
            f"{score.found:,} of {score.changes:,}",
            f"{score.false_alarms:,} of {score.boundaries - score.changes:,}",
        )
        for corpus, scores in manifest.validation.items()
        for point, score in scores.items()
    ]
    return _table(["corpus", "operating point", "macro-F1", "changes found", "false alarms"], rows)


def _table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Aligned, so that it also reads well in a terminal."""
    cells = [list(header), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)


def _cell(value: object) -> str:
    """Corpus names come from file names, and must not act as markup or terminal codes."""
    text = f"{value:,}" if type(value) is int else str(value)
    return re.sub(r"[\\|<>\[\]`*]", r"\\\g<0>", re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text))
