"""Checkpoints and weights as safetensors files, which hold no code, and so are safe to open.

Beside its tensors, a file has a record in JSON and a SHA-256 digest of both, each stored as a tensor of bytes.
"""

import hashlib
import json
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from sattl.errors import SattlError
from sattl.files import write_atomically

_RECORD = "record"
_DIGEST = "sha256"


class DamagedFile(SattlError):
    """A file that was cut short or altered."""


def save_tensors(path: Path, tensors: dict[str, Tensor], record: dict[str, Any], previous: Path | None = None) -> None:
    """Write a file whole or not at all.

    Args:
        path: the file.
        tensors: by name, on any device.
        record: whatever else is to be kept, if JSON can hold it.
        previous: where to move the file that `path` held, if it is to be kept.
    """
    stored = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    stored[_RECORD] = _as_tensor(json.dumps(record).encode())
    stored[_DIGEST] = _as_tensor(_digest(stored))
    write_atomically(path, safetensors.torch.save(stored), previous)


def load_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """The tensors, on the CPU, and the record that `save_tensors` wrote. Raises `DamagedFile` on a wrong digest."""
    try:
        tensors = safetensors.torch.load(path.read_bytes())
        if bytes(tensors.pop(_DIGEST).numpy()) == _digest(tensors):
            return tensors, json.loads(bytes(tensors.pop(_RECORD).numpy()))
    except OSError as error:
        raise SattlError(f"cannot read {path}: {error.strerror}") from None
    except (safetensors.SafetensorError, KeyError, TypeError):
        pass
    raise DamagedFile(f"{path} is truncated or damaged.")


def _as_tensor(data: bytes) -> Tensor:
    return torch.frombuffer(bytearray(data), dtype=torch.uint8)


def _digest(tensors: dict[str, Tensor]) -> bytes:
    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(name.encode() + tensors[name].numpy().tobytes())
    return digest.digest()
