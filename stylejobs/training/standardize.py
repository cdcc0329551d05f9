"""Giving a pretrained encoder's embeddings zero mean and unit variance, before it is trained.

A few constant directions make up most of such embeddings, so that any two have a cosine near 1.
CoSENT would otherwise spend its first few hundred steps on removing them.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from stylejobs.model.transformer import TorchEncoder
from stylejobs.pairs.bundles import Bundle, under_budget
from stylejobs.pairs.table import BundleTable

_SAMPLE_TOKENS = 8192
_LEAST_SPREAD = 0.1
"""As a share of the median one."""


def sample(table: BundleTable, seed: int) -> list[Bundle]:
    rows = np.random.default_rng(seed).permutation(len(table))
    return [table[row] for row in rows[next(under_budget(table.tokens[rows], _SAMPLE_TOKENS))]]


@torch.no_grad()
def standardize(encoder: TorchEncoder, bundles: Sequence[Bundle]) -> None:
    """Fold that into the encoder's last normalization, if it ends in one that has a bias."""
    encoder.eval()
    if (norm := _last_norm(encoder)) is None or norm.bias is None:
        return
    embeddings = encoder([bundle.texts for bundle in bundles])
    spread = embeddings.std(0, correction=0)
    if (least := _LEAST_SPREAD * spread.median()) > 0:
        norm.weight.div_(spread.clamp(min=least))
        norm.bias.sub_(embeddings.mean(0)).div_(spread.clamp(min=least))


def _last_norm(encoder: TorchEncoder) -> nn.LayerNorm | None:
    calls: list[tuple[nn.LayerNorm, Tensor]] = []
    hooks = [
        module.register_forward_hook(lambda norm, _, output: calls.append((norm, output)))
        for module in encoder.modules()
        if isinstance(module, nn.LayerNorm)
    ]
    states = encoder.token_states(encoder.layout.sequences([[0]], 0))
    for hook in hooks:
        hook.remove()
    return calls[-1][0] if calls and torch.equal(calls[-1][1].flatten(), states.flatten()) else None
