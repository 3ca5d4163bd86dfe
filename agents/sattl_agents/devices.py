"""Chooses the device and its precision, seeds it, and carries arrays to and from it."""

import os
import warnings
from contextlib import AbstractContextManager
from functools import cache

import numpy as np
import torch
from torch import Tensor

from sattl.errors import SattlError, SattlWarning, require_known

_GPU_BYTES_PER_RUN = 3 << 30  # mha-lg, the largest network, keeps under 2 GB for its gradient


def pick_device(name: str) -> torch.device:
    """The device that `cpu`, `cuda` or `auto` stands for on this machine."""
    require_known("device", name, ("auto", "cpu", "cuda"))
    if name == "cuda" and not torch.cuda.is_available():
        raise SattlError("PyTorch sees no CUDA device. Use --device cpu, or install a CUDA build of torch.")
    if name == "cpu" or not torch.cuda.is_available():
        return torch.device("cpu")
    try:
        _compute_on_gpu()
    except RuntimeError as error:
        cause = str(error).partition("\n")[0]
        fault = f"PyTorch cannot compute on this GPU ({cause}). Install a build of torch that supports it"
        if name == "cuda":
            raise SattlError(f"{fault}, or use --device cpu.") from None
        warnings.warn(f"{fault}. Using the CPU.", SattlWarning, stacklevel=1)
        return torch.device("cpu")
    return torch.device("cuda")


def _compute_on_gpu() -> None:
    """CUDA counts as available even on a card for which this PyTorch has no kernels. Only an operation tells."""
    torch.ones(1, device="cuda").add_(1).item()


def fastest_precision(device: str) -> str:
    """The precision in which large products are the faster on the device of this name. No GPU has been measured."""
    is_cpu = pick_device(device).type == "cpu"
    is_faster = is_cpu and torch.backends.mkldnn.is_available() and has_bfloat16(torch.device("cpu"))
    return "bfloat16" if is_faster else "float32"


def has_bfloat16(device: torch.device) -> bool:
    """Whether a device has instructions for products in bfloat16, and does not only emulate them."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return any(built_in for name, built_in in torch.cpu.get_capabilities().items() if name.endswith("bf16"))


@cache
def favours_onednn() -> bool:
    """Whether oneDNN multiplies float32 faster than MKL does here. On AMD's processors, only oneDNN uses AVX-512."""
    processor = torch.cpu.get_capabilities()
    is_wide_amd = "AMD" in processor.get("cpu_name", "") and processor.get("avx512_f", False)
    return is_wide_amd and torch.backends.mkldnn.is_available()


def visible_gpus() -> list[str]:
    """The GPUs that this process may use, by their names for CUDA_VISIBLE_DEVICES."""
    named = os.environ.get("CUDA_VISIBLE_DEVICES")
    count = torch.cuda.device_count()
    return named.split(",")[:count] if named else list(map(str, range(count)))


def runs_per_gpu() -> int:
    """How many runs the first GPU has memory for. One run keeps a GPU busy for only a small part of the time."""
    return max(1, torch.cuda.get_device_properties(0).total_memory // _GPU_BYTES_PER_RUN)


def seed_torch(seed: int) -> None:
    """Seed the CPU's generator and, if CUDA is in use, the GPUs'. `torch.manual_seed` would reach an unused one too."""
    torch.default_generator.manual_seed(seed)
    if torch.cuda.is_initialized():
        torch.cuda.manual_seed_all(seed)


def forked_generators() -> AbstractContextManager:
    """A context after which the generators that `seed_torch` seeds are as they were before it."""
    return torch.random.fork_rng(devices=range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0))


def send(array: np.ndarray, device: torch.device) -> Tensor:
    """Copy to the device without waiting for it. PyTorch recycles the pinned memory once it is safe to."""
    tensor = torch.from_numpy(array)
    return (tensor.pin_memory() if device.type == "cuda" else tensor).to(device, non_blocking=True)


def fetch(tensor: Tensor) -> np.ndarray:
    """Copy to the host. This is the one place where a step waits for the device."""
    if tensor.is_cuda:
        tensor = torch.empty_like(tensor, device="cpu", pin_memory=True).copy_(tensor)
    return tensor.numpy()
