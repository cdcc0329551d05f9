"""Training and scoring beside sentence-transformers, offline, and on a GPU if there is one.

python benchmarks/offline_speed.py

It needs no Ray, hub or corpus. The encoder has RoBERTa-base's shape and random weights, and the
documents have random words in about the lengths and labels of PAN 2024 hard. Training is timed as
in train_speed.py. Each side first runs on a tenth of the documents, untimed.
"""

import random
import tempfile
from dataclasses import replace
from functools import partial

import click
import torch
from problems import Labelled
from sentence_transformers import SentenceTransformer
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from train_speed import ALIKE, forward_flops, multiply_rate, seconds, time_ours, time_peer
from transformers import AutoConfig, AutoModel, PreTrainedTokenizerFast

from stylejobs.model.pretrained import open_encoder
from stylejobs.tables import table
from stylejobs.training.loop import make_accelerator

WORDS = [f"w{number}" for number in range(50_262)]


def write_encoder(folder: str, layers: int) -> None:
    vocabulary = {word: n for n, word in enumerate(["<s>", "<pad>", "</s>", *WORDS])}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, "<pad>"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="<pad>").save_pretrained(folder)
    shape = {"num_hidden_layers": layers, "max_position_embeddings": 514}
    config = AutoConfig.for_model("roberta", vocab_size=len(vocabulary), **shape)
    AutoModel.from_config(config).save_pretrained(folder)


def document(draw: random.Random) -> Labelled:
    sizes = [min(500, round(draw.lognormvariate(3.85, 0.5))) for _ in range(draw.randint(4, 7))]
    changes = [int(draw.random() < 0.47) for _ in sizes[1:]]
    return [" ".join(draw.choices(WORDS, k=size)) for size in sizes], changes


@click.command(help=__doc__)
@click.option("--documents", "count", type=int, help="[default: 2000 on a GPU, else 20]")
@click.option("--layers", default=12, show_default=True)
def main(count: int | None, layers: int) -> None:
    gpu, draw = torch.cuda.is_available(), random.Random(0)
    documents = [document(draw) for _ in range(count or (2000 if gpu else 20))]
    texts = [text for paragraphs, _ in documents for text in paragraphs]
    accelerator = make_accelerator(ALIKE, gpu=gpu)
    device, bf16 = accelerator.device, accelerator.mixed_precision == "bf16"
    dtype = torch.bfloat16 if bf16 else torch.float32
    peak = multiply_rate(device, dtype)
    name = torch.cuda.get_device_name() if gpu else torch.backends.cpu.get_cpu_capability()
    print(f"{name}, {dtype}: matrices multiply at {peak / 1e9:,.0f} GFLOP/s")

    def utilization(tokens: int, passes: int, elapsed: float) -> float:
        return passes * forward_flops(folder) * tokens / elapsed / peak

    with tempfile.TemporaryDirectory() as folder:
        write_encoder(folder, layers)
        settings = replace(ALIKE, encoder=folder, batch_tokens=16_384 if gpu else 2048)
        trainers = {"stylejobs": time_ours} | {
            f"peer, batch {batch}": partial(time_peer, batch=batch)
            for batch in ([32, 64, 128, 256] if gpu else [8])
        }
        rows = []
        for side, train in trainers.items():
            train(documents[: len(documents) // 10 + 1], settings, accelerator)
            own = train(documents, settings, accelerator)
            rows.append(
                [
                    f"training, {side}",
                    own.pairs / own.seconds,
                    utilization(own.tokens, 3, own.seconds),
                ]
            )

        ours = open_encoder(folder, together=False, max_tokens=512).to(device)
        tokens = sum(len(text.split()) for text in texts)
        for precision in dict.fromkeys([torch.float32, dtype]):
            peer = SentenceTransformer(folder, device=str(device)).to(precision)
            cast = torch.autocast(device.type, torch.bfloat16, enabled=precision == torch.bfloat16)
            scorers = {"stylejobs": cast(ours.embed)} | {
                f"peer, batch {batch}": partial(peer.encode, batch_size=batch)
                for batch in ([32, 256, 1024] if gpu else [32])
            }
            for side, embed in scorers.items():
                elapsed = seconds(embed, texts)
                share = utilization(tokens, 1, elapsed) if precision == dtype else ""
                rows.append([f"embedding, {precision}, {side}", len(texts) / elapsed, share])
    print(table(["work", "pairs or texts a second", "share of the rate, on real tokens"], rows))


if __name__ == "__main__":
    main()
