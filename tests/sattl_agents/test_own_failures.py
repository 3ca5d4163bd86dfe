"""Audits, saved failures and pictures on a user's environment."""

import itertools
import json
import re
import sys
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from PIL import Image
from stable_baselines3 import A2C

import sattl
import sattl_agents
from sattl.errors import SattlWarning
from sattl.formats.migrations import FAILURE, VERSIONS
from sattl_envs.failures import load_failure
from sattl_envs.rendering.frames import frame_of
from tests.support.corridor import CELLS, THERE_AND_BACK, Corridor, labeller

FIXTURE = Path(__file__).parents[1] / "data/failure-v1.json"
OWN = {"env": Corridor, "labeller": labeller}
NAMED = ["--env", "tests.support.corridor:Corridor", "--labeller", "tests.support.corridor:labeller"]
ACTIONS = {
    "discrete": spaces.Discrete(3, start=-1, dtype=np.int8),
    "multi-discrete": spaces.MultiDiscrete([[2, 3]], start=[[5, -1]]),
    "multi-binary": spaces.MultiBinary(3),
    "box": spaces.Box(-np.inf, 2, (2, 2)),
}
ACTIONS["nested"] = spaces.Dict(ACTIONS | {"pair": spaces.Tuple([ACTIONS["discrete"], spaces.Box(0, 9, (1,), int)])})


class Echo(gym.Env):
    """It shows its action to the last bit, and then spoils that action in place."""

    max_steps = 3

    def __init__(self, kind):
        self.action_space = ACTIONS[kind]
        self.observation_space = spaces.Box(-np.inf, np.inf, (spaces.flatdim(self.action_space),), float)

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return np.zeros(self.observation_space.shape), {}

    def step(self, action):
        assert self.action_space.contains(action)
        shown = spaces.flatten(self.action_space, action).astype(float)
        for part in action.values() if isinstance(action, dict) else [action]:
            if isinstance(part, np.ndarray) and part.ndim:
                part *= 0
        self.steps += 1
        return shown, 0.0, False, self.steps == self.max_steps, {"propositions": []}


class Painted(Corridor):
    """Its frame is a green that tells its cell."""

    def render(self):
        assert self.render_mode == "rgb_array"
        return np.full((10, 20, 3), (0, 30 * self.cell, 0), np.uint8)


@pytest.fixture
def named(monkeypatch):
    """Gives the options that name an environment of this file."""

    def options(make):
        monkeypatch.setitem(sys.modules, "mine", type(sys)("mine"))
        sys.modules["mine"].make = make
        return ["--env", "mine:make"]

    return options


def rightwards(observation):
    return 16


def test_a_failure_is_a_seed_and_actions_that_plain_gymnasium_replays():
    found = sattl_agents.audit(rightwards, "-right U left", episodes=30, **OWN)
    assert (found.episodes, found.counts, found.bound) == (30, {"violation": 30, "no finish": 0}, 1)
    assert found.smallest[0].steps == 2 and len({one.steps for one in found.smallest}) == len(found.smallest) > 1
    for failure in found.smallest:
        env = Corridor()
        env.reset(seed=failure.seed)
        assert env.cell + failure.steps == CELLS - 1 and failure.actions == [16] * failure.steps
    passed = sattl_agents.audit(rightwards, "F right", episodes=30, **OWN)
    assert (passed.failures, passed.smallest) == (0, []) and passed.bound == pytest.approx(1 - 0.05 ** (1 / 30))


def test_the_command_that_an_audit_suggests_replays_its_failure(cli, tmp_path):
    result = cli("audit", "random", "G !left", "--ltlf", "spot", *NAMED, "--episodes", 1, "--out", tmp_path)
    steps = int(re.search(r"A violation at step (\d+), from the seed \d+\.", result.stdout)[1])
    again = json.loads(cli(*result.stderr.split("with: sattl ")[1].split(), "--json").stdout)
    assert result.exit_code == 1 and (tmp_path / "1-violation.gif").exists()
    assert [step["violation"] for step in again["steps"]] == [False] * (steps - 1) + [True]


