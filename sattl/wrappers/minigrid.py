"""A labelling function for stock MiniGrid environments."""

from operator import attrgetter
from typing import Any

from gymnasium.vector import VectorEnv

_NEEDED = ("grid", "agent_pos", "agent_dir", "carrying")
_STATE = attrgetter(*_NEEDED)
_AHEAD = ((1, 0), (0, 1), (-1, 0), (0, -1))  # by direction


def minigrid_labeller(env: Any, observation: Any, info: Any) -> Any:
    """The atoms that hold in a stock MiniGrid environment, or a list of them for a vector of such.

    For a yellow key: `key` and `yellow_key` name what the agent stands on, `facing_key` and
    `facing_yellow_key` what is ahead, and `carrying_key` and `carrying_yellow_key` what it holds.
    `open_door` and `open_yellow_door` hold while such a door is open anywhere.

    Args:
        env: the environment, or the vector.
        observation, info: unused, as the grid says it all.
    """
    if isinstance(env, VectorEnv):
        vector: Any = env.unwrapped
        return [_atoms(*state) for state in zip(*map(vector.get_attr, _NEEDED), strict=True)]
    return _atoms(*_STATE(env.unwrapped))


def _vocabulary() -> list[str]:
    """Every atom that stock objects can give. Keys, balls, boxes and walls block the way."""
    from minigrid.core.constants import COLOR_TO_IDX, OBJECT_TO_IDX

    kinds = [kind for kind in OBJECT_TO_IDX if kind not in ("unseen", "empty", "agent")]
    by_prefix = {
        "": [kind for kind in kinds if kind not in ("key", "ball", "box", "wall")],
        "facing_": kinds,
        "carrying_": [kind for kind in kinds if kind not in ("wall", "floor", "door", "goal", "lava")],
        "open_": ["door"],
    }
    colours = ["", *(f"{colour}_" for colour in COLOR_TO_IDX)]
    return [prefix + colour + kind for colour in colours for prefix, kinds in by_prefix.items() for kind in kinds]


minigrid_labeller.vocabulary = _vocabulary  # type: ignore[attr-defined]


def _atoms(grid: Any, position: Any, direction: int, carrying: Any) -> set[str]:
    x, y = map(int, position)
    right, down = _AHEAD[direction]
    things = [("", grid.get(x, y)), ("facing_", grid.get(x + right, y + down)), ("carrying_", carrying)]
    things += [("open_", cell) for cell in grid.grid if cell is not None and cell.type == "door" and cell.is_open]
    return {
        prefix + name
        for prefix, thing in things
        if thing is not None
        for name in (thing.type, f"{thing.color}_{thing.type}")
    }
