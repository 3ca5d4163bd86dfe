"""Redraws the pictures of the worlds, the task automaton, an agent and an episode's page: python docs/images/draw.py

It needs Graphviz and Chromium.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import gymnasium as gym
import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

import sattl
import sattl_agents
from sattl_envs.worlds import find_world

HERE = Path(__file__).parent
ARENAS = {
    "letters": "F a & F(b & F c) & G !d",
    "flatworld": "F yellow & F(red & magenta) & G !orange",
    "zones": "F(red & F green) & G !yellow",
    "warehouse": "F(vase & region_a) & F door",
}
COMMANDS = {
    "minecraft.png": ["run", "minecraft", "-lava U +axe ; (+soil U +sword || F stone)", "--seed", "4", "--picture"],
    "minigrid.png": ["run", "minigrid", "-orange_lava U (+grey_key | +forest_key)", "--seed", "4", "--picture"],
    "agent.gif": ["run", "minecraft", "-lava U +axe ; -lava U +sword", "--gif"],
    "tasks.png": ["compile", "-fast U left ; F right", "--task-automaton", "--out"],
}


def run_sattl(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", "sattl", *arguments], check=True)


def last_frame(world: str, text: str) -> np.ndarray:
    """Of an episode in which the world's own agent follows a formula."""
    formula = sattl.parse_ltlf(text)
    env = gym.make(find_world(world).env_id, formula=formula, render_mode="rgb_array")
    follower = sattl_agents.load_agent(world).follow(formula)
    observation, info = env.reset(seed=4)
    label = None
    while not (info["finished"] or info["failed"]):
        observation, *_, info = env.step(follower.act(observation, label))
        label = info["propositions"]
    return env.render()


def photograph_page(file: Path) -> None:
    """The page of an episode in Warehouse, at its first event."""
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        html = Path(folder, "episode.html")
        run_sattl("run", "warehouse", ARENAS["warehouse"], "--ltlf", "spot", "--html", html)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1320, "height": 600}, offline=True)
        page.goto(html.as_uri())
        page.get_by_role("button", name="Next event").click()
        page.screenshot(path=file)


for name, command in COMMANDS.items():
    run_sattl(*command, HERE / name)
stills = [last_frame(world, text) for world, text in ARENAS.items()]
Image.fromarray(np.vstack([np.hstack(stills[:2]), np.hstack(stills[2:])])).save(HERE / "arenas.png", optimize=True)
photograph_page(HERE / "page.png")
