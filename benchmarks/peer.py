"""Training in sentence-transformers, set up to do the same work as stylejobs."""

import tempfile
import time

from accelerate import Accelerator
from datasets import Dataset
from sentence_transformers import (
    SentenceTransformer,
    SentenceTransformerTrainer,
    SentenceTransformerTrainingArguments,
)
from sentence_transformers.sentence_transformer.losses import CoSENTLoss
from transformers import PrinterCallback

from stylejobs.training.settings import Settings

TextPair = tuple[str, str, int]
"""The last is 1 for one author."""


def train_peer(
    pairs: list[TextPair], settings: Settings, accelerator: Accelerator, batch: int
) -> tuple[SentenceTransformer, float]:
    """One epoch of `CoSENTLoss`, and its seconds."""
    model = SentenceTransformer(
        settings.encoder,
        device=str(accelerator.device),
        config_kwargs={"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0},
    )
    model.max_seq_length = settings.max_tokens
    transformer = model[0].auto_model
    transformer.get_input_embeddings().requires_grad_(False)
    transformer.pooler = None
    rows = [{"first": a, "second": b, "score": float(same_author)} for a, b, same_author in pairs]
    with tempfile.TemporaryDirectory() as folder:
        arguments = SentenceTransformerTrainingArguments(
            output_dir=folder,
            num_train_epochs=1,
            per_device_train_batch_size=batch,
            learning_rate=settings.learning_rate,
            warmup_steps=settings.warmup_share,
            optim="adamw_torch_fused",
            bf16=accelerator.mixed_precision == "bf16",
            use_cpu=accelerator.device.type == "cpu",
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
        )
        loss = CoSENTLoss(model, scale=settings.cosent_scale)
        trainer = SentenceTransformerTrainer(model, arguments, Dataset.from_list(rows), loss=loss)
        trainer.remove_callback(PrinterCallback)
        start = time.perf_counter()
        trainer.train()
        return model, time.perf_counter() - start
