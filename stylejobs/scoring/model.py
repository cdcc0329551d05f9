"""A trained model, ready to score."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from stylejobs.corpora.text import paragraphs as find_paragraphs
from stylejobs.errors import InputError
from stylejobs.model.calibration import OPERATING_POINTS, OperatingPoint
from stylejobs.model.folder import open_model


@dataclass(frozen=True)
class Detection:
    """One entry in each list for each boundary. Boundary i lies after paragraph i, from 0."""

    changes: list[int]
    """1 where the author changes, at the operating point asked for."""
    probabilities: list[float]
    """The calibrated probability of a change."""


class Model:
    def __init__(self, model: str | Path) -> None:
        encoder, classifier, self.manifest = open_model(model)
        device = "cuda" if torch.cuda.is_available() else "cpu"
        self._encoder = encoder.to(device).eval()
        self._classifier = classifier.to(device)

    def detect(
        self, document: str | Sequence[str], operating_point: OperatingPoint = "cautious"
    ) -> Detection:
        """Find the changes of author in a text, or in a list of its paragraphs."""
        return self.detect_many([document], operating_point)[0]

    def detect_many(
        self,
        documents: Sequence[str | Sequence[str]],
        operating_point: OperatingPoint = "cautious",
    ) -> list[Detection]:
        """`detect` for each document, batched. No result depends on the other documents."""
        if operating_point not in OPERATING_POINTS:
            raise InputError(
                f"There is no operating point {operating_point!r}. "
                f"Choose from {', '.join(OPERATING_POINTS)}."
            )
        if isinstance(documents, str):
            raise InputError("detect_many takes a list of documents. Use detect for one.")
        tokenized = [self._encoder.layout.tokenize(_paragraphs(d)) for d in documents]
        calibration = self.manifest.calibration
        probabilities = calibration.probabilities(self._log_odds(tokenized))
        ends = np.cumsum([len(texts) - 1 for texts in tokenized], dtype=int)
        return [
            Detection(
                calibration.decisions(own, operating_point).astype(int).tolist(), own.tolist()
            )
            for own in np.split(probabilities, ends)[:-1]
        ]

    @torch.inference_mode()
    def _log_odds(self, documents: list[list[list[int]]]) -> np.ndarray:
        """For every boundary of every document, in order."""
        layout = self._encoder.layout
        limit = layout.max_tokens if self._encoder.together else None
        bundles = [d[run.start : run.stop] for d in documents for run in layout.windows(d, limit)]
        embeddings = self._encoder(bundles).split(list(map(len, bundles)))
        if not bundles:
            return np.empty(0)
        u, v = torch.cat([e[:-1] for e in embeddings]), torch.cat([e[1:] for e in embeddings])
        return self._classifier(u, v).cpu().numpy()


def _paragraphs(document: str | Sequence[str]) -> Sequence[str]:
    paragraphs = find_paragraphs(document) if isinstance(document, str) else document
    if len(paragraphs) == 0:
        raise InputError("The document is empty. Give it at least one paragraph.")
    for number, paragraph in enumerate(paragraphs, 1):
        if not (isinstance(paragraph, str) and paragraph.strip()):
            raise InputError(f"Paragraph {number} is empty or not text. Fill it or remove it.")
    return paragraphs
