"""Copies of a user's environment with no task, which report their labels."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sattl.wrappers.labelling import Labelling, propositions_in
from sattl_agents.sources.following.spaces import FollowingSpaces
from sattl_agents.sources.gym.copies import running
from sattl_agents.sources.gym.environment import Environment
from sattl_agents.sources.gym.processes import Processes
from sattl_agents.sources.source import Flags
from sattl_agents.spaces import Rows
from sattl_envs.arenas.simulator import Moved


class GymWalkers:
    def __init__(self, environment: Environment, spaces: FollowingSpaces, count: int) -> None:
        self.count, self._rows = count, np.zeros(count, spaces.dtype)
        self._processes = Processes(partial(_Group, environment, spaces), count, environment.count_processes(count))

    def reset(self, seed: NDArray[np.uint64] | None, which: Flags) -> None:
        seeds = [None] * self.count if seed is None else (seed >> 32).tolist()  # some simulators take only 32 bits
        self._rows[which] = np.concatenate(self._processes.ask("begin", (seeds, which)))

    def step(self, actions: NDArray, which: Flags) -> Moved:
        rows, results = zip(*self._processes.ask("advance", (actions, which)), strict=True)
        moved = np.zeros((self.count, 3), np.intp)
        self._rows[which], moved[which] = np.concatenate(rows), np.concatenate(results)
        return Moved(moved[:, 0], moved[:, 1] > 0, moved[:, 2] > 0)

    def observe(self, which: Any = slice(None)) -> Rows:
        return self._rows[which]

    def arrays(self) -> None:
        """A resumed run starts afresh."""

    def close(self) -> None:
        self._processes.close()


class _Group:
    """The copies `share`. Its methods take the whole batch's arguments, and answer for the marked copies."""

    def __init__(self, environment: Environment, spaces: FollowingSpaces, share: slice) -> None:
        self._environment, self._spaces, self._share = environment, spaces, share
        self._copies: dict[int, Any] = {}

    def begin(self, arguments: tuple[list[int | None], Flags]) -> Rows:
        seeds, which = arguments
        with running("the environment"):
            if not self._copies:
                self._copies = {index: self._environment.make() for index in range(len(seeds))[self._share]}
                self._labelling = Labelling(self._copies[self._share.start][1], None)
                self._labelling.expect(self._spaces.alphabet.atoms)
            seen = [env.reset(seed=seeds[index])[0] for index, (env, _) in self._copies.items() if which[index]]
        return self._spaces.stack(seen)

    def advance(self, arguments: tuple[NDArray, Flags]) -> tuple[Rows, NDArray[np.intp]]:
        (actions, which), seen, results = arguments, [], []
        with running("the environment"):
            for index, (env, labeller) in self._copies.items():
                if which[index]:
                    observation, _, terminated, truncated, info = env.step(actions[index])
                    label = labeller(env, observation, info) if labeller else propositions_in(info)
                    seen.append(observation)
                    results.append((self._spaces.alphabet.number(self._labelling.read(label)), terminated, truncated))
        return self._spaces.stack(seen), np.array(results, np.intp).reshape(-1, 3)

    def close(self) -> None:
        for env, _ in self._copies.values():
            env.close()
