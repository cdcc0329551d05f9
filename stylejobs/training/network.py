"""The encoder and classifier as one module, which DDP wraps."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from stylejobs.model.classifier import make_classifier, opinions
from stylejobs.model.pretrained import open_encoder
from stylejobs.pairs.bundles import Bundle
from stylejobs.pairs.splits import draw
from stylejobs.training.loss import change_loss, cosent, expert_losses, mean_of_all_ranks
from stylejobs.training.settings import Settings
from stylejobs.training.teacher import Teacher

# An empty batch still has to reach every parameter, or DDP waits for its gradient.
_NO_PAIRS = Bundle([[0]], [])
_EXPERT_SHARE = 0.7


def joined_pairs(bundles: Sequence[Bundle]) -> Tensor:
    """Rows of (i, j, same_author), with i and j counted over the texts of all bundles."""
    rows: list[tuple[int, int, int]] = []
    offset = 0
    for bundle in bundles:
        rows += [(i + offset, j + offset, same_author) for i, j, same_author in bundle.pairs]
        offset += len(bundle.texts)
    return torch.tensor(rows, dtype=torch.long).reshape(-1, 3)


class Network(nn.Module):
    def __init__(self, settings: Settings, corpora: Sequence[str] = ()) -> None:
        super().__init__()
        torch.manual_seed(settings.seed)
        self.settings = settings
        self.encoder = open_encoder(
            settings.encoder,
            together=settings.context == "together",
            max_tokens=settings.max_tokens,
            layers=settings.layers,
            dropout=settings.dropout,
        )
        self.classifier = make_classifier(
            settings.classifier, self.encoder.width, product=settings.classifier_product
        )
        self.corpora = list(corpora) if settings.trains_jointly and len(corpora) > 1 else []
        """Those that have an expert."""
        self.experts = self.classifier.experts(len(self.corpora))
        self.teacher = Teacher(settings, self.corpora) if settings.teacher_weight else None
        if self.teacher:
            self.classifier.load_state_dict(self.teacher.classifier.state_dict())
            if self.experts and self.teacher.experts:
                self.experts.load_state_dict(self.teacher.experts.state_dict())
        if settings.freeze_word_embeddings:
            self.encoder.transformer.get_input_embeddings().requires_grad_(False)
        # DDP refuses parameters that the loss never reaches, such as BERT's pooler.
        parameters = self.trainable()
        gradients = torch.autograd.grad(self([]), parameters, allow_unused=True)
        for parameter, gradient in zip(parameters, gradients, strict=True):
            parameter.requires_grad_(gradient is not None)

    def trainable(self) -> list[nn.Parameter]:
        return [parameter for parameter in self.parameters() if parameter.requires_grad]

    def forward(self, batch: Sequence[Bundle]) -> Tensor:
        """The loss over this batch and those of the other ranks."""
        settings = self.settings
        groups: list[list[list[int]]] = []
        for texts in (bundle.texts for bundle in batch or [_NO_PAIRS]):
            # `embed` reads a text alone, so some training must too.
            apart = draw(settings.seed, texts[0]) < settings.apart_share * 2**63
            groups += [[text] for text in texts] if apart else [texts]
        views = self.encoder.views(groups)
        i, j, label = joined_pairs(batch).to(views.device).T
        similarities, same_author = (
            functional.cosine_similarity(views[i, 0], views[j, 0]),
            label.bool(),
        )
        loss = settings.cosent_weight * cosent(similarities, same_author, settings.cosent_scale)
        if settings.boundary_weight:
            boundary = j == i + 1
            logits = self.classifier.logits(views[i[boundary]], views[j[boundary]], self.experts)
            own = change_loss(logits[:, 0], same_author[boundary])
            if self.experts:
                corpus = [self.corpora.index(b.corpus) for b in batch for _ in b.pairs]
                truth = i.new_tensor(corpus)[boundary], 1.0 - label[boundary]
                losses = expert_losses(opinions(logits), *truth)
                own = own.lerp(mean_of_all_ranks(losses), _EXPERT_SHARE)
            loss = loss + settings.boundary_weight * own
            if self.teacher:
                gap = self.teacher(groups, views, i[boundary], logits)
                loss = loss + settings.teacher_weight * gap
        return loss
