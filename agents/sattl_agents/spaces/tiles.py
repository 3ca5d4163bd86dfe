"""What an agent sees and does in a grid world."""

from functools import lru_cache
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from sattl.errors import SattlError
from sattl.machines.rewards import PAPER_REWARDS
from sattl.routes.guide import Guide
from sattl.routes.roles import Windows, to_task
from sattl_agents.encoders.matching import PictureMatcher, TextMatcher
from sattl_agents.encoders.tile_roles import UNKNOWN, PictureRoles, TextRoles, follower_rows
from sattl_agents.encoders.tiles import PictureEncoder, TextEncoder
from sattl_agents.networks.encoder import Encoder, Rows
from sattl_agents.settings.grid import GridSettings
from sattl_agents.settings.network import NetworkSettings
from sattl_agents.spaces.interface import UNTOLD, GuidedSpaces, Spaces
from sattl_envs.batch import Batch
from sattl_envs.worlds.grid.batch import OBSERVATION_LENGTH
from sattl_envs.worlds.grid.engine.board import INSTRUCTION_LENGTH
from sattl_envs.worlds.grid.observations import TileObservations
from sattl_envs.worlds.grid.tasks.instruction import to_instruction, too_wide
from sattl_envs.worlds.grid.world import GridWorld


class TileSpaces(GuidedSpaces):
    """A row begins with the engine's: an instruction's entries, then a view's tiles.

    Args:
        kind: whether a player that is not ours is shown "tiles" or "pixels". Ours take either.
    """

    rewards = PAPER_REWARDS

    def __init__(self, world: GridWorld, settings: GridSettings, kind: str = "tiles") -> None:
        self.world = world
        self.settings = settings
        self.window = settings.window or 1
        self.alphabet = world.alphabet
        self._observations = TileObservations(world, kind)
        self.observation = self._observations.space()
        self.action = world.action_space()

    def pack(self, observations: Rows) -> Rows:
        return observations

    def to_rows(self, observation: Any) -> tuple[Rows, bool]:
        rows, single = self._observations.to_rows(observation)
        if not rows[:, self.world.until].all():
            raise SattlError("the instruction is blank, since the task is too wide for it. Use agent.follow(formula).")
        return rows, single

    def to_own_rows(self, observation: Any) -> Rows:
        rows, single = self._observations.to_rows(observation)
        if not single:
            raise SattlError("a follower acts in one environment, and this is a batch. Make one for each.")
        return rows

    def from_rows(self, rows: Rows) -> Any:
        return self._observations.from_rows(rows[:, :OBSERVATION_LENGTH].copy())

    def as_seen_in(self, observation: Any) -> Spaces | None:
        """A picture's channels may come first, as Stable-Baselines3 keeps them."""

        def sizes(space: Any) -> Any:
            return {key: sizes(part) for key, part in space.items()} if space.shape is None else sorted(space.shape)

        kinds = (InstructionSpaces(self.world, self.settings, kind) for kind in ("tiles", "pixels"))
        comparable = isinstance(observation, spaces.Box | spaces.Dict)
        return next((kind for kind in kinds if comparable and sizes(kind.observation) == sizes(observation)), None)

    def record(self) -> dict[str, Any]:
        return {"world": self.world.name}


class InstructionSpaces(TileSpaces):
    """The agent reads the paper's instruction. To follow a route, its first task is written as one."""

    def build_encoder(self, settings: NetworkSettings, module: str) -> Encoder:
        if self.settings.spread and module == "match":
            raise SattlError(f"spread is for the paper's encoders, and {settings.net} has its own. Remove it.")
        for_pictures, for_text = (PictureMatcher, TextMatcher) if module == "match" else (PictureEncoder, TextEncoder)
        return (for_text if self.world.vocabulary else for_pictures)(self.world, self.settings)

    def show(self, batch: Batch, observations: Rows, envs: NDArray[np.intp], labels: NDArray) -> Rows:
        return observations

    def with_tasks(self, rows: Rows, tasks: Windows, labels: NDArray) -> Rows:
        rows[:, :INSTRUCTION_LENGTH] = [_instruction(self.world, task.tobytes()) for task in tasks]
        return rows

    def require_showable(self, guide: Guide) -> None:
        for roles in {task.tobytes() for state in guide.live_states for task in guide.routes(state, 1).tasks}:
            _instruction(self.world, roles)


class TileRouteSpaces(TileSpaces):
    """The agent is shown a role for each object in place of the instruction."""

    def build_encoder(self, settings: NetworkSettings, module: str) -> Encoder:
        return (TextRoles if self.world.vocabulary else PictureRoles)(self.world, self.settings, self.window)

    def with_tasks(self, rows: Rows, tasks: Windows, labels: NDArray) -> Rows:
        return follower_rows(rows, np.where(labels == UNTOLD, UNKNOWN, labels), tasks)


@lru_cache(maxsize=4096)
def _instruction(world: GridWorld, roles: bytes) -> list[int]:
    task = to_task(np.frombuffer(roles, np.uint8), world.alphabet.labels)
    if (instruction := to_instruction(task)) is None:
        raise too_wide(task)
    return instruction.spelled(world)
