"""The steps that a learner from replay keeps, within a bound on their memory."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sattl.episodes.seeds import Mask
from sattl.errors import SattlError
from sattl_agents.networks.encoder import Rows
from sattl_agents.settings.replay import ReplaySettings

_LEAST_SLOTS = 64  # per environment


class Steps(NamedTuple):
    """What is kept of a rollout: [step, environment]."""

    rows: Rows
    states: NDArray[np.float32]  # the network's, before each step
    actions: NDArray[np.float32]
    labels: NDArray  # as a `Relabeller` packs them
    terminal: Mask  # the world ended the episode
    ended: Mask
    final_rows: Rows  # that the steps led to


class ReplayBuffer:
    """A ring of slots for each environment, in which the oldest is overwritten.

    A slot has an observation, and the step that was taken from it. The next slot has the observation that the step
    led to, so each is kept once. An episode's last observation has a slot with no step.

    Args:
        row, state, action, label: an example of each.

    Attributes:
        slots: [slot, environment]: records with `row`, `state`, `action`, `label`, `terminal` and `has_step`.
        newest: per environment, how many slots were filled before its newest one.
    """

    def __init__(self, row: Rows, state: NDArray, action: NDArray, label: NDArray, settings: ReplaySettings) -> None:
        examples = {"row": row, "state": state, "action": action, "label": label}
        fields = [(name, example.dtype, example.shape) for name, example in examples.items()]
        dtype = np.dtype([*fields, ("terminal", bool), ("has_step", bool)], align=True)
        envs = settings.envs or 1
        least = max(_LEAST_SLOTS, 2 * settings.rollout + 1)
        capacity = int(settings.replay_megabytes * 2**20) // (envs * dtype.itemsize)
        if capacity < least:
            needed = math.ceil(least * envs * dtype.itemsize / 2**20)
            raise SattlError(
                f"a step takes {dtype.itemsize:,} bytes, so replay could keep too few to learn from. "
                f"Shrink the observation, lower envs, or raise replay_megabytes to {needed} or more."
            )
        self.slots = np.zeros((capacity, envs), dtype)  # the system gives memory only as it is written
        self.newest = np.zeros(envs, np.int64)

    def add(self, steps: Steps, envs: NDArray[np.intp]) -> None:
        """Keep a rollout of some environments. The newest slot is then what its last step led to."""
        capacity = len(self.slots)
        newest = self.newest[envs]
        has_restarted = (self.slots["row"][newest % capacity, envs] != steps.rows[0]) & (newest > 0)
        ended_before = steps.ended.cumsum(0) - steps.ended
        places = newest + has_restarted + np.arange(len(steps.rows))[:, None] + ended_before
        self.newest[envs] = places[-1] + 1

        is_last = steps.ended.copy()
        is_last[-1] = True
        times, columns = is_last.nonzero()
        lasts = np.zeros(len(times), self.slots.dtype)
        lasts["row"] = steps.final_rows[times, columns]
        self.slots[(places[times, columns] + 1) % capacity, envs[columns]] = lasts

        slots = np.zeros(places.shape, self.slots.dtype)
        slots["row"] = steps.rows
        slots["state"] = steps.states
        slots["action"] = steps.actions
        slots["label"] = steps.labels
        slots["terminal"] = steps.terminal
        slots["has_step"] = True
        self.slots[places % capacity, envs] = slots

    def draw(self, rng: np.random.Generator, count: int, length: int) -> NDArray[np.int64]:
        """Places [slot, piece] of `count` runs of `length` slots, or of as many as every environment has."""
        length = min(length, int(self.newest.min()) + 1)
        envs = rng.integers(len(self.newest), size=count)
        oldest = (self.newest[envs] + 1 - len(self.slots)).clip(0)
        starts = rng.integers(oldest, self.newest[envs] + 2 - length)
        return self.onwards(starts * len(self.newest) + envs, length)

    def onwards(self, places: NDArray[np.int64], length: int) -> NDArray[np.int64]:
        """The places [slot, piece] of so many consecutive slots, from each of some places on."""
        return (places + len(self.newest) * np.arange(length)[:, None]) % self.slots.size

    def at(self, places: NDArray[np.int64], field: str | None = None) -> NDArray:
        """The slots at some places, or only one field of them."""
        return self.slots.ravel()[field][places] if field else self.slots.ravel().take(places)

    @property
    def filled(self) -> NDArray[np.uint8]:
        """The bytes of the slots that have been written, to be read or overwritten."""
        return self.slots[: self.newest.max() + 1].view(np.uint8)
