"""The interface between a world and everything that learns in it or scores in it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from sattl_agents.settings.worlds import WorldSettings
from sattl_agents.sources.training_batch import TrainingBatch
from sattl_agents.sources.user_code import AnyTasks, UserCode
from sattl_agents.spaces.interface import Spaces
from sattl_envs.batch import Batch
from sattl_envs.worlds.world import World

_LEAST_PER_THREAD = 128  # environments


class Request(NamedTuple):
    """The arguments of `evaluate` that a source interprets. None is its default."""

    splits: Sequence[str] | None = None
    sizes: Sequence[int] | None = None
    formula: AnyTasks = None
    walls: str | None = None

    @property
    def chooses_maps(self) -> bool:
        """Whether it has any of the arguments that are for the grid worlds' drawn maps."""
        return any(choice is not None for choice in (self.splits, self.sizes, self.walls))


class Trial(NamedTuple):
    """The episodes behind one row of scores."""

    heading: dict[str, Any]  # what tells the row from others
    open: Callable[[int], Batch]  # given the number of environments
    formula: AnyTasks = None  # their tasks, as `World.open` takes them


class Source(ABC):
    """A world as a run uses it. Making one opens no batch.

    Args:
        settings: those of its kind of world.
        code: what the caller gave that the settings cannot hold.
        threads: the most threads or processes that its environments may use.

    Attributes:
        spaces: what an agent sees and does.
        families: the kinds of task by which scores are also given.
        audited_size: the size of an audit's maps unless it is told one, in a world whose maps have sizes.
    """

    world: World
    spaces: Spaces
    families: Sequence[str] = ()
    audited_size: int | None = None

    def __init__(self, settings: WorldSettings, code: UserCode, threads: int) -> None:
        self.settings = settings
        self.code = code
        self.threads = threads

    @classmethod
    @abstractmethod
    def restore_spaces(cls, settings: Any, record: dict[str, Any]) -> Spaces:
        """Its spaces, with none of the user's code, given their `record`."""

    @abstractmethod
    def open(self, count: int) -> TrainingBatch:
        """That many environments to train in."""

    @abstractmethod
    def trials(self, request: Request) -> list[Trial]:
        """What `evaluate` plays."""

    def survey(self) -> dict[str, Any]:
        """The settings that only a look at the world can settle. A run stores them."""
        return {}

    def count_batches(self, envs: int) -> int:
        """Among how many threads the environments are shared out.

        Where a world frees the GIL, a thread per share is much faster than threads within each of PyTorch's operations.
        """
        return max(1, min(self.threads, envs // _LEAST_PER_THREAD)) if self.world.frees_gil else 1

    def count_torch_threads(self, envs: int) -> int:
        """How many threads each operation may use. Idle ones spin, and would take the cores from any processes."""
        return 1 if self.world.count_processes(envs) > 1 else self.threads // self.count_batches(envs)
