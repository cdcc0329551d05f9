"""Training the classifier on frozen embeddings."""

import copy

import torch
from torch.nn import functional

from stylejobs.evaluation.metrics import macro_f1
from stylejobs.model.classifier import Classifier
from stylejobs.training.frozen import Embedded
from stylejobs.training.loop import Reporter
from stylejobs.training.settings import Settings


@torch.no_grad()
def log_odds(classifier: Classifier, part: Embedded) -> torch.Tensor:
    batches = torch.arange(len(part.pairs)).split(4096)
    return torch.cat([classifier(*part.sides(rows)) for rows in batches]).cpu()


def train_classifier(
    classifier: Classifier,
    train: Embedded,
    held_out: Embedded,
    settings: Settings,
    reporter: Reporter,
) -> None:
    """Leave `classifier` at the epoch with the best held-out macro-F1.

    One that was trained beside the encoder competes as it stands, as epoch 0.
    """
    classifier.requires_grad_(True)
    optimizer = torch.optim.AdamW(
        classifier.parameters(), settings.classifier_learning_rate, fused=True
    )
    shuffle = torch.Generator().manual_seed(settings.seed)
    style_change = 1.0 - train.pairs[:, 2]
    best_f1, best = -1.0, {}
    for epoch in range(0 if settings.trains_jointly else 1, settings.frozen_epochs + 1):
        order = torch.randperm(len(train.pairs), generator=shuffle)
        for rows in order.split(settings.classifier_batch_pairs) if epoch else []:
            predicted = classifier(*train.sides(rows))
            functional.binary_cross_entropy_with_logits(predicted, style_change[rows]).backward()
            optimizer.step()
            optimizer.zero_grad()
        f1 = macro_f1(held_out.style_change, log_odds(classifier, held_out).numpy() > 0)
        reporter.log("classifier", epoch / settings.frozen_epochs, step=epoch, epoch=epoch, f1=f1)
        if f1 > best_f1:
            best_f1, best = f1, copy.deepcopy(classifier.state_dict())
    classifier.load_state_dict(best)
