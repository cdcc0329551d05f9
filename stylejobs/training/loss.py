"""The training objective, taken over the pairs of all ranks."""

import torch
from torch import Tensor, distributed
from torch.nn import functional

# Stands for log 0. A true -inf would turn the gradient of logsumexp into NaN.
_LOG_ZERO = -1e9
_GATE_WEIGHT = 0.3


def cosent(similarities: Tensor, same_author: Tensor, scale: float = 20.0) -> Tensor:
    """CoSENT (Su, 2022): log(1 + Σ_p Σ_n exp(scale · (cos n − cos p))).

    p runs over the pairs where the boolean `same_author` holds and n over the others; both
    arguments have shape (pairs,). The double sum is the product of two single sums, so the cost is
    linear, and ranks exchange two numbers each. With one label only, loss and gradient are zero.
    """
    scaled = scale * similarities.float()
    sums = [_log_sum_exp(-scaled[same_author]), _log_sum_exp(scaled[~same_author])]
    return functional.softplus(_from_all_ranks(torch.stack(sums)).logsumexp(0).sum())


def change_loss(log_odds: Tensor, same_author: Tensor) -> Tensor:
    """Mean cross-entropy of the log odds of a style change; zero where there are none."""
    style_change = (~same_author).float()
    return mean_of_all_ranks(
        functional.binary_cross_entropy_with_logits(log_odds, style_change, reduction="none")
    )


def expert_losses(opinions: Tensor, corpus: Tensor, style_change: Tensor) -> Tensor:
    """For each boundary, the cross-entropy of its corpus's expert, and that of the gate."""
    log_odds, gate = opinions.unbind(1)
    own = log_odds.gather(1, corpus[:, None])[:, 0]
    changes = functional.binary_cross_entropy_with_logits(own, style_change, reduction="none")
    return changes + _GATE_WEIGHT * functional.cross_entropy(gate, corpus, reduction="none")


def mean_of_all_ranks(values: Tensor) -> Tensor:
    """Zero where there are none."""
    own = values.sum()
    total, count = _from_all_ranks(torch.stack([own, own.new_tensor(len(values))])).sum(0)
    return total / count.clamp(min=1)


def _log_sum_exp(values: Tensor) -> Tensor:
    return functional.pad(values, (0, 1), value=_LOG_ZERO).logsumexp(0)


def _from_all_ranks(own: Tensor) -> Tensor:
    """Stack every rank's tensor, with gradient to this rank's. All ranks must call it together."""
    if not distributed.is_initialized():
        return own[None]
    ranks = distributed.get_world_size()
    gathered = [torch.empty_like(own) for _ in range(ranks)]
    distributed.all_gather(gathered, own.detach())
    # DDP averages the ranks' gradients, and we need their sum. This keeps the value as it is.
    gathered[distributed.get_rank()] = own.detach() + ranks * (own - own.detach())
    return torch.stack(gathered)
