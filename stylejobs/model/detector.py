"""The evidence for a change of author, from the encoder and the stylometer."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import numpy as np

from stylejobs.model.encoder import Encoder
from stylejobs.model.rules import Evidence
from stylejobs.model.stylometry import Counted
from stylejobs.model.typesetting import plain

_BUNDLES_A_STEP = 256


class Detector:
    """With a stylometer, the encoder reads `plain` text, so that typing is weighed apart."""

    rarity: np.ndarray | None
    """The stylometer's, if there is one."""

    def classify(self, before: np.ndarray, after: np.ndarray) -> list[np.ndarray]:
        """From `Encoder.views`, the classifier's log odds, and then any opinions of its experts."""
        raise NotImplementedError

    def weigh(self, features: np.ndarray) -> list[np.ndarray]:
        """The same from the stylometer, for one document."""
        raise NotImplementedError

    def evidence(self, encoder: Encoder, documents: Sequence[Sequence[str]]) -> list[Evidence]:
        """No document's depends on the others."""
        if not documents:
            return []
        # Counting holds one core in Python, so it runs while the encoder has the others.
        counter = ThreadPoolExecutor(1)
        try:
            counting = counter.map(self._features, documents)
            embeddings, *classified = self._encoded(encoder, documents)
            counted = list(counting)
        finally:
            counter.shutdown(cancel_futures=True)
        ends, found = np.cumsum(list(map(len, documents)))[:-1], []
        rows = [np.split(own.astype(float), ends - np.arange(len(ends)) - 1) for own in classified]
        for features, vectors, own, *opinions in zip(
            counted, np.split(embeddings, ends), *rows, strict=True
        ):
            odds, expert = {"classifier": own}, {"classifier": opinions[0]} if opinions else {}
            if features is not None:
                both, *opinions = (output.astype(float) for output in self.weigh(features))
                odds["habits"], odds["layout"] = both.T
                if opinions:
                    expert["layout"] = opinions[0]
            found.append(Evidence(odds, vectors, expert))
        return found

    def _features(self, paragraphs: Sequence[str]) -> np.ndarray | None:
        return None if self.rarity is None else Counted.of(paragraphs).features(self.rarity)

    def _encoded(self, encoder: Encoder, documents: Sequence[Sequence[str]]) -> list[np.ndarray]:
        """All paragraphs' embeddings, of length 1, and then what `classify` gives."""
        layout = encoder.layout
        limit = layout.max_tokens if encoder.together else layout.max_tokens * 16
        texts = (own if self.rarity is None else list(map(plain, own)) for own in documents)
        tokenized = map(layout.tokenize, texts)
        windows = (
            (d[r.start : r.stop], r.start) for d in tokenized for r in layout.windows(d, limit)
        )
        steps = []
        while step := list(islice(windows, _BUNDLES_A_STEP)):
            bundles, starts = zip(*step, strict=True)
            with encoder.scoring():
                whole = encoder.fetched(encoder.views(bundles))
            views = np.split(whole, np.cumsum(list(map(len, bundles)))[:-1])
            before, after = np.concat([v[:-1] for v in views]), np.concat([v[1:] for v in views])
            # A later window starts with the last paragraph of the one before.
            fresh = np.concat([v[bool(n) :, 0] for v, n in zip(views, starts, strict=True)])
            fresh /= np.linalg.norm(fresh, axis=1, keepdims=True).clip(1e-12)
            steps.append([fresh, *self.classify(before, after)])
        return list(map(np.concat, zip(*steps, strict=True)))
