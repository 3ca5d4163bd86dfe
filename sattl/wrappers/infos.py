"""The batched `info` of a vector environment: an array per key, with a mask under `_key`."""

from functools import lru_cache
from typing import Any

import numpy as np

from sattl.episodes.seeds import Mask


def with_masks(infos: dict[str, Any], which: Mask) -> dict[str, Any]:
    """`infos`, with a mask beside each key. They share one new copy of `which`, the environments that have entries."""
    return infos | dict.fromkeys(_mask_keys(*infos), which.copy())


@lru_cache
def _mask_keys(*keys: str) -> list[str]:
    return [f"_{key}" for key in keys]


def row_of(infos: dict[str, Any], run: int) -> dict[str, Any]:
    """One environment's own `info`."""
    return {
        key: row_of(value, run) if isinstance(value, dict) else value[run]
        for key, value in infos.items()
        if not (key.startswith("_") and key[1:] in infos) and (f"_{key}" not in infos or infos[f"_{key}"][run])
    }


def overlay(infos: dict[str, Any], fresh: dict[str, Any], which: Mask) -> dict[str, Any]:
    """`infos` with the rows in `which` taken from `fresh`, and blank where it has none.

    `fresh` has a row for every environment, or for those alone.
    """
    merged: dict[str, Any] = {}
    for key in infos | fresh:
        old = infos.get(key)
        new = fresh.get(key)
        if isinstance(old, dict) or isinstance(new, dict):
            merged[key] = overlay(old or {}, new or {}, which)
        elif new is None:
            merged[key] = np.array(old)
            merged[key][which] = 0
        else:
            merged[key] = np.zeros((len(which), *new.shape[1:]), new.dtype) if old is None else np.array(old)
            merged[key][which] = new[which] if len(new) == len(which) else new
    return merged