@pytest.mark.parametrize("settings", [{}, {"atoms": ["left", "right"], "window": 2}], ids=["one task", "follower"])
def test_an_agents_failures_replay_without_it_under_its_runs_settings(cli, tmp_path, settings):
    run = tmp_path / "run"
    sattl_agents.train(run, steps=8, envs=2, threads=1, eval_episodes=0, time_limit=5, **THERE_AND_BACK, **settings)
    formula = ["--formula", "F left ; F right"]
    kept = ["--save-failures", tmp_path / "failed", "--save-traces", tmp_path / "traces.jsonl"]
    assert "Saved 4 of 4" in cli("eval", run, *NAMED, *formula, "--episodes", 4, *kept).stderr
    for number, line in enumerate((tmp_path / "traces.jsonl").read_text().splitlines()):
        again = cli("run", tmp_path / f"failed/{number + 1}-episode{number}.json", *NAMED, "--json")
        assert [step["label"] for step in json.loads(again.stdout)["steps"]] == json.loads(line)["steps"]
        assert not again.stderr
    assert "Timed out after 5 steps" in cli("run", run, formula[1], *NAMED).stdout
    assert sattl_agents.audit(run, formula[1], episodes=3, **OWN).counts["no finish"] == 3


@pytest.mark.parametrize("kind", ACTIONS)
@pytest.mark.parametrize("player", ["random", "function"])
def test_actions_of_any_space_come_back_to_the_last_bit(cli, named, tmp_path, kind, player):
    ACTIONS[kind].seed(0)
    player = (lambda _: ACTIONS[kind].sample()) if player == "function" else player
    make = partial(Echo, kind)
    sattl_agents.evaluate(player, env=make, formula="F a", episodes=2, save_failures=tmp_path)
    for path in (tmp_path / "1-episode0.json", tmp_path / "2-episode1.json"):
        again = cli("run", path, *named(make), "--json")
        assert [step["action"] for step in json.loads(again.stdout)["steps"]] == json.loads(path.read_text())["actions"]
        assert not again.stderr


@pytest.mark.parametrize("view", ["discrete", "dict"])
def test_a_model_that_knows_no_task_is_shown_the_environments_own_observations(view):
    env = Corridor(view, continuous=True)
    model = A2C("MultiInputPolicy" if view == "dict" else "MlpPolicy", env, device="cpu")
    seen = []
    model.predict = lambda observation, *_, **__: seen.append(observation) or ([[20]] * 2, None)
    found = sattl_agents.audit(model, "F right", env=partial(Corridor, view, True), episodes=2)
    assert found.failures == 0 and all(np.shape(one["vector"] if view == "dict" else one)[0] == 2 for one in seen)
    assert env.observation_space.contains({k: v[0] for k, v in seen[0].items()} if view == "dict" else seen[0][0])
    with pytest.raises(sattl.SattlError, match="the player observes"):
        sattl_agents.audit(model, "F right", env=partial(Corridor, "vector", True))


