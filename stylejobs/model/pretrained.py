"""Opening a Hugging Face encoder by name or folder, and saving it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import try_to_load_from_cache
from safetensors import SafetensorError
from transformers import AutoConfig, AutoModel, AutoTokenizer, PreTrainedConfig
from transformers.utils import extract_commit_hash

from stylejobs.errors import InputError, PassingError
from stylejobs.model.packing import first_position
from stylejobs.model.transformer import TorchEncoder


@contextmanager
def _quietly() -> Iterator[None]:
    """Hide transformers' bars and its report of the layers and heads that we leave out."""
    logging = transformers.logging
    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()


@contextmanager
def _opening(name: str) -> Iterator[None]:
    try:
        with _quietly():
            yield
    except (OSError, ValueError, SafetensorError) as error:
        raise (InputError if Path(name).is_dir() else PassingError)(
            f"Cannot open the encoder {name}: {str(error).splitlines()[0]} "
            "Give a Hugging Face model id, or a complete folder saved by transformers."
        ) from None


def inspect_encoder(name: str, layers: int | None, max_tokens: int) -> tuple[PreTrainedConfig, Any]:
    """Return the config, cut to `layers`, and the tokenizer. Reads no weights."""
    with _opening(name):
        config = AutoConfig.from_pretrained(name, trust_remote_code=False)
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    if config.is_encoder_decoder:
        raise InputError(f"encoder={name} is an encoder-decoder. Choose a plain encoder.")
    # Without tokenizer files, transformers 5.27 silently builds one of special tokens alone.
    if not tokenizer.is_fast or len(tokenizer) <= len(tokenizer.all_special_ids):
        raise InputError(f"The encoder {name} has no usable tokenizer. Add its tokenizer.json.")
    positions = getattr(config, "max_position_embeddings", max_tokens) - first_position(config)
    if max_tokens > (limit := min(positions, tokenizer.model_max_length)):
        raise InputError(f"max_tokens={max_tokens} is more than {name} reads. Set {limit} or less.")
    if layers:
        if layers > config.num_hidden_layers:
            raise InputError(
                f"layers={layers} is more than {name} has. Set {config.num_hidden_layers} or less."
            )
        config.num_hidden_layers = layers
        if getattr(config, "layer_types", None):
            config.layer_types = config.layer_types[:layers]
    return config, tokenizer


def open_encoder(
    name: str,
    *,
    together: bool,
    max_tokens: int,
    layers: int | None = None,
    dropout: float | None = None,
) -> TorchEncoder:
    """Load the first `layers` layers in float32. A `dropout` of None keeps the encoder's own."""
    config, tokenizer = inspect_encoder(name, layers, max_tokens)
    if dropout is not None:
        rates = config.to_dict().items()
        config.update({k: dropout for k, v in rates if "dropout" in k and isinstance(v, float)})
    with _opening(name):
        transformer, report = AutoModel.from_pretrained(
            name,
            config=config,
            dtype=torch.float32,
            trust_remote_code=False,
            output_loading_info=True,
        )
    if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
        raise InputError(f"The encoder {name} lacks weights such as {missing[0]}. Copy it again.")
    return TorchEncoder(transformer, tokenizer, together=together, max_tokens=max_tokens)


def revision_of(name: str) -> str | None:
    """The Hub commit of an encoder that was just opened; None for a folder."""
    config = None if Path(name).is_dir() else try_to_load_from_cache(name, "config.json")
    return extract_commit_hash(config, None) if isinstance(config, str) else None


def save_encoder(encoder: TorchEncoder, folder: Path) -> None:
    """Write what `AutoModel` and `AutoTokenizer` load."""
    with _quietly():
        # A graph finds its weights by today's names, and an old BERT's file has others.
        encoder.transformer.save_pretrained(folder, save_original_format=not encoder.packed)
        encoder.tokenizer.save_pretrained(folder)
