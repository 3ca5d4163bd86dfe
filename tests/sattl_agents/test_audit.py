import json
from collections import deque
from random import Random

import pytest
from PIL import Image
from scipy.stats import binomtest

import sattl
import sattl_agents
from sattl_agents.auditing.exhaustive import LevelSpace
from sattl_agents.evaluation.statistics import Moments, rate_interval
from sattl_envs import load_level
from sattl_envs.worlds import WORLDS
from tests.support.corridor import THERE_AND_BACK
from tests.support.learners import GRIDS, SMALL

pytestmark = pytest.mark.usefixtures("few_routes")

AXE, LAVA, WALL = *map(WORLDS["minecraft"].tile, ("axe", "lava")), 1
STEPS = [(-1, 0), (0, 1), (1, 0), (0, -1)]


class Careless:
    """It walks round lava to an axe that it sees, and otherwise wanders. But it steps on lava to its north."""

    world = "minecraft"

    def reset(self):
        self.rng = Random(0)

    def act(self, observation):
        view = observation[3:]
        if view[1, 2] == LAVA:
            return 0
        queue, firsts = deque([(2, 2)]), {(2, 2): None}
        while queue:
            row, column = place = queue.popleft()
            if view[place] == AXE:
                return firsts[place]
            for action, (down, right) in enumerate(STEPS):
                near = row + down, column + right
                if near not in firsts and 0 <= min(near) <= max(near) < 5 and view[near] not in (LAVA, WALL):
                    firsts[near] = action if firsts[place] is None else firsts[place]
                    queue.append(near)
        return self.rng.choice([action for action in firsts.values() if action is not None])


class NeverLeft:
    """It walks on until a ball is level with it, and turns towards it. But it never turns left."""

    world, batched = "minigrid", True

    def reset(self):
        pass

    def act(self, observations):
        views = observations["image"]
        to_the_right = (views[:, 4, 3:] == WORLDS["minigrid"].tile("red_ball")).any(1)
        return 2 - to_the_right


def test_a_player_that_steps_north_onto_lava_is_shrunk_to_that():
    found = sattl_agents.audit(Careless(), "-lava U axe", episodes=40)
    level, kind, steps = found.smallest[0]
    assert (kind, steps, level.size, sorted(level.objects.values())) == ("violation", 1, 5, ["axe", "lava"])
    assert level.objects[level.start.row - 1, level.start.column] == "lava"
    assert found.failures == found.counts["violation"] > 5


def test_a_player_that_never_turns_left_is_shrunk_to_one_ball():
    found = sattl_agents.audit(NeverLeft(), "F red_ball", episodes=100)
    complete = sattl_agents.audit(NeverLeft(), "F red_ball", size=5, exhaustive=1)
    level, kind, steps = found.smallest[0]
    assert (kind, steps, level.size, list(level.objects.values())) == ("no finish", 7 * 25, 5, ["red_ball"])
    assert complete.smallest[0].complexity == found.smallest[0].complexity and 0 < complete.bound < 1


def test_the_exhaustive_mode_finds_a_smallest_counterexample():
    assert sattl_agents.audit(Careless(), "-lava U axe", size=5, exhaustive=1).failures == 0
    found = sattl_agents.audit(Careless(), "-lava U axe", size=5, exhaustive=2)
    assert found.smallest[0].complexity == (5, 2, 1)
    assert found.counts["violation"] >= 6 * 7  # starts below a cell, times axes


def test_the_planner_passes_and_the_count_is_that_by_hand(cli):
    # There are 9 starts and 8 other cells. Solvable with up to two objects: an axe (8), or an axe and a lava (8 x 7).
    # Unsolvable, with no axe: nothing (1), one lava (8), two (28). One lava cuts nothing off in a 3x3 room.
    result = cli("audit", "planner", "-lava U axe", "--size", 5, "--exhaustive", 2, "--json")
    found = json.loads(result.stdout)
    assert (result.exit_code, found["failures"], found["episodes"], found["unsolvable"]) == (0, 0, 9 * 64, 9 * 37)
    turning = sattl_agents.audit("planner", sattl.parse_ltlf("F red_ball"), size=5, exhaustive=1)
    assert (turning.world, turning.failures, turning.episodes, turning.bound) == ("minigrid", 0, 9 * 4 * 8, 0)


@pytest.mark.parametrize(
    ("formula", "distractors"), [("-lava U axe", ["wood"]), ("F axe ; F key", []), ("soil U axe", [])]
)
def test_each_level_is_listed_once(formula, distractors):
    space = LevelSpace.of(WORLDS["minecraft"], sattl.parse(formula), 5, 3, distractors)
    listed = [
        (grid.tobytes(), *pose)
        for grids, poses in space.batches(100)
        for grid, pose in zip(grids, poses.tolist(), strict=True)
    ]
    assert len(listed) == len(set(listed)) == space.count_levels()


def test_two_lavas_can_cut_a_corner_off():
    # With an axe and two lavas, a corner is cut off if both its neighbours are lava. It then holds the agent or the
    # axe, and the other is on one of 6 cells: 4 x 2 x 6 levels. Those with no axe are 9 x (1 + 8 + 28 + 56).
    found = sattl_agents.audit(Northbound(), "-lava U axe", size=5, exhaustive=3)
    assert (found.unsolvable, found.episodes) == (48 + 9 * 93, 9 * 8 * (1 + 7 + 21) - 48)


