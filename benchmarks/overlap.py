"""How well a change of vocabulary alone finds the changes in each tier's training documents.

python benchmarks/overlap.py pan24

The score is the tf-idf distance of two neighbours' content words. Below an AUC of 0.5, two authors'
paragraphs share more words than one author's do.
"""

from pathlib import Path

import click
import numpy as np
from pan import TIERS
from problems import read_problems
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import paired_cosine_distances


@click.command(help=__doc__)
@click.argument("year", type=Path)
def main(year: Path) -> None:
    for tier in TIERS:
        documents = read_problems(year / tier / "train")
        paragraphs = [text for own, _ in documents for text in own]
        words = TfidfVectorizer(stop_words="english").fit_transform(paragraphs)
        before = np.flatnonzero(np.concatenate([[1] * len(own) + [0] for _, own in documents]))
        distances = paired_cosine_distances(words[before], words[before + 1]).round(6)
        changes = np.concatenate([own for _, own in documents])
        print(f"{tier}: AUC {roc_auc_score(changes, distances):.3f}")


if __name__ == "__main__":
    main()
