"""A batch of a world's episodes under tasks: what the Gymnasium forms, players and training all step."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from gymnasium import Space
from numpy.typing import ArrayLike, NDArray

from sattl.episodes.actions import GuessingActions
from sattl.episodes.scores import Scores
from sattl.episodes.seeds import Mask, Seed
from sattl.errors import SattlError
from sattl.logic.labels import Label
from sattl.machines.catalogue import Specification
from sattl.routes.roles import Routes, Windows
from sattl_envs.levels.level import Level
from sattl_envs.planning.planner import Product
from sattl_envs.rendering.moments import Moment

NO_CUT = 2**31 - 1  # the `cut` of a batch whose episodes last as long as the world lets them
EVERY = slice(None)  # the `Selection` of all environments

Selection = NDArray[np.intp] | slice  # some of a batch's environments
Observations = Any  # of a batch: an array with a row per environment, or a dictionary of such arrays


@dataclass
class Transition(Scores):
    """One step of every environment. All but `observations` and `action_mask` speak of the episode that took it."""

    observations: Observations  # to act on next
    final_observations: Observations  # those that the step led to. They differ only where training began an episode.
    labels: NDArray[np.int64]  # what held, as numbers in the batch's `labels`
    action_mask: NDArray[np.bool_] | None = None  # as `Batch.action_mask` gives it for the next step
    terminal: Mask | None = None  # the world ended the episode, whatever its task did. The grids' engine does not say.

    @classmethod
    def of(cls, scores: Scores, observations: Observations, labels: NDArray, action_mask: NDArray | None) -> Self:
        """A step after which no episode has been begun."""
        fields: list = [*vars(scores).values(), observations, observations, labels, action_mask]
        return cls(*fields)

    @classmethod
    def stack(cls, steps: Sequence[Self]) -> Self:
        """Several steps as one, whose arrays are [step, environment]."""
        columns = zip(*(vars(step).values() for step in steps), strict=True)
        fields: list = [None if column[0] is None else np.stack(column) for column in columns]
        return cls(*fields)


class Snapshot(ABC):
    """One episode at one moment, which later steps leave as it is."""

    @property
    @abstractmethod
    def formula(self) -> Specification | None:
        """The episode's whole task."""

    @abstractmethod
    def level(self) -> Level:
        """The level that begins where the agent now is."""

    @abstractmethod
    def moment(self) -> Moment:
        """What people are shown of it."""

    @abstractmethod
    def product(self) -> Product:
        """The rest of the episode, as the planner searches it."""


class Batch(ABC):
    """Environments stepped together. One whose episode has ended stands still until it is reset.

    `World.open` makes one. `SimulatedBatch` is the definition, and the grid worlds' engine is held equal to it.

    Attributes:
        count: how many environments.
        labels: what each label's number stands for.
        observation_space, action_space: those of one environment, as Gymnasium's forms have them.
        actions: how those of `action_space` are made of the world's own and the tasks' guesses.
        cut: episodes are truncated after this many steps. As under Gymnasium's `TimeLimit`, the task is not told.
    """

    count: int
    labels: list[Label]
    observation_space: Space
    action_space: Space
    actions: GuessingActions
    cut = NO_CUT

    @abstractmethod
    def reset(self, seed: Seed = None, which: Mask | None = None) -> None:
        """Begin an episode in every environment, or in those marked. Each depends on its own seed alone."""

    @abstractmethod
    def load(self, envs: NDArray[np.intp], levels: Sequence[Level]) -> None:
        """Just after a reset, begin on these levels instead. One's formula holds, unless the batch has a single one."""

    @abstractmethod
    def step(self, actions: ArrayLike, restart: bool = False) -> Transition:
        """Take an action in each environment. With `restart`, one that has ended is reset, and takes none.

        `actions` has a row for each. Those of a space with no shape, such as a `Tuple`, are an array of objects.
        """

    @property
    @abstractmethod
    def ended(self) -> Mask:
        """Which episodes have ended."""

    @abstractmethod
    def stop(self, which: Mask) -> None:
        """End the marked episodes where they are."""

    @abstractmethod
    def never_stop_by_chance(self) -> None:
        """From now on, let no accepting step end an episode, whatever the `stop_chance` of its rules."""

    @abstractmethod
    def observe(self, envs: Selection = EVERY) -> Observations:
        """What each environment, or each of some, shows now."""

    @abstractmethod
    def last_labels(self) -> NDArray[np.int64]:
        """The number of the label that each episode under way last read, or 0 before its first step."""

    @abstractmethod
    def texts(self, envs: Selection = EVERY) -> NDArray[np.object_]:
        """A new array of what is to be done now in each episode, or in each of some, as text."""

    @abstractmethod
    def routes(self, envs: NDArray[np.intp], window: int) -> list[Routes]:
        """The ways on in some episodes, with a role for each of `labels`."""

    @abstractmethod
    def first_routes(self, envs: NDArray[np.intp], window: int) -> Windows:
        """The shortest of `routes` in each."""

    @abstractmethod
    def snapshot(self, env: int) -> Snapshot:
        """One episode as it is now."""

    @abstractmethod
    def save(self) -> dict[str, NDArray] | None:
        """The episodes under way as arrays, or None if arrays cannot hold them."""

    @abstractmethod
    def restore(self, arrays: Mapping[str, NDArray]) -> None:
        """Go on from what `save` gave."""

    def start(self) -> Transition:
        """What stands for a step just after a reset: the first observations, and nothing scored."""
        return Transition.of(
            Scores.blank(self.count), self.observe(), np.zeros(self.count, np.int64), self.action_mask()
        )

    def action_mask(self) -> NDArray[np.bool_] | None:
        """[environment, choice]: which are allowed now, in a world that forbids some.

        The choices are those of a `Discrete` action space, or of the `Discrete` with which a `Tuple` begins.
        """
        return None

    def for_gymnasium(self, observations: Observations) -> Any:
        """Observations of the batch, or of one environment, as members of `observation_space`."""
        return observations

    def own_info(self, labels: Any, texts: Any) -> dict[str, Any]:
        """What this world adds to an `info`, given one episode's label number and text, or arrays of them."""
        return {}

    def families(self) -> NDArray[np.str_]:
        """The kind of task in each episode, or empty strings if the world tells no kinds apart."""
        return np.full(self.count, "")

    def check_instructions(self, refuse: bool) -> None:  # noqa: B027
        """If observations hold an instruction: refuse, or else warn of, a task that it cannot show."""

    def weigh_sizes(self, weights: Mapping[int, float]) -> None:
        """Change how often each of the sizes of map that it was opened with is drawn."""
        raise SattlError("this world's maps have one size. Sizes are for minecraft and minigrid.")

    def close(self) -> None:  # noqa: B027
        """Free what it holds."""


def rows_of(observations: Observations, which: Selection | Mask | int) -> Observations:
    """The observations of some environments, or of one."""
    if isinstance(observations, dict):
        return {key: part[which] for key, part in observations.items()}
    return observations[which]
