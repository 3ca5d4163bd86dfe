import json
import pickle
from dataclasses import replace
from pathlib import Path
from random import Random

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

import sattl
from sattl_envs import Composite, Control, Generated, load_level, parse_level
from sattl_envs.levels.level import Pose
from sattl_envs.planning.planner import is_solvable, shortest_plan
from sattl_envs.worlds import WORLDS
from sattl_envs.worlds.grid.engine.geometry import view_offsets
from tests.support.maps import GRIDS, open_grid

FIXTURE = Path(__file__).parents[1] / "data/minigrid-v1.level"
IDS = {name: world.env_id for name, world in WORLDS.items()}
WALLED = """\
sattl level 1
world: minecraft
formula: -lava U axe

#####
#a#@#
#.#.#
#...#
#####

a = axe
"""
SCENARIOS = [
    ("minecraft", {}),
    ("minecraft", {"size": 22, "formula": Composite(depth=2, branching=2)}),
    ("minecraft", {"formula": Control("deceptive")}),
    ("minecraft", {"formula": lambda rng: f"F {rng.choice(['axe', 'key'])} ; F door"}),
    ("minigrid", {"size": 30}),
    ("minigrid", {"formula": Generated(count=5), "observation": "pixels"}),
    ("letters", {"formula": Generated(count=5)}),
    ("flatworld", {}),
    ("zones", {"formula": ["F red", "F green"]}),
    ("warehouse", {"formula": "F vase"}),
    ("minigrid", {"size": 11, "walls": "maze"}),
]


def played(env, **how):
    env.action_space.seed(0)
    steps = [env.reset(**how)]
    while len(steps) < 30 and not any(steps[-1][2:4]):
        steps.append(env.step(env.action_space.sample()))
    return steps


@pytest.mark.parametrize(("world", "arguments"), SCENARIOS)
def test_a_saved_level_is_unchanged_and_replays_its_episode(world, arguments, tmp_path):
    env, other = (gym.make(IDS[world], **arguments) for _ in range(2))
    for seed in range(8):
        first, level = played(env, seed=seed), env.unwrapped.level
        level.save(tmp_path / "a.level")
        assert load_level(tmp_path / "a.level") == level == pickle.loads(pickle.dumps(level))
        assert data_equivalence(played(other, seed=99, options={"level": tmp_path / "a.level"}), first, exact=True)
        assert other.unwrapped.level == level


@pytest.mark.parametrize("world", IDS)
def test_a_vector_environment_takes_levels(world):
    single, envs = gym.make(IDS[world]), gym.make_vec(IDS[world], 3)
    observations, levels = zip(*((single.reset(seed=seed)[0], single.unwrapped.level) for seed in (1, 2)), strict=True)
    envs.reset(seed=0, options={"level": levels[1]})
    batch = envs.reset(options={"level": levels[:1], "reset_mask": np.array([False, True, False])})[0]
    seen = list(gym.vector.utils.iterate(envs.observation_space, batch))
    assert data_equivalence(seen, [observations[1], observations[0], observations[1]], exact=True)
    with pytest.raises(sattl.SattlError, match="one for each of the 3"):
        envs.reset(options={"level": levels})


def test_a_level_leaves_later_episodes_as_they_were():
    env, other = (gym.make(IDS["minecraft"]) for _ in range(2))
    big = gym.make(IDS["minecraft"], size=20, formula="F axe ; F key")
    big.reset(seed=0)
    env.reset(options={"level": big.unwrapped.level})
    assert all(data_equivalence(played(env, seed=seed), played(other, seed=seed)) for seed in range(30))


def test_a_version_1_level_opens():
    level = load_level(FIXTURE)
    assert (level.start, level.seed, level.deterministic, level.size) == ((2, 4, 2), 2**64 - 1, True, 6)
    assert level.objects == {(1, 1): "blue_ball", (1, 3): "orange_lava", (2, 4): "grey_key", (3, 4): "red_ball"}
    assert str(level) == FIXTURE.read_text()
    env = gym.make(IDS["minigrid"], render_mode="rgb_array")
    env.reset(options={"level": level})
    assert env.render().ndim == 3 and env.step(2)[4]["finished"]


def test_a_level_can_hold_every_object():
    for world in GRIDS.values():
        names = iter(world.objects)
        cells = [["#" if {r, c} & {0, 11} else next(names, ".") for c in range(12)] for r in range(12)]
        level = replace(parse_level(WALLED), world=world.name, cells=tuple(map(tuple, cells)), formula=None)
        level = replace(level, start=Pose(10, 10, 1 if world.turns else None))
        assert parse_level(str(level)) == level


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.replace("\n", " \t \n").encode(),
        lambda text: (
            "\n// mine\n" + text.replace("\n", "\n  ").replace("a = ", "a=").replace("world: ", "World :")
        ).encode(),
        lambda text: text.replace("#a#@#", "# a # @ #").rstrip().encode(),
    ],
)
def test_a_level_reads_the_same_however_it_was_saved(tmp_path, save):
    (tmp_path / "a.level").write_bytes(save(WALLED))
    assert load_level(tmp_path / "a.level") == parse_level(WALLED) == parse_level(WALLED.replace("\n", "\r\n"))


