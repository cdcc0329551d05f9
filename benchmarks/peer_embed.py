"""The peer's side of score_speed.py. It needs no stylejobs, so that any environment can run it.

python benchmarks/peer_embed.py embed MODEL BACKEND PROBLEMS OUT.npy
python benchmarks/peer_embed.py export MODEL FOLDER
"""

import shutil
import sys
from pathlib import Path

import numpy as np
from sentence_transformers import SentenceTransformer, export_dynamic_quantized_onnx_model

BACKENDS = {
    "torch": {},
    "onnx": {"backend": "onnx", "model_kwargs": {"file_name": "onnx/model.onnx"}},
    "onnx int8": {"backend": "onnx", "model_kwargs": {"file_name": "onnx/model_int8.onnx"}},
    "openvino": {"backend": "openvino"},
}


def embed(model: str, backend: str, problems: str, out: str) -> None:
    files = sorted(Path(problems).glob("problem-*.txt"))
    texts = [line for file in files for line in file.read_bytes().decode().split("\n") if line]
    np.save(out, SentenceTransformer(model, **BACKENDS[backend]).encode(texts))


def export(model: str, folder: str) -> None:
    import openvino

    shutil.copytree(model, folder, ignore=shutil.ignore_patterns("*.onnx"))
    exported = SentenceTransformer(folder, backend="onnx")
    exported.save_pretrained(folder)
    export_dynamic_quantized_onnx_model(exported, "avx2", folder, file_suffix="int8")
    # From ONNX, because optimum-intel 1.27 needs `torch.jit.trace`, which torch 2.16 lacks.
    graph = openvino.convert_model(f"{folder}/onnx/model.onnx")
    openvino.save_model(graph, f"{folder}/openvino/openvino_model.xml", compress_to_fp16=False)


if __name__ == "__main__":
    {"embed": embed, "export": export}[sys.argv[1]](*sys.argv[2:])
