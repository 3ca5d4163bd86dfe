"""How long a run will take, from a few updates on this machine."""

import time
from functools import cache

import torch

from sattl_agents.bench import steps_per_second
from sattl_agents.devices import pick_device
from sattl_agents.settings import Settings
from sattl_agents.sources.catalogue import build_source
from sattl_agents.sources.given import Given
from sattl_agents.training.learner import Learner
from sattl_agents.training.start import using_threads

_PROBE_ENVS, _SLOW = 8, 0.1


def training_seconds(settings: Settings, given: Given) -> float:
    if settings.minutes:
        return 60 * settings.minutes
    device = settings.device if torch.cuda.is_available() else "cpu"
    return (settings.steps or 0) / _rate(settings.changed(seed=0, steps=1, device=device), given)


@cache
def _rate(settings: Settings, given: Given) -> float:
    """If even a tiny update is slow, it is all arithmetic, and a whole one would tell no more."""
    probe = build_source(settings.changed(envs=_PROBE_ENVS, rollout=1), given)
    with using_threads(probe), Learner(probe, pick_device(settings.device)) as learner:
        for _ in range(2):
            began = time.perf_counter()
            learner.update(0)
        seconds = time.perf_counter() - began
    return (
        _PROBE_ENVS / seconds
        if seconds > _SLOW
        else steps_per_second(settings.changed(rollout=min(settings.rollout, 4)), 0, given)
    )
