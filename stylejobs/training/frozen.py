"""Passes of the frozen encoder over a part of the corpus."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from accelerate.utils import gather_object
from scipy.stats import spearmanr
from torch import Tensor
from torch.nn import functional

from stylejobs.model.encoder import Encoder
from stylejobs.pairs.shard import Shard
from stylejobs.training.batching import under_budget
from stylejobs.training.network import joined_pairs

_STEP_TOKENS = 32768

Progress = Callable[[float], None]
"""Is told the share of the work that is done."""


@dataclass(frozen=True)
class Embedded:
    """Embeddings (texts, width), and pairs as rows of (i, j, same_author) into them."""

    embeddings: Tensor
    pairs: Tensor

    def sides(self, rows: Tensor | slice = slice(None)) -> tuple[Tensor, Tensor]:
        return self.embeddings[self.pairs[rows, 0]], self.embeddings[self.pairs[rows, 1]]

    @property
    def style_change(self) -> np.ndarray:
        return (self.pairs[:, 2] == 0).cpu().numpy()

    def to(self, device: torch.device | str) -> "Embedded":
        return Embedded(self.embeddings.to(device), self.pairs.to(device))


def embed(
    encoder: Encoder,
    shard: Shard,
    rows: np.ndarray,
    progress: Progress,
    *,
    all_pairs: bool = False,
) -> Iterator[Embedded]:
    """Embed some rows, a bounded piece at a time, with their boundaries or with all their pairs."""
    encoder.eval()
    progress(0.0)
    for run in under_budget(shard.tokens[rows], _STEP_TOKENS):
        bundles = [shard[row] if all_pairs else shard[row].boundaries() for row in rows[run]]
        with torch.no_grad():
            embeddings = encoder([bundle.texts for bundle in bundles])
        yield Embedded(embeddings, joined_pairs(bundles).to(embeddings.device))
        progress(run.stop / len(rows))


def join_ranks(pieces: Sequence[Embedded]) -> Embedded:
    """Every rank's pieces as one, on the CPU. All ranks must call it together."""
    pieces = gather_object([piece.to("cpu") for piece in pieces])
    offsets = np.cumsum([0, *(len(piece.embeddings) for piece in pieces)])
    pairs = [p.pairs + torch.tensor([n, n, 0]) for p, n in zip(pieces, offsets, strict=False)]
    return Embedded(torch.cat([piece.embeddings for piece in pieces]), torch.cat(pairs))


def score_boundaries(
    encoder: Encoder, shard: Shard, score: Callable[[Tensor, Tensor], Tensor], progress: Progress
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The score, `style_change` and corpus name of every boundary in every rank's shard.

    All ranks must call it together.
    """
    rows = np.arange(len(shard))
    scores, labels = [], []
    for piece in embed(encoder, shard, rows, progress):
        with torch.no_grad():
            scores.append(score(*piece.sides()).cpu().numpy())
        labels.append(piece.style_change)
    corpora = [np.repeat(shard.corpora, shard.text_counts - 1)]
    return (
        np.concatenate(gather_object(scores)),
        np.concatenate(gather_object(labels)),
        np.concatenate(gather_object(corpora)),
    )


def spearman(encoder: Encoder, shard: Shard, *, all_pairs: bool) -> float:
    """Rank correlation of similarity and `same_author`, over the pairs of all ranks."""
    pieces = embed(encoder, shard, np.arange(len(shard)), lambda done: None, all_pairs=all_pairs)
    own = [(functional.cosine_similarity(*p.sides()).cpu(), p.style_change) for p in pieces]
    similarities, style_change = map(np.concatenate, zip(*gather_object(own), strict=True))
    if np.ptp(similarities) == 0:
        return 0.0
    return float(spearmanr(similarities, ~style_change).statistic)