def test_the_stored_version_replays(cli):
    assert json.loads(FIXTURE.read_text())["version"] == VERSIONS[FAILURE]
    result = cli("run", FIXTURE, *NAMED)
    assert "step 2: on right, a violation" in result.stdout and "Stopped after 2 steps" in result.stdout
    assert not result.stderr
    assert "Finished in 2 steps" in cli("run", FIXTURE, "F right", *NAMED).stdout
    assert cli("check", "F right", FIXTURE).exit_code == 0


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"seed": 1}, "step 2 has the label {}, and was saved with {right}"),
        ({"kind": "no finish"}, "has violation by step 2, and was saved with no finish"),
        ({"time_limit": 1}, "has no finish by step 1"),
        ({"checksum": 0}, "Warning: the environment repeated the episode's labels, but not its observations"),
        ({"actions": [15.5, 16]}, "not those of"),
        ({"actions": [16]}, "as many steps as actions"),
        ({"seed": "1"}, "'seed' is missing or wrong"),
        ({"formula": "F ("}, "cannot be read"),
        ({"formula": None}, "Give a FORMULA"),
        ({"version": 2}, "Upgrade"),
        ({"format": 1}, "no saved failure"),
    ],
)
def test_a_replay_says_what_differs(cli, tmp_path, changes, message):
    (tmp_path / "failure.json").write_text(json.dumps(json.loads(FIXTURE.read_text()) | changes))
    result = cli("run", tmp_path / "failure.json", *NAMED)
    assert message in result.stderr and result.exit_code == (0 if "Warning" in message else 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([FIXTURE], "Give its --env again"),
        ([FIXTURE, *NAMED, "--seed", 1], "Leave out --seed"),
        (["random", "F left", *NAMED, "--size", 5], "Leave out --size"),
        (["random", "F left", *NAMED[2:]], "Give its --env as well"),
        (["planner", "F left", *NAMED], "no planner"),
        (["letters", "F a", *NAMED], "for your own environments"),
        (["random", "F left", *NAMED, "--level", FIXTURE], "takes the agent's place"),
        (["random"], "Give a FORMULA"),
    ],
)
def test_what_cannot_be_run_is_refused(cli, arguments, message):
    result = cli("run", *arguments)
    assert result.exit_code == 2 and message in result.stderr


def test_a_failure_that_does_not_repeat_is_saved_with_a_warning(tmp_path):
    cells = itertools.count()

    class Unseeded(Painted):
        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            self.cell = 4 - next(cells)
            return self.show(self.cell), {}

    with pytest.warns(SattlWarning, match="failure 1 cannot be replayed, since the environment did not repeat"):
        found = sattl_agents.audit(rightwards, "-right U left", env=Unseeded, episodes=1, out=tmp_path)
    assert list(tmp_path.iterdir()) == found.files and load_failure(found.files[0]).steps == 2


def test_a_gif_has_the_environments_own_frames(cli, named, tmp_path):
    assert "Warning" not in cli("run", FIXTURE, *named(Painted), "--gif", tmp_path / "a.gif").stderr
    greens = []
    with Image.open(tmp_path / "a.gif") as gif:
        for frame in range(gif.n_frames):
            gif.seek(frame)
            greens.append(gif.convert("RGB").getpixel((250, 150))[1])
    assert greens == pytest.approx([120, 150, 180], abs=8)


def test_an_environment_that_cannot_draw_gets_its_automaton_alone(cli, tmp_path):
    formula = "-right U left ; F (left & right)"
    result = cli("run", "random", formula, *NAMED, "--picture", tmp_path / "a.svg")
    assert result.stderr.count("cannot draw itself") == 1 and "it has no render()" in result.stderr
    assert {"Automaton", "left", "left &amp; right"} <= set(
        re.findall("<!-- (.*) -->", (tmp_path / "a.svg").read_text())
    )


def test_a_library_that_failed_to_draw_is_not_asked_again():
    class NoDisplay(Exception):
        pass

    class Aborting(Corridor):
        def render(self):
            calls.append(self)
            raise NoDisplay

    calls = []
    for _ in range(2):
        with pytest.raises(NoDisplay):
            frame_of(Aborting())
    assert len(calls) == 1


def test_an_episode_whose_automaton_is_too_large_to_show_is_told_all_the_same(cli):
    formula = f"F right & G(left -> {'X[!] ' * 11} !right)"
    result = json.loads(cli("run", FIXTURE, formula, "--ltlf", "spot", *NAMED, "--json").stdout)
    assert result["satisfied"] and [(step["task"], step["label"]) for step in result["steps"]][-1] == (None, ["right"])
