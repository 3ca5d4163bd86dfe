"""Redraws the pictures of the worlds, the task automaton and an agent: python docs/images/draw.py"""

import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
from PIL import Image

import sattl
import sattl_agents
from sattl_envs.worlds import find_world

HERE = Path(__file__).parent
ARENAS = {
    "letters": "F a & F(b & F c) & G !d",
    "flatworld": "F yellow & F(red & magenta) & G !orange",
    "zones": "F(red & F green) & G !yellow",
}
COMMANDS = {
    "minecraft.png": ["run", "minecraft", "-lava U +axe ; (+soil U +sword || F stone)", "--seed", "4", "--picture"],
    "minigrid.png": ["run", "minigrid", "-orange_lava U (+grey_key | +forest_key)", "--seed", "4", "--picture"],
    "agent.gif": ["run", "minecraft", "-lava U +axe ; F sword", "--seed", "12", "--gif"],
    "tasks.png": ["compile", "-fast U left ; F right", "--task-automaton", "--out"],
}

for file, command in COMMANDS.items():
    subprocess.run([sys.executable, "-m", "sattl", *command, HERE / file], check=True)

stills = []
for name, text in ARENAS.items():
    formula = sattl.parse_ltlf(text)
    env = gym.make(find_world(name).env_id, formula=formula, render_mode="rgb_array")
    follower, (observation, info), label = sattl_agents.load_agent(name).follow(formula), env.reset(seed=4), None
    while not (info["finished"] or info["failed"]):
        observation, *_, info = env.step(follower.act(observation, label))
        label = info["propositions"]
    stills.append(env.render())
Image.fromarray(np.hstack(stills)).save(HERE / "arenas.png", optimize=True)
