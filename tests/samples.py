"""Invented writers whose styles a tiny encoder can tell apart, and a tiny encoder."""

import json
import random
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pyarrow as pa

from stylejobs.pairs.table import BUNDLE_SCHEMA, BundleTable, bundle_row

ROOT = Path(__file__).parents[1]
PATIENCE_S = 900
"""Only a hang should outlast it: on a busy machine, Ray takes minutes to start a few processes."""
WORDS = [
    "the",
    "a",
    "of",
    "river",
    "stone",
    "walks",
    "under",
    "green",
    "light",
    "and",
    "never",
    "old",
    "town",
    "sings",
    "far",
    "small",
]
HABITS = ["well,", "indeed;", "lol", "hence", "sort-of", "(yes)", "alas!", "OK?"]
TINY = {"max_tokens": 128, "batch_tokens": 512, "learning_rate": 3e-3, "precision": "float32"}
TINY["int8"] = False  # An export takes ten seconds.


def paragraph(author, draw):
    habit = HABITS[author % len(HABITS)]
    words = [
        habit if draw.random() < 0.4 else draw.choice(WORDS) for _ in range(draw.randint(20, 26))
    ]
    return " ".join(words) + "."


def document(draw):
    authors = [a for a in draw.sample(range(4), 2) for _ in range(draw.randint(1, 3))]
    return [paragraph(a, draw) for a in authors], [int(a != b) for a, b in pairwise(authors)]


def write_problem(folder, name, paragraphs, changes):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"problem-{name}.txt").write_bytes("\n".join(paragraphs).encode())
    (folder / f"truth-problem-{name}.json").write_text(json.dumps({"changes": changes}))


def write_problems(folder, count, seed):
    draw = random.Random(seed)
    for number in range(1, count + 1):
        write_problem(folder, number, *document(draw))
    return folder


def essay(author, draw, paragraphs=6):
    """Each author, of any number, has three habits of their own."""
    habits = random.Random(author).sample(HABITS + WORDS, 3)
    return "\n".join(
        " ".join(draw.choice(habits if draw.random() < 0.3 else WORDS + HABITS) for _ in range(23))
        + "."
        for _ in range(paragraphs)
    )


def write_lines(file, records):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("".join(json.dumps(r, ensure_ascii=False) + "\n" for r in records), "utf-8")


def write_cases(folder, count, authors, restyle=str, named=True):
    draw, pairs, truths = random.Random(count), [], []
    for n in range(count):
        a, b = draw.sample(authors, 2)
        own = [a, b if n % 2 else a]
        texts = [restyle(essay(author, draw)).replace("\n", "<nl>") for author in own]
        pairs.append({"id": f"p{n}", "pair": texts, "discourse_types": ["essay", "email"]})
        truths.append({"id": f"p{n}", "same": n % 2 == 0} | ({"authors": own} if named else {}))
    write_lines(folder / "pairs.jsonl", pairs)
    write_lines(folder / "truth.jsonl", truths)


def refused(result, *words):
    assert result.exit_code == 2, result.output
    assert all(word in result.stderr for word in words), result.stderr
    assert result.stdout == ""


def table_of(bundles):
    rows = [bundle_row(bundle, "train") for bundle in bundles]
    return BundleTable([pa.Table.from_pylist(rows, BUNDLE_SCHEMA)] if rows else [])


def write_encoder(folder, family="roberta"):
    import torch
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
    from transformers import AutoConfig, AutoModel, PreTrainedTokenizerFast

    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=True)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=400,
        special_tokens=["<s>", "<pad>", "</s>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
    )
    tokenizer.train_from_iterator([" ".join(WORDS + HABITS)], trainer)
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, cls_token="<s>", pad_token="<pad>", sep_token="</s>"
    ).save_pretrained(folder)
    ids = {"pad_token_id": 1, "bos_token_id": 0, "eos_token_id": 2, "vocab_size": 400}
    shape = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = AutoConfig.for_model(
        family, intermediate_size=64, max_position_embeddings=130, **ids, **shape
    )
    torch.manual_seed(0)
    AutoModel.from_config(config).save_pretrained(folder)
    return folder


def tiny_options(encoder, **changes):
    values = TINY | {"encoder": encoder} | changes
    return [f"--set={key}={value}" for key, value in values.items()]


def run(*arguments, **options):
    """Run Python in a process of its own."""
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_S, **options)


class Recorder:
    """A reporter that keeps everything, and may go on from a checkpoint's folder."""

    def __init__(self, folder, checkpoint_s=float("inf"), start=None):
        self.folder, self.news, self.checkpoint_s, self.start = folder, [], checkpoint_s, start

    def log(self, stage, done, **metrics):
        self.news.append({"stage": stage, "done": done, **metrics})

    def resume(self, read):
        if self.start:
            read(self.start)

    def keep(self, name, write):
        (self.folder / name).mkdir(parents=True)
        write(self.folder / name)
