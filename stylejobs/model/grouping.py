"""Who wrote what: telling when an author comes back."""

import numpy as np

_RECALLED_AUTHORS = 100
"""A run is compared with the latest authors only, so that time grows with the length alone."""


def group(embeddings: np.ndarray, changes: np.ndarray, same_author_similarity: float) -> list[int]:
    """The author of each run between changes, numbered from 0 in order of appearance.

    A run goes to the earlier author whose paragraphs have the highest mean cosine with its own, if
    that is above `same_author_similarity`. The author just before the change is no candidate.
    """
    runs = np.split(embeddings, np.flatnonzero(changes) + 1)
    sums, sizes = np.zeros_like(embeddings[: len(runs)]), np.zeros(len(runs))
    authors: list[int] = []
    known = 0
    for run in runs:
        earlier = np.arange(max(0, known - _RECALLED_AUTHORS), known)
        earlier = earlier[earlier != authors[-1]] if authors else earlier
        similarities = sums[earlier] @ run.mean(0) / sizes[earlier]
        returns = similarities.max(initial=-np.inf) > same_author_similarity
        authors.append(author := int(earlier[similarities.argmax()]) if returns else known)
        known += not returns
        sums[author] += run.sum(0)
        sizes[author] += len(run)
    return authors
