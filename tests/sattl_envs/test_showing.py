import json

import gymnasium as gym
import pytest
from PIL import Image

import sattl_envs  # noqa: F401

FORMULA = "-lava U +axe ; (+soil U +sword || F stone)"


def test_text_has_the_map_and_a_legend():
    env = gym.make("sattl/Minecraft-v0", formula=FORMULA, size=7, render_mode="ansi")
    env.reset(seed=0)
    lines = env.render().splitlines()
    assert lines[0] == "Task: -lava U +axe"
    assert lines[2] == lines[8] == " ".join(["##"] * 7)
    assert "".join(lines[2:9]).count("@@") == 1
    assert {"AX axe (reach)", "LA lava (avoid)"} <= set(lines)


@pytest.mark.parametrize("env_id", ["sattl/Minecraft-v0", "sattl/MiniGrid-v0"])
def test_frames_have_one_shape_whatever_the_size(env_id):
    envs = gym.make_vec(env_id, 8, size={5: 1, 64: 1}, render_mode="rgb_array")
    envs.reset(seed=0)
    frames = envs.render()
    assert {(frame.shape, frame.dtype.name) for frame in frames} == {((608, 800, 3), "uint8")}
    assert len({frame.tobytes() for frame in frames}) == 8


def test_run_plays_and_draws_an_episode(cli, tmp_path):
    result = json.loads(cli("run", "planner", FORMULA, "--gif", tmp_path / "out.gif", "--json").stdout)
    assert (result["finished"], result["violations"], result["satisfied"]) == (True, 0, True)
    with Image.open(tmp_path / "out.gif") as gif:
        assert gif.n_frames == len(result["steps"]) + 1
    assert "on axe, a task is done (shown: -lava U +axe)" in cli("run", "planner", FORMULA).stdout


def test_run_finds_the_world_and_refuses_unknown_objects(cli):
    assert json.loads(cli("run", "random", "F red_ball", "--json").stdout)["world"] == "minigrid"
    assert "Did you mean 'sword'" in cli("run", "random", "F sord").stderr
    assert "Did you mean 'red_ball'" in cli("run", "random", "F red_bal").stderr


def test_objects_lists_the_splits(cli):
    listing = json.loads(cli("objects", "--json").stdout)
    assert {split: len(pools["reach"]) for split, pools in listing["minecraft"].items()} == {
        "train": 20,
        "validation": 15,
        "test": 20,
        "pretrain": 35,
    }
    assert "orange_lava" in listing["minigrid"]["test"]["others"]
    assert "minigrid novel (6)" in cli("objects", "minigrid").stdout
