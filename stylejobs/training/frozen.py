"""Passes of the frozen encoder over a part of the corpus."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from accelerate.utils import gather_object
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score
from torch import Tensor, distributed
from torch.nn import functional

from stylejobs.errors import InputError
from stylejobs.model.transformer import TorchEncoder
from stylejobs.pairs.bundles import under_budget
from stylejobs.pairs.table import BundleTable
from stylejobs.training.network import Network, joined_pairs

_STEP_TOKENS = 32768

Progress = Callable[[float], None]
"""Is told the share of the work that is done."""


@dataclass(frozen=True)
class Embedded:
    """`Encoder.views`, and pairs as rows of (i, j, same_author) into them."""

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
    encoder: TorchEncoder,
    table: BundleTable,
    rows: np.ndarray,
    progress: Progress,
    *,
    all_pairs: bool = False,
) -> Iterator[Embedded]:
    """Embed this rank's share of some rows, a bounded piece at a time.

    Pieces have their rows' boundaries, or all their pairs.
    """
    if distributed.is_initialized():
        rows = np.array_split(rows, distributed.get_world_size())[distributed.get_rank()]
    encoder.eval()
    progress(0.0)
    for run in under_budget(table.tokens[rows], _STEP_TOKENS):
        bundles = [table[row] if all_pairs else table[row].boundaries() for row in rows[run]]
        with torch.no_grad():
            embeddings = encoder.views([bundle.texts for bundle in bundles])
        yield Embedded(embeddings, joined_pairs(bundles).to(embeddings.device))
        progress(run.stop / len(rows))


def join_ranks(pieces: Sequence[Embedded]) -> Embedded:
    """Every rank's pieces as one, on the CPU. All ranks must call it together."""
    pieces = gather_object([piece.to("cpu") for piece in pieces])
    offsets = np.cumsum([0, *(len(piece.embeddings) for piece in pieces)])
    pairs = [p.pairs + torch.tensor([n, n, 0]) for p, n in zip(pieces, offsets, strict=False)]
    return Embedded(torch.cat([piece.embeddings for piece in pieces]), torch.cat(pairs))


def check(network: Network, table: BundleTable) -> dict[str, float]:
    """Spearman of similarity and `same_author`, and the AUC of what will decide.

    That is the classifier where it trains beside the encoder, and else the similarity, whose AUC
    ranks checkpoints just as Spearman does. All ranks must call it together.
    """
    settings, rows = network.settings, np.arange(len(table))
    own, all_pairs = [], settings.task == "verify"
    for piece in embed(network.encoder, table, rows, lambda done: None, all_pairs=all_pairs):
        with torch.no_grad():
            before, after = piece.sides()
            similarity = functional.cosine_similarity(before[:, 0], after[:, 0])
            odds = network.classifier(before, after) if settings.trains_jointly else -similarity
        own.append((similarity.cpu(), odds.cpu(), piece.style_change))
    similarities, odds, style_change = map(np.concatenate, zip(*gather_object(own), strict=True))
    if not np.isfinite(np.stack([similarities, odds])).all():
        raise InputError("The embeddings are no longer finite. Set a lower learning_rate.")
    if np.ptp(similarities) == 0 or len(set(style_change)) < 2:
        return {"spearman": 0.0, "auc": 0.5}
    return {
        "spearman": float(spearmanr(similarities, ~style_change).statistic),
        "auc": float(roc_auc_score(style_change, odds)),
    }
