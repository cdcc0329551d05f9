"""The evidence for a change of author, from the encoder and the stylometer."""

from collections.abc import Sequence
from itertools import islice

import torch
from torch import Tensor, nn
from torch.nn import functional

from stylejobs.model.classifier import Classifier
from stylejobs.model.encoder import Encoder
from stylejobs.model.rules import Evidence
from stylejobs.model.stylometer import Stylometer
from stylejobs.model.stylometry import Counted
from stylejobs.model.typesetting import plain

_BUNDLES_A_STEP = 256
_STYLOMETER = "stylometer."


class Detector:
    """With a stylometer, the encoder reads `plain` text, so that typing is weighed apart."""

    def __init__(self, classifier: Classifier, stylometer: Stylometer | None) -> None:
        self.classifier, self.stylometer = classifier, stylometer

    def tensors(self) -> dict[str, Tensor]:
        own = self.stylometer.state_dict(prefix=_STYLOMETER) if self.stylometer else {}
        return self.classifier.state_dict() | own

    def load(self, tensors: dict[str, Tensor]) -> None:
        parts: dict[bool, nn.Module | None] = {False: self.classifier, True: self.stylometer}
        for prefixed, module in parts.items():
            if module:
                own = (
                    item for item in tensors.items() if item[0].startswith(_STYLOMETER) == prefixed
                )
                module.eval().load_state_dict({k.removeprefix(_STYLOMETER): t for k, t in own})

    @torch.inference_mode()
    def evidence(self, encoder: Encoder, documents: Sequence[Sequence[str]]) -> list[Evidence]:
        """No document's depends on the others."""
        if not documents:
            return []
        odds, embeddings = self._encoded(encoder, documents)
        own_odds = odds.split([len(paragraphs) - 1 for paragraphs in documents])
        own_embeddings, found = embeddings.split(list(map(len, documents))), []
        for paragraphs, column, rows in zip(documents, own_odds, own_embeddings, strict=True):
            columns = {"classifier": column}
            if self.stylometer:
                # One at a time, because a batch is padded to its longest.
                features = self.stylometer.features(Counted.of(paragraphs))
                columns["habits"], columns["layout"] = self.stylometer([features]).T
            found.append(
                Evidence({k: z.double().numpy() for k, z in columns.items()}, rows.numpy())
            )
        return found

    def _encoded(
        self, encoder: Encoder, documents: Sequence[Sequence[str]]
    ) -> tuple[Tensor, Tensor]:
        layout = encoder.eval().layout
        limit = layout.max_tokens if encoder.together else layout.max_tokens * 16
        texts = (list(map(plain, own)) if self.stylometer else own for own in documents)
        tokenized = map(layout.tokenize, texts)
        windows = (
            (d[r.start : r.stop], r.start) for d in tokenized for r in layout.windows(d, limit)
        )
        odds, embeddings, device = [], [], next(self.classifier.parameters()).device
        while step := list(islice(windows, _BUNDLES_A_STEP)):
            bundles, starts = zip(*step, strict=True)
            views = encoder.views(bundles).split(list(map(len, bundles)))
            before, after = torch.cat([v[:-1] for v in views]), torch.cat([v[1:] for v in views])
            odds.append(self.classifier(before.to(device), after.to(device)).cpu())
            # A later window starts with the last paragraph of the one before.
            fresh = [v[bool(start) :, 0] for v, start in zip(views, starts, strict=True)]
            embeddings.append(functional.normalize(torch.cat(fresh)).cpu())
        return torch.cat(odds), torch.cat(embeddings)