@pytest.mark.parametrize(
    ("old", "new", "place", "cause"),
    [
        ("#.#.#", "#.#.", (7, 5), "has 4 cells, and others have 5"),
        ("#####\n#a", "######\n#a", (5, 6), "has 6 cells"),
        ("= axe", "= axxe", (11, 5), "Did you mean 'axe'"),
        ("#...#", "#.x.#", (8, 3), "'x' is not in the legend"),
        ("@", ".", (5, 1), "no agent"),
        ("@", ">", (6, 4), "The agent is @"),
        ("#...#", "#..@#", (8, 4), "second agent"),
        ("#...#", "....#", (8, 1), "wall all round"),
        ("a = axe", "a = axe\na = key", (12, 1), "already has a meaning"),
        ("level 1", "level 2", (1, 1), "Upgrade"),
        ("sattl level 1\n", "", (1, 1), "begins with the line"),
        ("minecraft", "minecarft", (2, 8), "Did you mean 'minecraft'"),
        ("formula", "formla", (3, 1), "Did you mean 'formula'"),
        ("U axe", "U", (3, 17), "stops after 'U'"),
        ("\n\n#####", "\nseed: -1\n#####", (4, 7), "whole number"),
        ("\n\n#####", "\nworld: minigrid\n#####", (4, 8), "twice"),
        ("minecraft", "zones", (5, 1), "no map"),
    ],
)
def test_a_mistake_has_its_line_and_column(old, new, place, cause):
    with pytest.raises(sattl.ParseError, match=cause) as caught:
        parse_level(WALLED.replace(old, new, 1))
    assert (caught.value.line, caught.value.column) == place


@pytest.mark.parametrize("start", ["1", "1,5 0,5", "nan 0", "9 0"])
def test_a_continuous_start_must_be_two_numbers_within_the_world(start):
    with pytest.raises(sattl.ParseError, match="line 3, column 8"):
        parse_level(f"sattl level 1\nworld: flatworld\nstart: {start}")


def test_mangled_levels_are_played_or_refused():
    rng, env, opened = Random(0), gym.make(IDS["minecraft"]).unwrapped, 0
    for _ in range(600):
        text, at = WALLED, rng.randrange(len(WALLED))
        text = text[:at] + "".join(rng.choices("#.@a \n:=/", k=rng.randint(0, 2))) + text[at + rng.choice([0, 1, 6]) :]
        try:
            env.reset(options={"level": parse_level(text)})
        except sattl.SattlError:
            continue
        opened += len(env.plan(shortest=True).actions) > 0
    assert 30 < opened < 500


def test_a_level_that_does_not_fit_is_refused():
    level, env = parse_level(WALLED), gym.make(IDS["minecraft"])
    for wrong, cause in [
        (load_level(FIXTURE), "level of minigrid"),
        (replace(level, formula=None), "no formula"),
        (replace(level, cells=level.cells[:-1]), "wall all round"),
        ("nowhere.level", "cannot read"),
        (7, "a Level or the path"),
    ]:
        with pytest.raises(sattl.SattlError, match=cause):
            env.reset(options={"level": wrong})


def test_the_planner_goes_round_inner_walls(cli, tmp_path):
    (tmp_path / "a.level").write_text(WALLED)
    episode = json.loads(cli("run", "planner", "F axe", "--level", tmp_path / "a.level", "--json").stdout)
    assert [step["action"] for step in episode["steps"]] == ["down", "down", "left", "left", "up", "up"]
    assert "Leave out --size" in cli("run", "planner", "F axe", "--level", tmp_path / "a.level", "--size", 7).stderr
    assert "the level is for minigrid" in cli("run", "random", "F a", "--world", "letters", "--level", FIXTURE).stderr


@pytest.mark.parametrize("world", GRIDS)
@pytest.mark.parametrize("text", ["!{0} U {1}", "F({1} & X[!] {0})", "G !{0}", "G !{0} & F G {1}", "G {1}"])
def test_the_engine_and_the_planner_agree_on_what_can_be_solved(world, text):
    rng, (hazard, goal) = Random(0), WORLDS[world].objects[:2]
    blank = replace(parse_level(WALLED), world=world, formula=sattl.parse_ltlf(text.format(hazard, goal)))
    levels = []
    for _ in range(16):
        cells = [
            ["#" if {r, c} & {0, 4} else rng.choice(["#", ".", hazard, hazard, goal]) for c in range(5)]
            for r in range(5)
        ]
        cells[2][2] = rng.choice([hazard, goal, "."])
        levels.append(replace(blank, cells=tuple(map(tuple, cells)), start=Pose(2, 2, 0)))
    batch = WORLDS[world].open_levels(levels)
    plans = [shortest_plan(batch.snapshot(env).product()) for env in range(len(levels))]
    solvable = [is_solvable(batch.snapshot(env).product()) for env in range(len(levels))]
    assert solvable == [plan.finished and not plan.violations for plan in plans]
    assert 0 < sum(solvable) < len(levels)
    for time in range(max(len(plan.actions) for plan in plans)):
        step = batch.step([plan.actions[time] if time < len(plan.actions) else 0 for plan in plans])
    assert step.clean.tolist() == solvable


@pytest.mark.parametrize("world", GRIDS)
def test_the_view_is_where_the_pictures_say(world):
    batch = open_grid(world, 30, size=12)
    batch.reset(0)
    for env, row in enumerate(batch.observe()):
        snapshot = batch.snapshot(env)
        rows, columns = view_offsets(snapshot.world.turns)[:, snapshot.heading] + np.array(snapshot.position)[:, None]
        around = np.pad(snapshot.grid, 4, constant_values=snapshot.world.beyond)[rows + 4, columns + 4]
        assert (around != row[15:]).sum() == 1  # the agent hides its own cell


def test_a_level_whose_formula_has_a_past_operator_is_read_back():
    level = parse_level("sattl level 1\nworld: flatworld\nstart: 0 0\nltlf2dfa: F(red & O blue)")
    assert parse_level(str(level)).formula == sattl.parse_ltlf("F(red & O blue)", "ltlf2dfa")
