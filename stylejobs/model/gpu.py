"""The GPUs that torch can use. Importing it to ask would double a short command's time."""

import ctypes
import os
from contextlib import suppress
from pathlib import Path


def gpu_count() -> int:
    if os.environ.get("CUDA_VISIBLE_DEVICES") == "" or not _has_driver():
        return 0
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def _has_driver() -> bool:
    """NVIDIA's, by the names under which CUDA itself loads it, or AMD's."""
    with suppress(OSError):
        return bool(ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1"))
    return Path("/dev/kfd").exists()
