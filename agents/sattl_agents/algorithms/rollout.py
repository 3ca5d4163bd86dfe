"""What an algorithm learns from."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from sattl_agents.networks.encoder import Rows
from sattl_agents.policy import Policy
from sattl_envs.batch import Transition


class Rollout(NamedTuple):
    """A few steps of one batch. The arrays and tensors begin [steps, envs]."""

    observations: Rows
    action_masks: NDArray[np.bool_] | None  # the actions that each observation allowed, in a world that forbids some
    transitions: Transition  # what each step led to: its labels, its final observation and the next mask on actions
    states: list[Tensor]  # the network's, before each step
    scores: Tensor  # of the policy's head; with the values, they keep their graph if the algorithm asks
    values: Tensor
    actions: Tensor
    rewards: Tensor
    next_values: Tensor  # 0 after terminating; after a time-out, the value of the final observation
    continuing: Tensor  # 0 where the episode ended
    remembering: Tensor  # 0 there, and where a new task restarts some of the network's memory
    policy: Policy  # that played it
    targets: Any  # for the encoder's own losses
    batch: int = 0  # which of the learner's played it


def estimate_advantages(rollout: Rollout, discount: float, gae_lambda: float) -> Tensor:
    """The advantage of each step [steps, envs], by generalised advantage estimation (Schulman et al. 2016)."""
    errors = rollout.rewards + discount * rollout.next_values - rollout.values.detach()
    for step in reversed(range(len(errors) - 1)):
        errors[step] += discount * gae_lambda * rollout.continuing[step] * errors[step + 1]
    return errors


def normalised(advantages: Tensor) -> Tensor:
    """The advantages, scaled to mean 0 and variance 1."""
    return (advantages - advantages.mean()) / (advantages.std(correction=0) + 1e-8)


def explained_variance(values: Tensor, advantages: Tensor) -> Tensor:
    """The share of the targets' variance that the values account for."""
    return 1 - advantages.var(correction=0) / ((values.detach() + advantages).var(correction=0) + 1e-12)
