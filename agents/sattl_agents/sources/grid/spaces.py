"""What an agent sees and does in a grid world."""

from functools import lru_cache
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from sattl.errors import SattlError
from sattl.following.alphabet import Alphabet
from sattl.following.conditions import to_task
from sattl.following.guide import Guide
from sattl.following.routes import Tasks
from sattl.machines.rewards import PAPER_REWARDS
from sattl_agents.networks.encoder import Encoder
from sattl_agents.sources.grid.encoders import PictureEncoder, TextEncoder
from sattl_agents.sources.grid.matching import PictureMatcher, TextMatcher
from sattl_agents.spaces import GuidedSpaces, Rows, Spaces
from sattl_envs.engine.board import INSTRUCTION_LENGTH, VIEW
from sattl_envs.observations import Observations
from sattl_envs.tasks.instruction import to_instruction, too_wide
from sattl_envs.worlds.world import World


class GridSpaces(GuidedSpaces):
    """A row is the engine's: an instruction's entries, then a view's tiles. Observations are tiles or pixels."""

    window, step_reward, pays_each_task = 1, PAPER_REWARDS.step, True

    def __init__(self, world: World, kind: str = "tiles") -> None:
        self.world, self._observations = world, Observations(world, kind)
        self.observation, self.action = self._observations.space(), spaces.Discrete(len(world.actions))
        self.alphabet = Alphabet.one_at_a_time(world.name, world.objects)

    def build_encoder(self, settings: Any, module: str) -> Encoder:
        text = bool(self.world.vocabulary)
        if settings.spread and module == "match":
            raise SattlError(f"spread is for the paper's encoders, and {settings.net} has its own. Remove it.")
        kinds = (PictureMatcher, TextMatcher) if module == "match" else (PictureEncoder, TextEncoder)
        return kinds[text](self.world, settings)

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

    def with_tasks(self, rows: Rows, tasks: Tasks, labels: NDArray[np.integer]) -> Rows:
        rows[:, :INSTRUCTION_LENGTH] = [_instruction(self.world, self.alphabet, task.tobytes()) for task in tasks]
        return rows

    def require_showable(self, guide: Guide) -> None:
        for roles in {task.tobytes() for state in guide.live_states for task in guide.routes(state, 1).tasks}:
            _instruction(self.world, self.alphabet, roles)

    def from_rows(self, rows: Rows) -> Any:
        return self._observations.from_rows(rows[:, : INSTRUCTION_LENGTH + VIEW**2].copy())

    def as_seen_in(self, observation: Any) -> Spaces | None:
        """A picture's channels may come first, as Stable-Baselines3 keeps them."""

        def sizes(space: Any) -> Any:
            return {key: sizes(part) for key, part in space.items()} if space.shape is None else sorted(space.shape)

        kinds = (GridSpaces(self.world, kind) for kind in ("tiles", "pixels"))
        comparable = isinstance(observation, spaces.Box | spaces.Dict)
        return next((kind for kind in kinds if comparable and sizes(kind.observation) == sizes(observation)), None)

    def record(self) -> dict[str, Any]:
        return {"world": self.world.name}


@lru_cache(maxsize=4096)
def _instruction(world: World, alphabet: Alphabet, roles: bytes) -> list[int]:
    task = to_task(np.frombuffer(roles, np.uint8), alphabet.labels)
    if (instruction := to_instruction(task)) is None:
        raise too_wide(task)
    return instruction.spelled(world)
