"""An arena's episodes under formulas, or under none: what both Gymnasium forms are made of."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sattl.errors import SattlError
from sattl.following.referee import Referee
from sattl.machines.rewards import Rewards
from sattl.machines.rules import Finish, Rules
from sattl_envs.arenas import find_arena
from sattl_envs.arenas.simulator import ArenaSimulator, Mask
from sattl_envs.arguments import Seed
from sattl_envs.levels.options import given_levels
from sattl_envs.rendering.moments import Moment, Progress
from sattl_envs.tasks.generated import Generated


class Game:
    """It restarts no episode by itself. One that has `ended` stands still, and pays nothing."""

    def __init__(self, world: str, count: int, formula: Any, rewards: Rewards | None, finish: Finish) -> None:
        self.arena = arena = find_arena(world)
        self.simulator, rules = ArenaSimulator(arena, count), Rules(rewards=rewards, finish=finish)
        if formula is None and rules != Rules():
            raise SattlError("rewards and finish need a formula. Without one, this world pays nothing.")
        formula = formula.over(arena.alphabet) if isinstance(formula, Generated) else formula
        self.referee = None if formula is None else Referee(arena.alphabet, formula, count, rules)
        self.ended, self._finished, self._failed = np.zeros((3, count), bool)
        self._labels, self._held = np.array(arena.alphabet.labels, object), np.zeros(count, np.intp)
        self._returns = np.zeros(count)

    def reset(self, seed: Seed, which: Mask, level: Any = None) -> None:
        """`level` is as a user gives it."""
        envs = np.flatnonzero(which)
        levels = given_levels(level, self.arena.name, None, len(envs))
        self.simulator.reset(seed, which)
        self.simulator.load(envs, levels)
        if self.referee:
            self.referee.begin(which, self.simulator.streams)
            for env, one in zip(envs.tolist(), levels, strict=False):
                self.referee.assign(env, one.formula)
        self._held[which] = self._returns[which] = 0
        self.ended[which] = self._finished[which] = self._failed[which] = False

    def step(self, actions: ArrayLike) -> tuple[NDArray[np.float64], Mask, Mask]:
        """The rewards, and which episodes terminate and which are truncated."""
        playing, rewards = ~self.ended, np.zeros(len(self.ended))
        self._held[:], terminated, truncated = self.simulator.step(actions, playing)
        if self.referee:
            steps = self.referee.step(self._held, terminated, truncated)
            rewards, self._finished, self._failed = steps.reward * playing, steps.finished, steps.failed
            terminated = playing & (terminated | steps.finished | steps.failed)
        self.ended |= terminated | truncated
        self._returns += rewards
        return rewards, terminated, truncated

    def infos(self) -> dict[str, NDArray]:
        infos = {"propositions": self._labels[self._held]}
        if self.referee:
            verdicts = {"finished": self._finished, "failed": self._failed, "violations": self.referee.violations}
            verdicts["completed"] = self.referee.completed
            infos |= {key: values.copy() for key, values in verdicts.items()}
        return infos

    def observation(self, env: int) -> Any:
        seen = self.simulator.observe(slice(env, env + 1))
        return {key: part[0] for key, part in seen.items()} if isinstance(seen, dict) else seen[0]

    def moment(self, env: int) -> Moment:
        self.simulator.require_started()
        scene, referee = self.arena.scene(self.simulator.states[env]), self.referee
        moment = Moment(self.arena.name, scene, int(self.simulator.steps[env]))
        if referee is None:
            return moment
        guide, finished = referee.guides[env], bool(self._finished[env])
        return moment._replace(
            progress=Progress(referee.formula(env), referee.task(env), finished, guide, guide.rows[referee.state(env)]),
            completed=int(referee.completed[env]),
            violations=int(referee.violations[env]),
            total_reward=float(self._returns[env]),
        )
