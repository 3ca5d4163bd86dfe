"""The interface between episodes and everything that learns from them or scores on them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from sattl.errors import SattlError
from sattl.following.routes import Routes
from sattl_agents.networks.network import Network
from sattl_agents.settings import Settings
from sattl_agents.sources.given import Given
from sattl_agents.spaces import Rows, Spaces
from sattl_envs.dice import Dice
from sattl_envs.levels.level import Level

Flags = NDArray[np.bool_]

_LEAST_PER_THREAD = 128  # environments


class Transition(NamedTuple):
    """One step of every environment. All but `observations` speak of the episode that took the step."""

    observations: Rows  # to act on next
    final_observations: Rows  # where an episode ended in training, its last observation
    rewards: NDArray[np.float64]
    bonuses: NDArray[np.float64]  # paid in training on top, and left out of curves and scores
    terminated: Flags
    truncated: Flags
    finished: Flags  # the task is done
    progressed: Flags  # a new task begins within the episode, so the agent's memory restarts
    violations: NDArray[np.int64]  # so far; needed only where an episode ends
    labels: NDArray  # what held, in whatever form the source's encoder learns from

    @property
    def ended(self) -> Flags:
        return self.terminated | self.truncated

    @property
    def remembering(self) -> Flags:
        return ~(self.terminated | self.truncated | self.progressed)


class Batch(ABC):
    """Environments stepped together. In training, one whose episode ends starts the next at once.

    In evaluation it stands still, pays 0 and ends nothing more.
    """

    count: int

    @abstractmethod
    def reset(self, seeds: NDArray[np.uint64]) -> None:
        """Begin an episode in each environment, which depends on that one's seed alone."""

    @abstractmethod
    def observe(self) -> Rows: ...

    @abstractmethod
    def step(self, actions: NDArray) -> Transition: ...

    def schedule(self, progress: float) -> None:  # noqa: B027
        """Follow a curriculum. `progress` is the share of the run's budget that is spent."""

    def arrays(self) -> dict[str, NDArray] | None:
        """The arrays that are its whole state, to be saved and overwritten. Without, a resumed run starts afresh."""
        return None

    def restored(self) -> None:  # noqa: B027
        """Check what was just written into `arrays`."""

    def families(self) -> NDArray[np.str_] | None:
        """The kind of task in each episode, if the source has `families`."""
        return None

    def routes(self, envs: NDArray[np.intp], window: int) -> Sequence[Routes]:
        """For a follower in evaluation: the ways on in these environments."""
        raise NotImplementedError

    def last_labels(self) -> NDArray[np.integer]:
        """For a follower in evaluation: the number of the label that each last read, or -1 if it is not shown."""
        return np.full(self.count, -1)

    def names(self, labels: NDArray) -> list[list[str]]:
        """In evaluation: the atoms that held, for some of its transitions' labels."""
        raise SattlError("this source has no traces to save")

    def formula(self, env: int) -> str | None:
        """The text of an episode's task, if it is known."""
        return None

    def levels(self, envs: NDArray[np.intp]) -> list[Level]:
        """Of some episodes that have just begun."""
        raise SattlError("only our worlds have levels")

    def load(self, levels: Sequence[Level]) -> None:
        """In place of `reset`: begin an episode on each level."""
        raise SattlError("only our worlds have levels")

    def solvable(self) -> Flags | None:
        """Whether each episode can be finished without a violation, if the world can tell."""
        return None

    def close(self) -> None:  # noqa: B027
        """Free what it holds."""


class Player(Protocol):
    def begin(self, batch: Any, dice: Dice) -> None:
        """Get ready for the episodes that have just been reset."""

    def play(self, observations: Rows, playing: NDArray[np.intp], progressed: Flags) -> NDArray:
        """Actions for the environments listed in `playing`. `progressed` marks those on a new task."""


class Request(NamedTuple):
    """The arguments of `evaluate` that a source interprets. None is its default."""

    splits: Sequence[str] | None = None
    sizes: Sequence[int] | None = None
    formula: Any = None


class Trial(NamedTuple):
    """The episodes behind one row of scores."""

    heading: dict[str, Any]  # what tells the row from others
    open: Callable[[int], Batch]  # given the number of environments
    width: int  # the most environments to open at once
    key: tuple[int, ...] = ()  # goes into the seeds
    yardsticks: Mapping[str, Player] = {}  # beside the random walker


class Source(ABC):
    """What a run trains on. Making one opens no batch.

    Attributes:
        spaces: what an agent sees and does.
        families: the kinds of task by which scores are also given.
    """

    spaces: Spaces
    families: Sequence[str] = ()

    def __init__(self, settings: Settings, given: Given) -> None:
        self.settings, self.given = settings, given

    @staticmethod
    @abstractmethod
    def worlds() -> Collection[str]:
        """The values of the setting `world` that it serves."""

    @classmethod
    def serves(cls, settings: Settings) -> bool:
        return settings.world in cls.worlds()

    @classmethod
    def spaces_of(cls, settings: Settings) -> Spaces | None:
        """Its spaces, if they follow from the settings. Otherwise a run stores them."""
        return None

    @classmethod
    def restore_spaces(cls, stored: Spaces, settings: Settings) -> Spaces:
        """Its spaces, from those that a run stored."""
        return stored

    def check(self) -> None:  # noqa: B027
        """Raise whatever opening a batch for training would."""

    @abstractmethod
    def open(self, count: int, training: bool) -> Batch: ...

    def trials(self, request: Request) -> list[Trial]:
        """What `evaluate` plays."""
        return [Trial({}, lambda count: self.open(count, training=False), width=512)]

    def count_batches(self) -> int:
        """Among how many threads the environments are shared out."""
        return 1

    def count_shares(self) -> int:
        """For worlds that free the GIL: a thread per share is much faster than threads within each operation."""
        return max(1, min(self.settings.threads or 1, (self.settings.envs or 1) // _LEAST_PER_THREAD))

    def count_torch_threads(self) -> int:
        """How many threads each of PyTorch's operations may use."""
        return (self.settings.threads or 1) // self.count_batches()

    def pretraining(self) -> Settings | None:
        """A run that must end before this one begins."""
        return None

    def initialise(self, network: Network, pretrained: Path | None) -> None:  # noqa: B027
        """Set any starting weights, at the very start of a run. `pretrained` is the run that `encoder` names."""

    def freeze(self, network: Network) -> None:  # noqa: B027
        """Mark the weights that are not to be trained."""
