import re

import gymnasium as gym
import numpy as np
import pytest
from matplotlib.colors import to_rgb
from PIL import Image

import sattl
from sattl.display.canvas import LIT, ROLE_COLOURS
from sattl_envs.worlds import WORLDS

FORMULA = "-lava U +axe ; F sword"


def planned(env_id="sattl/Minecraft-v0", formula=FORMULA, **settings):
    env = gym.make(env_id, formula=formula, render_mode="rgb_array", **settings)
    env.reset(seed=0)
    for action in env.unwrapped.plan().actions:
        env.step(action)
    return env


def texts(env, tmp_path):
    env.unwrapped.draw(tmp_path / "path.svg")
    return re.findall(r"<!-- (.*) -->", (tmp_path / "path.svg").read_text())


def area(pixels, colour):
    return (np.abs(np.asarray(pixels, float) - 255 * np.array(to_rgb(colour))).max(-1) < 12).sum()


@pytest.mark.parametrize(("suffix", "start"), [("PNG", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_the_suffix_chooses_the_format(cli, tmp_path, suffix, start):
    cli("run", "planner", FORMULA, "--picture", tmp_path / f"path.{suffix}")
    assert (tmp_path / f"path.{suffix}").read_bytes().startswith(start)


def test_what_cannot_be_drawn_is_refused(cli, tmp_path):
    assert ".png" in cli("run", "planner", FORMULA, "--picture", tmp_path / "path.jpg").stderr
    env = gym.make("sattl/Minecraft-v0")
    env.reset(seed=0)
    with pytest.raises(sattl.SattlError, match="render_mode"):
        env.unwrapped.draw(tmp_path / "path.png")
    assert not list(tmp_path.iterdir())


def test_the_legend_names_every_object_on_the_map(tmp_path):
    env = planned(size=22)
    assert len(names := set(env.unwrapped.level.objects.values())) > 8
    assert names | {"agent", "start", "task done", "violation", "wall"} <= set(texts(env, tmp_path))


def test_the_last_frame_keeps_the_colours_of_the_tasks():
    ground = planned().render()[72:556, 16:500]
    assert area(ground, ROLE_COLOURS["avoid"]) > 500 and area(ground, ROLE_COLOURS["reach"]) > 500


def test_the_view_is_the_observation_the_right_way_up():
    env = gym.make("sattl/Minecraft-v0", formula=FORMULA, render_mode="rgb_array", observation="pixels")
    pixels = env.reset(seed=0)[0]
    shown = env.render()[92:, 516:][: 2 * len(pixels) : 2, : 2 * pixels.shape[1] : 2]
    assert (shown == pixels).all()


def test_the_lit_state_moves_down_as_tasks_are_done(tmp_path):
    planned().unwrapped.draw(tmp_path / "path.gif")
    depths = []
    with Image.open(tmp_path / "path.gif") as gif:
        for frame in range(gif.n_frames):
            gif.seek(frame)
            depths.append(np.argmax([area(row, LIT) for row in np.asarray(gif.convert("RGB"))[:, 800:]]) // 50)
    assert depths == sorted(depths) and len(set(depths)) == 3


def test_holding_out_has_an_arrow_to_the_end(tmp_path):
    env = gym.make("sattl/LetterWorld-v0", formula=sattl.parse_ltlf("G !a"), render_mode="rgb_array")
    env.reset(seed=0)
    assert "time is up" in texts(env, tmp_path)


def test_each_minecraft_object_has_an_icon_of_its_own():
    world = WORLDS["minecraft"]
    assert len({world.icon(name).tobytes() for name in world.objects}) == len(world.objects) == 55


def test_run_gives_the_default_verdict_on_a_trace_with_violations(cli):
    result = cli("run", "random", "F axe ; -lava U +sword", "--size", 7, "--seed", 1)
    assert re.search(r"Finished in .* with [1-9]\d* violations?; .* does not satisfy the formula", result.stdout)
