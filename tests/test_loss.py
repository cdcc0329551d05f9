import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from stylejobs.training.loss import change_loss, cosent


def naive_cosent(similarities, same_author, scale):
    total = 1 + 0 * similarities.sum()
    for p, p_same in zip(similarities, same_author, strict=True):
        for n, n_same in zip(similarities, same_author, strict=True):
            if p_same and not n_same:
                total = total + torch.exp(scale * (n - p))
    return total.log()


@given(st.lists(st.tuples(st.floats(-1, 1), st.booleans()), max_size=12), st.floats(1, 100))
def test_cosent_and_its_gradient_equal_a_double_loop(pairs, scale):
    values, labels = [value for value, _ in pairs], [label for _, label in pairs]
    ours = torch.tensor(values, requires_grad=True)
    naive = torch.tensor(values, dtype=torch.float64, requires_grad=True)
    loss = cosent(ours, torch.tensor(labels, dtype=torch.bool), scale)
    expected = naive_cosent(naive, labels, scale)
    (loss + expected).backward()
    assert loss.item() == pytest.approx(expected.item(), rel=1e-4, abs=1e-5)
    torch.testing.assert_close(ours.grad, naive.grad.float(), rtol=1e-3, atol=1e-4)


def test_same_author_pairs_should_be_the_more_similar():
    similarities, same_author = torch.tensor([0.8, 0.3]), torch.tensor([True, False])
    assert cosent(similarities, same_author).item() == pytest.approx(0.0000454, abs=1e-8)
    assert cosent(similarities, ~same_author).item() == pytest.approx(10.00005, abs=1e-5)


@pytest.mark.parametrize("label", [True, False])
def test_one_label_gives_zero_loss_and_gradient(label):
    similarities = torch.tensor([0.9, -0.4], requires_grad=True)
    loss = cosent(similarities, torch.tensor([label, label]))
    loss.backward()
    assert loss.item() == 0
    assert similarities.grad.tolist() == [0, 0]


def test_cosent_is_taken_in_float32():
    similarities = torch.tensor([0.8, 0.3], dtype=torch.bfloat16)
    with torch.autocast("cpu", torch.bfloat16):
        assert cosent(similarities, torch.tensor([True, False])).dtype == torch.float32


def test_positive_log_odds_mean_a_change():
    loss = change_loss(torch.tensor([2.0, -2.0]), torch.tensor([False, True]))
    assert loss.item() == pytest.approx(math.log1p(math.exp(-2)))
    assert change_loss(torch.zeros(0), torch.zeros(0, dtype=torch.bool)).item() == 0
