"""Looks through the wrappers round an environment."""

from collections.abc import Iterator
from typing import Any

import gymnasium
from gymnasium.vector import VectorWrapper
from gymnasium.wrappers import TimeLimit


def layers(env: Any) -> Iterator[Any]:
    """Each wrapper from the outside in, and last the environment itself."""
    while isinstance(env, gymnasium.Wrapper | VectorWrapper):
        yield env
        env = env.env
    yield env


def time_limit_of(env: gymnasium.Env) -> int | None:
    """The steps after which a `TimeLimit` truncates an environment's episodes, if one does."""
    return min((layer._max_episode_steps for layer in layers(env) if isinstance(layer, TimeLimit)), default=None)
