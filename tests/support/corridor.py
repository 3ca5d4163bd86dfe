"""A small environment that can be given any spaces, and can be made to go wrong."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces

CELLS = 7
VIEWS = {
    "discrete": (spaces.Discrete(CELLS, start=3), lambda cell: cell + 3),
    "vector": (spaces.Box(-np.inf, np.inf, (2,)), lambda cell: np.array([100 + cell, 5], np.float32)),
    "multi-discrete": (spaces.MultiDiscrete([2, 4], start=[1, 0]), lambda cell: np.array([1 + cell % 2, cell // 2])),
    "multi-binary": (spaces.MultiBinary(CELLS), lambda cell: (np.arange(CELLS) == cell).astype(np.int8)),
    "image": (
        spaces.Box(0, 255, (16, 21, 3), np.uint8),
        lambda cell: np.broadcast_to(255 * (np.arange(21) // 3 == cell)[:, None], (16, 21, 3)).astype(np.uint8),
    ),
}
VIEWS["dict"] = (
    spaces.Dict({name: VIEWS[name][0] for name in ("discrete", "vector")}),
    lambda cell: {name: VIEWS[name][1](cell) for name in ("discrete", "vector")},
)


class Corridor(gym.Env):
    """From near the middle. `left` holds in the first cell and `right` in the last. Episodes last 14 steps."""

    max_steps = 14

    def __init__(self, view="discrete", continuous=False):
        self.observation_space, self.show = VIEWS[view]
        self.action_space = spaces.Box(10, 20, (1,)) if continuous else spaces.Discrete(2, start=15)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell, self.steps = int(self.np_random.integers(2, 5)), 0
        return self.show(self.cell), {}

    def step(self, action):
        assert self.action_space.contains(action)
        return self.move(1 if np.sum(action) > 15 else -1)

    def move(self, by):
        self.cell = min(max(self.cell + by, 0), CELLS - 1)
        self.steps += 1
        info = {"propositions": labeller(self, None, {})}
        return self.show(self.cell), 0.0, False, self.steps == self.max_steps, info


def labeller(env, observation, info):
    return {"left": env.cell == 0, "right": env.cell == CELLS - 1}


THERE_AND_BACK = {"env": Corridor, "labeller": labeller, "formula": "F left ; F right"}
