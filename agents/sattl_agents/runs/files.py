"""Tensor files that hold no code, are replaced atomically, and know when they are damaged."""

import hashlib
import json
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from sattl.errors import SattlError
from sattl.files import write_atomically

_RECORD, _DIGEST = "record", "sha256"


class DamagedFile(SattlError):
    """A file that was cut short or altered."""


def save_tensors(path: Path, tensors: dict[str, Tensor], record: dict[str, Any], previous: Path | None = None) -> None:
    """`record` is stored as JSON. The file that `path` held is kept as `previous`, if that is given."""
    stored = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    stored[_RECORD] = _as_tensor(json.dumps(record).encode())
    stored[_DIGEST] = _as_tensor(_digest(stored))
    write_atomically(path, safetensors.torch.save(stored), previous)


def load_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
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
