"""A trained model, ready to score."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from stylejobs.corpora.text import clean
from stylejobs.corpora.text import paragraphs as find_paragraphs
from stylejobs.errors import InputError
from stylejobs.model.calibration import OPERATING_POINTS, OperatingPoint
from stylejobs.model.classifier import Classifier
from stylejobs.model.folder import open_model
from stylejobs.model.fusion import Verdict
from stylejobs.model.manifest import DetectorManifest, VerifierManifest
from stylejobs.model.pieces import Pieces
from stylejobs.model.reference import Reference

CASES_A_BATCH = 1000


@dataclass(frozen=True)
class Detection:
    """One entry in each list for each boundary. Boundary i lies after paragraph i, from 0."""

    changes: list[int]
    """1 where the author changes, at the operating point asked for."""
    probabilities: list[float]
    """The calibrated probability of a change."""


class Model:
    def __init__(self, model: str | Path) -> None:
        self.encoder, self.head, self.manifest = open_model(model)
        device = "cuda" if torch.cuda.is_available() else "cpu"
        self.encoder.to(device).eval()
        if isinstance(self.head, Classifier):
            self.head.to(device)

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
        _check_point(operating_point)
        if not isinstance(self.manifest, DetectorManifest):
            raise InputError("This model verifies authorship. Use one trained with --task change.")
        if isinstance(documents, str):
            raise InputError("detect_many takes a list of documents. Use detect for one.")
        calibration = self.manifest.calibration
        return [
            Detection(
                calibration.decisions(own, operating_point).astype(int).tolist(), own.tolist()
            )
            for own in map(calibration.probabilities, self.log_odds(documents))
        ]

    @torch.inference_mode()
    def log_odds(self, documents: Sequence[str | Sequence[str]]) -> list[np.ndarray]:
        """The classifier's output for each document's boundaries, before calibration."""
        assert isinstance(self.head, Classifier)
        layout = self.encoder.layout
        tokenized = [layout.tokenize(_paragraphs(document)) for document in documents]
        limit = layout.max_tokens if self.encoder.together else None
        bundles = [d[run.start : run.stop] for d in tokenized for run in layout.windows(d, limit)]
        odds = np.empty(0)
        if bundles:
            pieces = self.encoder(bundles).split(list(map(len, bundles)))
            u, v = torch.cat([e[:-1] for e in pieces]), torch.cat([e[1:] for e in pieces])
            odds = self.head(u, v).cpu().numpy()
        return np.split(odds, np.cumsum([len(texts) - 1 for texts in tokenized], dtype=int))[:-1]

    def verify(
        self,
        known: str | Sequence[str],
        questioned: str,
        operating_point: OperatingPoint = "cautious",
    ) -> Verdict:
        """Did the one author of the `known` texts also write the `questioned` one?"""
        return self.verify_many([(known, questioned)], operating_point)[0]

    def verify_many(
        self,
        cases: Sequence[tuple[str | Sequence[str], str]],
        operating_point: OperatingPoint = "cautious",
    ) -> list[Verdict]:
        """`verify` for each (known, questioned), batched. No result depends on the other cases."""
        _check_point(operating_point)
        if not (isinstance(self.manifest, VerifierManifest) and isinstance(self.head, Reference)):
            raise InputError("This model detects changes. Use one trained with --task verify.")
        verdicts = []
        for start in range(0, len(cases), CASES_A_BATCH):
            texts: dict[str, int] = {}
            sides = []
            for known, questioned in cases[start : start + CASES_A_BATCH]:
                a, b = (
                    [texts.setdefault(text, len(texts)) for text in side]
                    for side in (_side(known, "known"), _side([questioned], "questioned"))
                )
                sides.append((a, b))
            compared = self.head.compare(Pieces.of(list(texts), self.encoder.embed), sides)
            verdicts += self.manifest.fusion.verdicts(compared, operating_point)
        return verdicts


def _check_point(point: str) -> None:
    if point not in OPERATING_POINTS:
        raise InputError(
            f"There is no operating point {point!r}. Choose from {', '.join(OPERATING_POINTS)}."
        )


def _side(texts: str | Sequence[str], side: str) -> list[str]:
    """Distinct texts: one that is given twice is no more evidence."""
    given = texts if isinstance(texts, list | tuple) else [texts]
    cleaned = [clean(text) if isinstance(text, str) else "" for text in given] or [""]
    if "" in cleaned:
        number = f" {cleaned.index('') + 1}" if len(cleaned) > 1 else ""
        raise InputError(f"The {side} text{number} is empty or not text. Fill it.")
    return list(dict.fromkeys(cleaned))


def _paragraphs(document: str | Sequence[str]) -> Sequence[str]:
    paragraphs = find_paragraphs(document) if isinstance(document, str) else document
    if len(paragraphs) == 0:
        raise InputError("The document is empty. Give it at least one paragraph.")
    for number, paragraph in enumerate(paragraphs, 1):
        if not (isinstance(paragraph, str) and paragraph.strip()):
            raise InputError(f"Paragraph {number} is empty or not text. Fill it or remove it.")
    return paragraphs
