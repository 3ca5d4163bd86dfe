"""What the sources of followers share."""

from abc import abstractmethod
from functools import cached_property, partial
from typing import Any

from sattl.errors import SattlError
from sattl.following.referee import Referee
from sattl.following.routes import Tasks
from sattl.machines.rules import Rules
from sattl_agents.sources.following.batch import FormulaBatch, SequenceBatch, Walkers
from sattl_agents.sources.following.sequences import random_sequences, sequences_of
from sattl_agents.sources.following.spaces import FollowingSpaces
from sattl_agents.sources.source import Batch, Player, Request, Source, Trial
from sattl_envs.tasks.generated import Generated
from sattl_envs.tasks.sampling import Composite, Control

_SAMPLES = 256  # formulas that stand for a sampler in training


class FollowingSource(Source):
    """Trains on random sequences of tasks or, if it is given formulas, on their routes. It scores on formulas."""

    spaces: FollowingSpaces
    formula_batch = FormulaBatch
    width = 512  # episodes played at once in evaluation

    @abstractmethod
    def open_walkers(self, count: int) -> Walkers: ...

    def yardsticks(self) -> dict[str, Player]:
        return {}

    def check(self) -> None:
        assert len(self._pool)

    def open(self, count: int, training: bool, formulas: Any = None) -> Batch:
        if training:
            return SequenceBatch(self.open_walkers(count), self.spaces, self._pool, self.settings)
        referee = self._referee(formulas, count)
        return self.formula_batch(self.open_walkers(count), self.spaces, referee)

    def trials(self, request: Request) -> list[Trial]:
        if request.splits is not None or request.sizes is not None:
            raise SattlError(
                f"splits and sizes are for minecraft and minigrid. Leave them out for {self.settings.place}."
            )
        self._referee(request.formula, 1)
        batch = partial(self.open, training=False, formulas=request.formula)
        return [Trial({}, batch, self.width, yardsticks=self.yardsticks())]

    def _referee(self, formulas: Any, count: int) -> Referee:
        if formulas is None:
            formulas = self.given.tasks(self.settings) or Generated()
        if isinstance(formulas, Composite | Control):
            raise SattlError(
                f"depth and control are for minecraft and minigrid. Leave them out for {self.settings.place}."
            )
        if isinstance(formulas, Generated):
            formulas = formulas.over(self.spaces.alphabet)
        rules = Rules(finish=self.settings.finish, max_states=self.settings.max_states)
        return Referee(self.spaces.alphabet, formulas, count, rules)

    @cached_property
    def _pool(self) -> Tasks:
        formulas, window = self.given.tasks(self.settings), self.spaces.window
        if formulas is not None:
            return sequences_of(self._referee(formulas, 1).examples(_SAMPLES), window)
        return random_sequences(self.spaces.alphabet, window)
