"""Scores that need no sampling, on a user's environment that has a finite model."""

import logging
from contextlib import closing
from functools import partial
from statistics import fmean

import numpy as np
import torch
from numpy.typing import NDArray

from sattl.errors import SattlError
from sattl.guarantees.product import TaskProduct
from sattl.guarantees.solving import best_chance, policy_chance
from sattl.machines.machine import Machine
from sattl.wrappers.encodings import encoded
from sattl_agents.agent import AgentPlayer
from sattl_agents.devices import fetch, send
from sattl_agents.evaluation.statistics import Result
from sattl_agents.policy import Policy
from sattl_agents.sources.source import Source, Trial
from sattl_agents.spaces.records import TaskSpaces
from sattl_envs.players import Player
from sattl_envs.worlds.gymnasium import GymnasiumWorld
from sattl_envs.worlds.shielded import ShieldedBatch
from sattl_envs.worlds.simulated import SimulatedBatch

_ROWS_AT_ONCE = 4096

log = logging.getLogger("sattl")


def exact_scores(player: Player, source: Source, trial: Trial) -> Result:
    """The best chance of a clean success in a trial and, for one of our agents that has no memory, its own chance.

    They are means over the listed tasks. What cannot be had is left out: all, for a sampler or a task that never ends.
    """
    world = source.world
    if not isinstance(world, GymnasiumWorld) or not world.has_model:
        return {}
    with closing(trial.open(1)) as batch:
        assert isinstance(batch, SimulatedBatch) and batch.runner.tasks
    scores: Result = {}
    try:
        model, horizon = world.model
        products = [TaskProduct(model, task.machine) for task in batch.runner.tasks.listed]
        if not products or any(product.never_ends for product in products):
            return {}
        scores["optimal_clean_success"] = fmean(best_chance(one.process, horizon).probability for one in products)
        spaces = source.spaces
        if isinstance(player, AgentPlayer) and isinstance(spaces, TaskSpaces) and not player.agent.network.state_size:
            chances = []
            for product in products:
                allowed = batch.shield.risks(product.machine).allowed() if isinstance(batch, ShieldedBatch) else None
                policy = partial(_action_chances, player, spaces, product.machine)
                chances.append(policy_chance(product, policy, int(spaces.action.n), horizon, allowed))
            scores["exact_clean_success"] = fmean(chances)
    except SattlError as error:
        log.info("There is no exact score, since %s", error)
    return scores


@torch.no_grad()
def _action_chances(
    player: AgentPlayer, spaces: TaskSpaces, machine: Machine, states: list[int], tasks: list[int], allowed: NDArray
) -> NDArray:
    """The agent's action, or its chance of each, in some states of the model and of the task."""
    assert spaces.encoding
    network = player.agent.network
    policy = Policy(network)
    rows = np.zeros(len(states), spaces.layout.dtype)
    rows["observation"] = states
    shown = [encoded(spaces.encoding, machine, task) for task in tasks]
    for key in shown[0]:
        rows[key] = [one[key] for one in shown]
    parts = np.split(rows, range(_ROWS_AT_ONCE, len(rows), _ROWS_AT_ONCE))
    scores = torch.cat([policy(part, network.fresh_state(len(part))).scores for part in parts])
    scores = network.policy.masked(scores, send(allowed, network.device))  # logits, as the actions are `Discrete`
    return fetch(scores.argmax(1) if player.is_deterministic else scores.softmax(1))
