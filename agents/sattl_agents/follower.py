"""An agent under a formula, in anyone's copy of its world."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sattl.errors import SattlError
from sattl.following.referee import Referee
from sattl.following.routes import Routes
from sattl.machines.rules import Rules
from sattl_agents.networks.network import Network
from sattl_agents.spaces import GuidedSpaces, Rows

_ONE, _FIRST = np.ones(1, bool), np.zeros(1, np.intp)


class Chooser(Protocol):
    """What a follower needs of its `Agent`."""

    network: Network

    def reset(self, which: ArrayLike | None = None) -> None: ...

    def choose(
        self, rows: Rows, playing: NDArray[np.intp], deterministic: bool, routes: Sequence[Routes], labels: Any
    ) -> tuple[NDArray, Any]: ...


class Follower:
    """Keeps track of a formula, and acts on the route that its agent values most. `Agent.follow` makes one.

    Attributes:
        formula: that of this episode.
        finished: whether the labels so far have finished it.
        failed: whether they have made that impossible.
    """

    def __init__(self, agent: Chooser, formulas: Any, rules: Rules, seed: int) -> None:
        spaces = agent.network.spaces
        if not isinstance(spaces, GuidedSpaces):
            raise SattlError(
                "this agent knows only the formulas that it was trained on. For one that follows any, "
                "train with atoms=[...] and no formula."
            )
        self._agent, self._spaces, self._rng = agent, spaces, np.random.default_rng(seed)
        self._referee = Referee(spaces.alphabet, formulas, 1, rules, spaces.require_showable)
        self.formula: Any = None
        self.finished = self.failed = False

    @property
    def task(self) -> str:
        """What brings the formula nearer to finishing now, as SATTL text; nothing outside an episode."""
        return "" if self.formula is None else str(self._referee.task(0) or "")

    def act(self, observation: Any, label: Any, deterministic: bool = False) -> Any:
        """The next action. Once the formula is finished or has failed, it is an arbitrary one.

        Args:
            observation: the world's own. Any task in it is ignored.
            label: the names of the atoms that held after the last action, or None to begin an episode.
            deterministic: take the likeliest action, in place of sampling one.
        """
        rows, referee = self._spaces.to_own_rows(observation), self._referee
        begun_by = np.array([-1])
        if label is None:
            referee.begin(_ONE, self._rng.integers(2**63, size=1))
            self.formula, self.finished, self.failed = referee.guides[0].machine.source, False, False
            self._agent.reset()
        elif self.formula is None:
            raise SattlError("no episode has begun. Pass None as the label with its first observation.")
        else:
            before, labels = referee.node(0), np.array([self._spaces.alphabet.number(label)])
            steps = referee.step(labels)
            self.finished, self.failed = bool(steps.finished[0]), bool(steps.failed[0])
            if referee.node(0) != before:
                self._agent.reset(_ONE)
                begun_by = labels
        routes = [referee.routes(0, self._spaces.window)]
        action = self._agent.choose(rows, _FIRST, deterministic, routes, begun_by)[0][0]
        return action if action.dtype.kind == "f" else int(action)
