"""Chooses the device, and carries arrays to and from it."""

import numpy as np
import torch
from torch import Tensor

from sattl.errors import SattlError, require_known


def pick_device(name: str) -> torch.device:
    require_known("device", name, ("auto", "cpu", "cuda"))
    if name == "cuda" and not torch.cuda.is_available():
        raise SattlError("PyTorch sees no CUDA device. Use --device cpu, or install a CUDA build of torch.")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def send(array: np.ndarray, device: torch.device) -> Tensor:
    """Copy to the device without waiting for it. PyTorch recycles the pinned memory once it is safe to."""
    tensor = torch.from_numpy(array)
    return (tensor.pin_memory() if device.type == "cuda" else tensor).to(device, non_blocking=True)


def fetch(tensor: Tensor) -> np.ndarray:
    """Copy to the host. This is the one place where a step waits for the device."""
    if tensor.is_cuda:
        tensor = torch.empty_like(tensor, device="cpu", pin_memory=True).copy_(tensor)
    return tensor.numpy()
