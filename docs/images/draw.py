"""Redraws the pictures of the worlds, the task automaton and an agent: python docs/images/draw.py"""

import subprocess
import sys
from pathlib import Path

import gymnasium as gym
from PIL import Image

import sattl_envs  # noqa: F401

HERE = Path(__file__).parent
SCENES = {
    "minecraft": ("sattl/Minecraft-v0", "-lava U +axe ; (+soil U +sword || F stone)"),
    "minigrid": ("sattl/MiniGrid-v0", "-orange_lava U (+grey_key | +forest_key)"),
}

for name, (env_id, formula) in SCENES.items():
    env = gym.make(env_id, formula=formula, size=10, render_mode="rgb_array")
    env.reset(seed=4)
    Image.fromarray(env.render()).save(HERE / f"{name}.png", optimize=True)

command = ["compile", "-fast U left ; F right", "--task-automaton", "--out", HERE / "tasks.png"]
subprocess.run([sys.executable, "-m", "sattl", *command], check=True)
command = ["run", "minecraft", "-lava U +axe ; F sword", "--seed", "12", "--gif", HERE / "agent.gif"]
subprocess.run([sys.executable, "-m", "sattl", *command], check=True)
