"""Training the stylometer. It needs no encoder, and takes about a minute."""

from collections.abc import Callable, Sequence

import torch
from torch.nn import functional

from stylejobs.model.stylometer import Stylometer
from stylejobs.model.stylometry import Counted, rarity_of
from stylejobs.pairs.examples import Example
from stylejobs.training.loss import expert_losses

_EPOCHS, _BATCH_DOCUMENTS, _MAX_BOUNDARIES = 8, 64, 128
_LEARNING_RATE, _WEIGHT_DECAY = 5e-3, 0.2
_LEAST_SPREAD = 0.01


def train_stylometer(
    examples: Sequence[Example],
    corpora: Sequence[str],
    seed: int,
    progress: Callable[[float], None],
) -> Stylometer:
    """Each of `corpora` gets an expert."""
    torch.manual_seed(seed)
    progress(0.0)
    stylometer = Stylometer(len(corpora))
    counted = [Counted.of(example.paragraphs) for example in examples]
    stylometer.rarity.copy_(torch.from_numpy(rarity_of(counted)))
    features = [run for own in counted for run in stylometer.features(own).split(_MAX_BOUNDARIES)]
    changes = torch.tensor([label for example in examples for label in example.changes])
    labels = changes.float().split(sizes := list(map(len, features)))
    numbers = {name: number for number, name in enumerate(corpora)}
    sources = [numbers.get(example.corpus, 0) for example in examples for _ in example.changes]
    origins = torch.tensor(sources).split(sizes)
    spread, mean = torch.std_mean(torch.cat(features), 0, correction=0)
    stylometer.mean.copy_(mean)
    stylometer.spread.copy_(spread.clamp(min=_LEAST_SPREAD))

    optimizer = torch.optim.AdamW(stylometer.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
    steps = _EPOCHS * -(-len(features) // _BATCH_DOCUMENTS)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, _LEARNING_RATE, steps)
    for epoch in range(_EPOCHS):
        for batch in torch.randperm(len(features)).split(_BATCH_DOCUMENTS):
            rows = batch.tolist()
            log_odds, opinions = stylometer([features[row] for row in rows])
            style_change = torch.cat([labels[row] for row in rows])
            both = style_change[:, None].expand_as(log_odds)
            loss = functional.binary_cross_entropy_with_logits(log_odds, both)
            if opinions is not None:
                corpus = torch.cat([origins[row] for row in rows])
                loss = loss + expert_losses(opinions, corpus, style_change).mean()
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()
        progress((epoch + 1) / _EPOCHS)
    return stylometer.eval()
