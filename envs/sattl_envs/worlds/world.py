"""The interface of a world, and the table of those that have a name."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, SupportsIndex

import numpy as np
from gymnasium import Space
from numpy.typing import NDArray

from sattl.episodes.tasks import Formulas
from sattl.errors import SattlError, require_known
from sattl.machines.rules import Rules
from sattl.routes.alphabet import Alphabet
from sattl.routes.generation import Generated
from sattl_envs.batch import Batch
from sattl_envs.levels.level import Level, Terrain


class TaskFamily:
    """Random tasks that only some worlds can draw, such as the grid worlds' `Composite`."""


WorldTasks = Formulas | Generated | TaskFamily | None  # what users pass to a world as `formula`


class World(ABC):
    """A kind of environment, in which batches of episodes can be opened under tasks.

    Most worlds are a `SimulatedWorld`, which needs to say only how it steps.

    Attributes:
        name: its key in `WORLDS`.
        env_id: its Gymnasium id.
        alphabet: every label that it can give, or None if that is not known.
        actions: the names of its discrete actions.
        has_planner: whether its poses can be listed, so that the best plan can be found.
        frees_gil: whether threads can step its batches side by side.
        fps: steps a second, when people watch.
        demonstration: the options with which `sattl run` opens it, unless told otherwise.
        width: the most environments that an evaluation opens at once.
    """

    name: str
    env_id: str
    alphabet: Alphabet | None
    actions: tuple[str, ...] = ()
    has_planner = False
    frees_gil = False
    fps = 20
    demonstration: Mapping[str, Any] = {}
    width = 512

    @abstractmethod
    def observation_space(self) -> Space:
        """What one environment observes."""

    @abstractmethod
    def action_space(self) -> Space:
        """What one environment does."""

    @abstractmethod
    def open(self, count: int, formula: WorldTasks = None, rules: Rules | None = None, **options: Any) -> Batch:
        """A batch of environments, which must be reset before it is stepped.

        Args:
            count: how many.
            formula: one task, a list, a sampler or a `Generated`. By default the world's own tasks, if it has any.
            rules: how tasks are turned into rewards.
            options: the world's own, such as the size of its maps.
        """

    @abstractmethod
    def open_levels(self, levels: Sequence[Level], formula: WorldTasks = None) -> Batch:
        """A batch in which an episode has just begun on each level, under its own formula or else under `formula`."""

    def terrain(self) -> Terrain:
        """What its levels may hold."""
        raise SattlError("only our worlds have levels")

    @property
    def atoms(self) -> tuple[str, ...]:
        """The names that formulas can use, as far as they are known."""
        return self.alphabet.atoms if self.alphabet else ()

    @property
    def atlas(self) -> NDArray[np.uint8] | None:
        """If its observations are indices of tiles, the image of each."""
        return None

    def atoms_by_use(self) -> dict[str, Any]:
        """Its atoms as `sattl objects` lists them: lists of names, in nested dictionaries."""
        return {"atoms": self.atoms}

    def count_processes(self, count: int) -> int:
        """Among how many processes a batch of `count` environments is shared out."""
        return 1

    def benchmarks(self) -> dict[str, tuple[int, dict[str, Any]]]:
        """What `sattl bench` times: by title, a number of environments and the options to open them with."""
        return {"1,024": (1024, {})}

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        """One from the table stays the table's in a copy."""
        return (find_world, (self.name,)) if WORLDS.get(self.name) is self else super().__reduce_ex__(protocol)


WORLDS: dict[str, World] = {}  # the package fills it


def find_world(name: str | World) -> World:
    """The world of that name. One that is not in the table can be given as itself."""
    if isinstance(name, World):
        return name
    require_known("world", name, WORLDS)
    return WORLDS[name]
