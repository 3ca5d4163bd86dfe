"""Chooses the device, and carries arrays to and from it."""

import os

import numpy as np
import torch
from torch import Tensor

from sattl.errors import SattlError, require_known


def pick_device(name: str) -> torch.device:
    """The device that `cpu`, `cuda` or `auto` stands for on this machine."""
    require_known("device", name, ("auto", "cpu", "cuda"))
    if name == "cuda" and not torch.cuda.is_available():
        raise SattlError("PyTorch sees no CUDA device. Use --device cpu, or install a CUDA build of torch.")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def has_bfloat16(device: torch.device) -> bool:
    """Whether a device has instructions for products in bfloat16, and does not only emulate them."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return any(built_in for name, built_in in torch.cpu.get_capabilities().items() if name.endswith("bf16"))


def visible_gpus() -> list[str]:
    """The GPUs that this process may use, by their names for CUDA_VISIBLE_DEVICES."""
    named = os.environ.get("CUDA_VISIBLE_DEVICES")
    count = torch.cuda.device_count()
    return named.split(",")[:count] if named else list(map(str, range(count)))


def send(array: np.ndarray, device: torch.device) -> Tensor:
    """Copy to the device without waiting for it. PyTorch recycles the pinned memory once it is safe to."""
    tensor = torch.from_numpy(array)
    return (tensor.pin_memory() if device.type == "cuda" else tensor).to(device, non_blocking=True)


def fetch(tensor: Tensor) -> np.ndarray:
    """Copy to the host. This is the one place where a step waits for the device."""
    if tensor.is_cuda:
        tensor = torch.empty_like(tensor, device="cpu", pin_memory=True).copy_(tensor)
    return tensor.numpy()
