"""The native vector environment in a plain training loop: Q-learning with a table, in NumPy alone.

python examples/plain_training_loop.py
"""

import gymnasium as gym
import numpy as np

import sattl_envs  # noqa: F401  (registers the environments)

envs = gym.make_vec("sattl/Minecraft-v0", 1024, formula="-lava U +axe", size=7, max_episode_steps=30)
lava, axe = (3 + envs.objects.index(name) for name in ("lava", "axe"))  # objects' tiles start at 3


def state_of(tiles: np.ndarray) -> np.ndarray:
    """Where in the view the axe is, if it is, and which neighbours are lava."""
    view = tiles[:, 3:].reshape(len(tiles), 25)
    return 16 * ((view == axe) @ np.arange(1, 26)) + (view[:, [7, 13, 17, 11]] == lava) @ [1, 2, 4, 8]


rng = np.random.default_rng(0)
values = np.zeros((16 * 26, 4))
state = state_of(envs.reset(seed=0)[0])
restarting = np.zeros(envs.num_envs, bool)
for period in range(5):
    episodes = clean = 0
    for _ in range(10 * 3**period):
        actions = (values[state] + rng.gumbel(0, 0.05, (envs.num_envs, 4))).argmax(1)
        tiles, rewards, terminated, truncated, info = envs.step(actions)
        following = state_of(tiles)
        errors = rewards + 0.9 * values[following].max(1) * ~terminated - values[state, actions]
        real = ~restarting  # the step after an ending only resets, and is no transition
        values[state[real], actions[real]] += 0.1 * errors[real]
        state = following
        restarting = terminated | truncated
        episodes += restarting.sum()
        clean += (info["finished"] & (info["violations"] == 0)).sum()
    print(f"period {period}: clean success {clean / episodes:.0%}")
