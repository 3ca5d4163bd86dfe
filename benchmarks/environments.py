"""Two minutes on other people's environments, beside Stable-Baselines3's PPO: python -m benchmarks.environments

Takes about 40 minutes, and needs an idle machine. It adds to results/environments.json, so that it goes on after an
interruption; delete that file to start again.
"""

import json
import tempfile
import time
from itertools import product
from pathlib import Path
from typing import Any

import gymnasium as gym
from minigrid.wrappers import ImgObsWrapper
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env

import sattl
import sattl_agents
from benchmarks.parts.tasks import TASKS
from sattl.hardware import machine

NAMES, MINUTES, EPISODES = ("lake", "door", "taxi", "pendulum"), 2, 200
OUT = Path(__file__).parent / "results/environments.json"


class Deadline(BaseCallback):
    def _on_training_start(self) -> None:
        self.end = time.monotonic() + 60 * MINUTES

    def _on_step(self) -> bool:
        return time.monotonic() < self.end


def ours(task: dict[str, Any], seed: int) -> tuple[int, dict[str, Any]]:
    curve: list[dict[str, float]] = []
    with tempfile.TemporaryDirectory() as folder:
        settings = {"minutes": MINUTES, "seed": seed, "device": "cpu", "eval_episodes": 0}
        agent = sattl_agents.train(folder, on_progress=curve.append, **task, **settings)
    return int(curve[-1]["steps"]), sattl_agents.evaluate(agent, episodes=EPISODES, **task)[0]


def theirs(task: dict[str, Any], seed: int) -> tuple[int, dict[str, Any]]:
    """As in our training, nothing costs and a violation ends the episode. A subgoal pays 1, in place of our bonus."""

    def base() -> gym.Env:
        env = gym.make(task["env"])
        is_small_image = task["env"].startswith("MiniGrid")  # too small for its CNN
        return gym.wrappers.FlattenObservation(ImgObsWrapper(env)) if is_small_image else env

    def wrapped() -> gym.Env:
        rewards = sattl.Rewards(step=0, violation=0)
        return sattl.TaskWrapper(base(), task["formula"], task["labeller"], rewards=rewards, stop_at_violation=True)

    model = PPO("MultiInputPolicy", make_vec_env(wrapped, 16), n_steps=128, batch_size=256, seed=seed, device="cpu")
    model.learn(10**9, Deadline())
    return model.num_timesteps, sattl_agents.evaluate(model, episodes=EPISODES, **task | {"env": base})[0]


if __name__ == "__main__":
    runs = json.loads(OUT.read_text())["runs"] if OUT.exists() else []
    sides = [("sattl", ours, 0), ("sb3", theirs, 0), ("sattl", ours, 1), ("sattl", ours, 2)]
    for (side, train, seed), name in product(sides, NAMES):
        run = {"task": name, "side": side, "seed": seed}
        if not any(run.items() <= done.items() for done in runs):
            steps, result = train(TASKS[name], seed)
            runs.append(
                run | {"steps": steps} | {key: result[key] for key in ("clean_success", "random_clean_success")}
            )
            print(runs[-1], flush=True)
            OUT.write_text(json.dumps({"machine": machine(), "runs": runs}, indent=1) + "\n")
