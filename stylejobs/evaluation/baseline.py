"""The usual baseline of PAN's verification tasks: the cosine of character 4-gram tf-idf."""

from collections.abc import Callable, Iterable
from itertools import islice

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from stylejobs.corpora.cases import Case

_VOCABULARY_CASES = 2000


def similarities(cases: Callable[[], Iterable[Case]]) -> np.ndarray:
    """One cosine for each case. `cases` is called twice, so that they need not fit in memory."""
    vectorizer = TfidfVectorizer(analyzer="char", ngram_range=(4, 4), max_features=3000)
    sample = (text for case in islice(cases(), _VOCABULARY_CASES) for text in _sides(case))
    vectorizer.fit(dict.fromkeys(sample))
    vectors = (vectorizer.transform(_sides(case)) for case in cases())
    return np.array([sides[0].multiply(sides[1]).sum() for sides in vectors])


def as_answers(cosines: np.ndarray, same_author: np.ndarray) -> np.ndarray:
    """Probabilities fitted on the very labels that score them, which flatters the baseline."""
    scaled = ((cosines - cosines.mean()) / (cosines.std() or 1))[:, None]
    fitted = LogisticRegression(class_weight="balanced").fit(scaled, same_author)
    # A falling line would turn an AUC below 0.5 into one above it.
    return 1 / (1 + np.exp(-scaled[:, 0] * max(fitted.coef_[0, 0], 1e-3) - fitted.intercept_[0]))


def _sides(case: Case) -> list[str]:
    # sklearn would count each line end that is not CRLF as a character of its own.
    return [" ".join(text.split()) for text in ("\n".join(case.known), case.questioned)]
