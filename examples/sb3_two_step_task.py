"""Stable-Baselines3 learns a two-step task on a stock MiniGrid environment: fetch the key, then open the door.

python examples/sb3_two_step_task.py [STEPS]
"""

import sys

import gymnasium as gym
from minigrid.wrappers import ImgObsWrapper
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

import sattl


def make_env() -> gym.Env:
    """A small DoorKey with a flat view, rewarded by the task."""
    stock = gym.make("MiniGrid-DoorKey-5x5-v0", agent_view_size=3, max_steps=40)
    flat = gym.wrappers.FlattenObservation(ImgObsWrapper(stock))
    return sattl.TaskWrapper(flat, "F carrying_key ; F open_door", sattl.minigrid_labeller)


def share_finished(model: PPO, episodes: int = 50) -> float:
    """The share of fresh episodes in which the model finishes the task."""
    env = make_env()
    finished = 0
    for seed in range(episodes):
        observation, _ = env.reset(seed=seed)
        terminated = truncated = False
        while not (terminated or truncated):
            observation, _, terminated, truncated, info = env.step(model.predict(observation)[0])
        finished += info["finished"]
    return finished / episodes


model = PPO(
    "MultiInputPolicy", make_vec_env(make_env, 8), n_steps=64, batch_size=256, learning_rate=2e-3, seed=0, device="cpu"
)
print(f"finished before training: {share_finished(model):.0%}")
model.learn(int(sys.argv[1]) if sys.argv[1:] else 15_000)
print(f"finished after training: {share_finished(model):.0%}")
