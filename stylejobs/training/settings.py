"""Everything that decides what a training run computes."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field
from pydantic.dataclasses import dataclass

from stylejobs.documents.sentences import Unit

ClassifierKind = Literal["linear", "tanh"]
Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0)]
Weight = Annotated[float, Field(ge=0)]
Fraction = Annotated[float, Field(ge=0, lt=1)]


@dataclass(frozen=True, kw_only=True, config=ConfigDict(extra="forbid", allow_inf_nan=False))
class Settings:
    """The defaults are style change's `default`. docs/settings.md explains each field."""

    task: Literal["change", "verify"] = "change"
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    held_out_share: Annotated[float, Field(gt=0, le=0.4)] = 0.1
    train_share: Annotated[float, Field(gt=0, le=1)] = 1.0
    unit: Unit = "paragraph"
    single_author_share: Annotated[float, Field(ge=0, le=1)] = 0.15

    encoder: Annotated[str, Field(min_length=1)] = "FacebookAI/roberta-base"
    layers: Count | None = None
    dropout: Fraction | None = 0.0
    freeze_word_embeddings: bool = True
    context: Literal["together", "apart"] = "together"
    apart_share: Fraction = 0.05
    max_tokens: Annotated[int, Field(ge=16)] = 512
    standardize: bool = True

    epochs: Annotated[int, Field(ge=0)] = 2
    batch_tokens: Annotated[int, Field(ge=16)] = 1024
    batch_pairs: Annotated[int, Field(ge=2)] | None = None
    rare_label_share: Annotated[float, Field(ge=0, le=0.5)] = 0.33
    learning_rate: Positive = 5e-5
    schedule: Literal["linear", "constant"] = "linear"
    warmup_share: Fraction = 0.06
    weight_decay: Weight = 0.01
    max_grad_norm: Positive | None = 1.0
    precision: Literal["auto", "float32", "bf16"] = "auto"
    cosent_scale: Positive = 5.0
    cosent_weight: Weight = 0.3
    boundary_weight: Weight = 1.0
    teacher_weight: Weight = 0.0
    checks_per_epoch: Count = 2

    classifier: ClassifierKind = "linear"
    classifier_product: bool = True
    classifier_pairs: Literal["boundaries", "all"] = "boundaries"
    classifier_max_pairs: Count | None = 20_000
    classifier_epochs: Count | None = None
    classifier_batch_pairs: Count = 64
    classifier_learning_rate: Positive = 2e-5
    stylometry: bool = True
    int8: bool = True

    bundle_authors: Annotated[int, Field(ge=2)] = 4
    bundle_texts: Annotated[int, Field(ge=2)] = 4
    seen_share: Annotated[float, Field(ge=0, le=0.5)] = 0.0
    evidence: Literal["fused", "cosine"] = "fused"
    check_texts: Annotated[int, Field(ge=32, le=3000)] = 600

    def __post_init__(self) -> None:
        if self.task == "verify" and (self.context == "together" or self.boundary_weight):
            raise ValueError("verification needs context=apart and boundary_weight=0")
        if not (self.cosent_weight or self.boundary_weight):
            raise ValueError("cosent_weight and boundary_weight are both 0; raise one")
        if self.teacher_weight and not self.boundary_weight:
            raise ValueError("teacher_weight trains the classifier too; also set boundary_weight")
        if self.seen_share and not self.batch_pairs:
            raise ValueError("seen_share sets single pairs aside; also set batch_pairs")
        if self.batch_pairs and (self.context == "together" or self.boundary_weight):
            raise ValueError(
                "batch_pairs takes pairs out of their documents; "
                "also set context=apart and boundary_weight=0"
            )

    @property
    def trains_jointly(self) -> bool:
        """Whether the classifier learns beside the encoder."""
        return bool(self.boundary_weight and self.epochs)

    @property
    def frozen_epochs(self) -> int:
        """The classifier's passes over the frozen encoder's embeddings."""
        return self.classifier_epochs or (0 if self.trains_jointly else 2)

    @property
    def busy_workers(self) -> int:
        """About how many workers a batch has work for, since each takes whole bundles."""
        texts = self.bundle_authors * self.bundle_texts if self.task == "verify" else 1
        return self.batch_pairs or max(1, self.batch_tokens // (texts * self.max_tokens))

    @property
    def bundle_tokens(self) -> int | None:
        """The size at which a document is cut into several bundles; None keeps it whole."""
        if self.context == "together":
            return self.max_tokens
        return None if self.batch_pairs else 4 * self.max_tokens
