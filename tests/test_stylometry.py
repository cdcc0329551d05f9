import random

import numpy as np
import pytest
import samples
from hypothesis import given
from hypothesis import strategies as st

from stylejobs.model.stylometry import CONTEXT_WIDTH, PAIR_WIDTH, Counted, rarity_of
from stylejobs.model.typesetting import plain


@given(st.lists(st.text(), min_size=2, max_size=5))
def test_any_text_has_finite_features(paragraphs):
    counted = Counted.of(paragraphs)
    features = counted.features(rarity_of([counted]))
    assert features.shape == (len(paragraphs) - 1, PAIR_WIDTH + CONTEXT_WIDTH)
    assert np.isfinite(features).all()


def test_a_word_processor_leaves_the_plain_text_as_it_was():
    assert plain(" “It’s  so…” — no–yes. ") == plain('"It\'s so..." -- no-yes.')


def test_typing_moves_benchmark_and_never_cautious(model):
    draw = random.Random(0)
    typed = [f'It\'s "so"... {samples.paragraph(1, draw)}' for _ in range(4)]
    pasted = typed[:2] + [text.replace('It\'s "so"...', "It’s  “so”…") + " " for text in typed[2:]]
    one, other = model.detect_many([typed, pasted])
    assert one.probabilities == pytest.approx(other.probabilities, abs=1e-6)
    one, other = model.head.evidence(model.encoder, [typed, pasted])
    assert one.log_odds["layout"] != pytest.approx(other.log_odds["layout"], abs=1e-3)
