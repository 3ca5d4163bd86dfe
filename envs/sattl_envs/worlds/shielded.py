"""A user's environment under a shield, as a batch."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sattl.episodes.runner import Runner
from sattl.episodes.seeds import Mask, Seed
from sattl.episodes.tasks import CompiledTask, Tasks
from sattl.guarantees.shield import Shield
from sattl.wrappers.shielding import Shielding
from sattl_envs.arguments import checked_mask
from sattl_envs.batch import Transition
from sattl_envs.worlds.gymnasium import GymnasiumWorld
from sattl_envs.worlds.simulated import SimulatedBatch


def shield_of(world: GymnasiumWorld, tasks: Tasks[CompiledTask], risk: float) -> Shield:
    """A shield for the world's environment. A listed task that it cannot keep within the `risk` is refused at once."""
    shield = Shield(*world.model, risk)
    for task in tasks.listed:
        shield.risks(task.machine)
    return shield


class ShieldedBatch(SimulatedBatch):
    """Its mask is the shield's. An action that the mask forbids is replaced, as `TaskWrapper(shield=True)` does."""

    def __init__(self, world: GymnasiumWorld, runner: Runner, shield: Shield) -> None:
        super().__init__(world, runner)
        self.shield = shield
        self._shielding = Shielding([shield] * self.count, (1 + self.actions.guesses) * shield.model.mdp.actions)

    def reset(self, seed: Seed = None, which: Mask | None = None) -> None:
        super().reset(seed, which)
        states = self.observe()["observation"]
        for env in np.flatnonzero(checked_mask(which, self.count)).tolist():
            self._shielding.begin(env, self.runner.current[env].machine, states[env])

    def step(self, actions: ArrayLike, restart: bool = False) -> Transition:
        playing = np.flatnonzero(~self.ended).tolist()
        chosen = np.array(actions)
        for env in playing:
            chosen[env] = self._shielding.choose(env, chosen[env])
        step = super().step(chosen, restart)
        assert step.terminal is not None
        labels = [self.labels[number] for number in step.labels.tolist()]
        seen = list(
            zip(step.observations["observation"], labels, step.terminal, step.truncated, step.ended, strict=True)
        )
        for env in playing:
            self._shielding.observe(env, *seen[env])
        step.action_mask = self.action_mask()
        return step

    def action_mask(self) -> NDArray[np.bool_]:
        return self._shielding.masks.copy()
