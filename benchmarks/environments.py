"""One formula on other people's environments, beside Stable-Baselines3's PPO: python -m benchmarks.environments

That gets two minutes, which need an idle machine, and we get half the steps that it took in them. It all takes about
half an hour. It adds to results/environments.json, so that it goes on after an interruption; delete that file to start
again.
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


def ours(task: dict[str, Any], seed: int, steps: int) -> tuple[int, dict[str, Any]]:
    """With the defaults. The budget is cut to whole rollouts, so that it is not passed."""
    steps -= steps % 256
    with tempfile.TemporaryDirectory() as folder:
        agent = sattl_agents.train(folder, **task, steps=steps, seed=seed, threads=1, device="cpu", eval_episodes=0)
    return steps, sattl_agents.evaluate(agent, episodes=EPISODES, **task)[0]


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
    for (side, seed), name in product([("sb3", 0), ("sattl", 0), ("sattl", 1), ("sattl", 2)], NAMES):
        run = {"task": name, "side": side, "seed": seed}
        if any(run.items() <= done.items() for done in runs):
            continue
        if side == "sb3":
            steps, result = theirs(TASKS[name], seed)
        else:
            (their_steps,) = (done["steps"] for done in runs if (done["task"], done["side"]) == (name, "sb3"))
            steps, result = ours(TASKS[name], seed, their_steps // 2)
        scores = {key: result[key] for key in result if key.endswith("clean_success")}
        runs.append(run | {"steps": steps, **scores, "cpu": machine()["cpu"]})
        print(runs[-1], flush=True)
        OUT.write_text(json.dumps({"runs": runs}, indent=1) + "\n")
