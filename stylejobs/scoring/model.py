"""A trained model, ready to score. Every interface goes through this class."""

from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from stylejobs.documents.scripts import count_letters, foreign_script
from stylejobs.documents.sentences import UNITS, Unit
from stylejobs.errors import InputError
from stylejobs.model.calibration import OperatingPoint
from stylejobs.model.detector import Detector
from stylejobs.model.encoder import Encoder
from stylejobs.model.fetch import folder_of
from stylejobs.model.folder import model_digest, open_float32, open_model, scores_in_int8, stamp
from stylejobs.model.fusion import Verdict
from stylejobs.model.gpu import gpu_count
from stylejobs.model.manifest import DetectorManifest, VerifierManifest
from stylejobs.model.pieces import Pieces
from stylejobs.model.reference import Reference
from stylejobs.scoring.detection import Detection, detect
from stylejobs.scoring.inputs import (
    AnyDocument,
    AnyText,
    as_document,
    as_sides,
    as_texts,
    check_choice,
    check_point,
    listed,
)

CASES_A_BATCH = 1000
_DOCUMENTS_A_BATCH = 256

AnyCase = tuple[AnyText | Sequence[AnyText], AnyText]
"""The known texts, and the questioned one."""


class Model:
    def __init__(self, model: str | Path, *, int8: bool = True) -> None:
        self.folder = folder_of(model).resolve()
        self._stamp = stamp(self.folder)
        gpu = gpu_count() > 0
        self.encoder, self.head, self.manifest = open_model(self.folder, int8=int8, gpu=gpu)
        self._rounded = int8 and not gpu and scores_in_int8(self.manifest)

    @cached_property
    def float32(self) -> Encoder:
        """The encoder for `embed`, whose numbers no check of decisions vouches for."""
        if not self._rounded:
            return self.encoder
        if stamp(self.folder) != self._stamp:
            raise InputError(f"{self.folder} has changed since it was loaded. Load it again.")
        return open_float32(self.folder, self.manifest)

    @cached_property
    def sha256(self) -> str:
        """Of the files that decide a score."""
        return model_digest(self.folder)

    def detect(
        self,
        document: AnyDocument,
        operating_point: OperatingPoint = "cautious",
        unit: Unit | None = None,
    ) -> Detection:
        """Find the changes of author in a text, a list of paragraphs, or a file that was read.

        `unit` is the model's own unless given. A list is never cut into sentences.
        """
        return self.detect_many([document], operating_point, unit)[0]

    def detect_many(
        self,
        documents: Sequence[AnyDocument],
        operating_point: OperatingPoint = "cautious",
        unit: Unit | None = None,
    ) -> list[Detection]:
        """`detect` for each document, batched. No result depends on the other documents."""
        check_point(operating_point)
        check_choice(unit or UNITS[0], "unit", UNITS)
        if not (isinstance(self.manifest, DetectorManifest) and isinstance(self.head, Detector)):
            raise InputError("This model verifies authorship. Use one trained with --task change.")
        examine = partial(self.head.evidence, self.encoder)
        read, detections = list(map(as_document, listed(documents, "documents"))), []
        for start in range(0, len(read), _DOCUMENTS_A_BATCH):
            batch = read[start : start + _DOCUMENTS_A_BATCH]
            detections += detect(batch, operating_point, self.manifest, examine, unit)
        return detections

    def verify(
        self,
        known: AnyText | Sequence[AnyText],
        questioned: AnyText,
        operating_point: OperatingPoint = "cautious",
    ) -> Verdict:
        """Did the one author of the `known` texts also write the `questioned` one?"""
        return self.verify_many([(known, questioned)], operating_point)[0]

    def verify_many(
        self, cases: Sequence[AnyCase], operating_point: OperatingPoint = "cautious"
    ) -> list[Verdict]:
        """`verify` for each (known, questioned), batched. No result depends on the other cases."""
        check_point(operating_point)
        if not (isinstance(self.manifest, VerifierManifest) and isinstance(self.head, Reference)):
            raise InputError("This model detects changes. Use one trained with --task verify.")
        verdicts, cases = [], listed(cases, "cases")
        for start in range(0, len(cases), CASES_A_BATCH):
            texts: dict[str, int] = {}
            sides = []
            for known, questioned in cases[start : start + CASES_A_BATCH]:
                given = as_sides(known, questioned)
                # A text that is given twice is no more evidence.
                a, b = (sorted({texts.setdefault(t, len(texts)) for t in side}) for side in given)
                sides.append((a, b))
            compared = self.head.compare(Pieces.of(list(texts), self.encoder.embed), sides)
            foreign = [foreign_script(count_letters(t), self.manifest.scripts) for t in texts]
            found = self.manifest.fusion.verdicts(compared, operating_point)
            for (a, b), verdict in zip(sides, found, strict=True):
                script = next((foreign[text] for text in a + b if foreign[text]), None)
                reason = f"A text is in {script} script, which the model was not trained on."
                verdicts.append(Verdict(0.5, "no answer", 0.0, reason) if script else verdict)
        return verdicts

    def embed(self, texts: Sequence[AnyText]) -> np.ndarray:
        """Style embeddings, (texts, width). Each text is read whole and alone."""
        given = listed(texts, "texts")
        return self.float32.embed(as_texts(given, "Text") if given else [])