class Northbound:
    world, batched = "minecraft", True

    def reset(self):
        pass

    def act(self, observations):
        return [0] * len(observations)


@pytest.mark.parametrize("player", ["planner", "random"])
def test_the_bound_is_scipys(player):
    found = sattl_agents.audit(player, "-lava U axe", size=5, episodes=60)
    exact = binomtest(found.failures, 60, alternative="less").proportion_ci(0.95).high
    assert found.episodes == 60 and found.bound == pytest.approx(exact)
    assert player == "random" or found.bound == pytest.approx(1 - 0.05 ** (1 / 60))


@pytest.mark.parametrize(("successes", "count"), [(0, 1), (1, 1), (0, 7), (3, 7), (499, 500)])
def test_an_evaluations_interval_is_scipys(successes, count):
    expected = binomtest(successes, count).proportion_ci(method="wilson")
    assert rate_interval(Moments(count, successes, successes)) == pytest.approx(list(expected), abs=1e-7)


@pytest.mark.parametrize(
    ("world", "formula", "flags"),
    [
        ("minecraft", "-lava U axe", ["--size", 6, "--episodes", 4]),
        ("minigrid", "-grey_key U red_ball", ["--size", 5, "--episodes", 4, "--deterministic"]),
        ("letters", "!(a | b | d | e) U c", ["--ltlf", "spot"]),
        ("zones", "!(red | purple) U (green & F yellow)", ["--ltlf", "spot"]),
    ],
)
@pytest.mark.parametrize("player", ["untrained", "random"])
def test_run_replays_a_saved_failure_exactly(cli, tmp_path, world, formula, flags, player):
    if player == "untrained":
        player = tmp_path / "run"
        sattl_agents.train(player, world=world, steps=8, **SMALL | {"net": "mlp"})
    result = cli("audit", player, formula, "--episodes", 1, "--out", tmp_path / "out", "--json", *flags)
    found = json.loads(result.stdout)
    assert result.exit_code == 1 and found["smallest"]
    for failure in found["smallest"]:
        assert str(load_level(failure["file"])) == failure["level"]
        again = cli("run", player, formula, "--level", failure["file"], "--json", *flags[:2] * (flags[0] == "--ltlf"))
        steps = json.loads(again.stdout)["steps"]
        first = next((number for number, step in enumerate(steps, 1) if step["violation"]), None)
        assert (first or len(steps), first is not None) == (failure["steps"], failure["kind"] == "violation")
        with Image.open(failure["file"].replace(".level", ".png")) as picture:
            assert picture.width > 400


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["planner", "-lava U axe", "--size", 14, "--exhaustive", 6], "at most 50,000,000"),
        (["planner", "-lava U axe", "--size", 64, "--exhaustive", 10**9], "about 10^"),
        (["random", "-lava U axe", "--exhaustive", 1], "no random walker"),
        (["planner", "F axe ; F key", "--exhaustive", 1], "none of the"),
        (["planner", "F axe", "--exhaustive", 1, "--episodes", 5], "Leave out --episodes"),
        (["planner", "F axe", "--distractor", "wood"], "needs exhaustive"),
        (["planner", "F red"], "no planner"),
        (["letters", "F a", "--exhaustive", 1], "in minecraft or minigrid"),
        (["letters", "F a", "--size", 7], "Leave them out"),
        (["minecraft", "F sord"], "Did you mean 'sword'"),
        (["minecraft", "F axe", "--out", "/"], "not empty"),
    ],
)
def test_what_cannot_be_audited_is_refused(cli, arguments, cause):
    result = cli("audit", *arguments)
    assert result.exit_code == 2 and cause in result.stderr


@pytest.mark.parametrize(("world", "formula"), [("minecraft", "-lava U axe"), ("letters", "-a U b")])
def test_an_evaluation_saves_its_failures_and_its_traces(cli, tmp_path, world, formula):
    sattl_agents.train(run := tmp_path / "run", world=world, steps=8, **SMALL)
    scored = ["eval", run, "--formula", formula, "--episodes", 12, "--json", *["--size", 5] * (world in GRIDS)]
    kept = cli(*scored, "--save-failures", tmp_path / "failed", "--save-traces", tmp_path / "traces.jsonl").stdout
    (result,), levels = json.loads(kept)["results"], list((tmp_path / "failed").iterdir())
    assert kept == cli(*scored).stdout and len(levels) == round(12 * (1 - result["clean_success"])) > 0
    checked = json.loads(cli("check", formula, tmp_path / "traces.jsonl", "--json").stdout)["summary"]
    assert (checked["traces"], checked["satisfied"]) == (12, 12 - len(levels))
    traces = list(map(json.loads, (tmp_path / "traces.jsonl").read_text().splitlines()))
    for path in levels[:3]:
        again = json.loads(cli("run", run, formula, "--level", path, "--json").stdout)["steps"]
        steps = traces[int(path.stem.rpartition("episode")[2])]["steps"]
        assert [step["label"] for step in again][: len(steps)] == steps


def test_traces_are_saved_on_ones_own_environment_too(cli, tmp_path):
    task = THERE_AND_BACK | {"formula": "F left"}
    (result,) = sattl_agents.evaluate("random", **task, episodes=60, save_traces=tmp_path / "a.jsonl")
    checked = json.loads(cli("check", "F left", tmp_path / "a.jsonl", "--json").stdout)["summary"]
    assert checked["traces"] == 60 and checked["finished"] == round(60 * result["success"]) > 0
