"""LetterWorld (Vaezipoor et al., 2021), as DeepLTL has it: a 7x7 torus with two each of twelve letters."""

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray

from sattl.routes.alphabet import Alphabet
from sattl_envs.levels.level import FLOOR, Level, Pose, Terrain
from sattl_envs.planning.planner import PoseGraph
from sattl_envs.rendering.moments import Ground, Mark, Scene
from sattl_envs.worlds import letters_kernel
from sattl_envs.worlds.arena import Arena

_SIDE = 7
_LETTERS = "abcdefghijkl"
_CELLS = np.arange(_SIDE**2).reshape(_SIDE, _SIDE)
_MOVES = np.stack([np.roll(_CELLS, shift, axis).ravel() for axis in (0, 1) for shift in (1, -1)], 1)


class LetterWorld(Arena):
    """Compass moves, and a view of the whole map that is centred on the agent."""

    name = "letters"
    env_id = "sattl/LetterWorld-v0"
    kernel = letters_kernel
    state = np.dtype((np.uint8, _SIDE**2 + 1))
    alphabet = Alphabet.one_at_a_time(name, _LETTERS)
    horizon = 75
    fps = 4
    has_planner = True
    default_rewards = None  # a `Monitor`'s, since nothing here ends an episode but its task and the time
    actions = ("up", "down", "left", "right")
    places = ("observation", 2)

    def observation_space(self) -> spaces.Space:
        return spaces.Box(0, 1, (_SIDE, _SIDE, len(_LETTERS) + 1), np.uint8)

    def scene(self, state: NDArray) -> Scene:
        *cells, agent = state.tolist()
        marks = [Mark(_LETTERS[letter - 1], *_centre(cell), 0.42) for cell, letter in enumerate(cells) if letter]
        return Scene(Ground(_SIDE / 2, tuple(marks), _SIDE), _centre(agent))

    def terrain(self) -> Terrain:
        return Terrain(tuple(_LETTERS), range(_SIDE, _SIDE + 1))

    def level_of(self, state: NDArray) -> Level:
        cells = tuple(tuple((FLOOR + _LETTERS)[cell] for cell in row) for row in state[_CELLS].tolist())
        return Level(world=self.name, cells=cells, start=Pose(*divmod(int(state[-1]), _SIDE)))

    def state_of(self, level: Level) -> ArrayLike:
        assert level.start
        return [*((FLOOR + _LETTERS).index(name) for row in level.cells for name in row), _CELLS[level.start[:2]]]

    def pose_graph(self, state: NDArray) -> PoseGraph:
        return PoseGraph(int(state[-1]), _MOVES, state[:-1])


def _centre(cell: int) -> tuple[float, float]:
    return cell % _SIDE - _SIDE // 2, _SIDE // 2 - cell // _SIDE
