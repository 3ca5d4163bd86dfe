import copy
import json
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Tuple, flatten
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from PIL import Image

import sattl
from sattl_envs import Composite, Generated, Level
from sattl_envs.worlds import WORLDS
from tests.support.arenas import REFERENCES, STILL, FlatWorld

ARENAS = {name: WORLDS[name] for name in REFERENCES}
arenas = pytest.mark.parametrize("name", ARENAS)
FORMULAS = {
    "letters": "F a & F b & G !c",
    "flatworld": "F blue & G !green",
    "zones": "F red & G !green",
    "zones-nm": "F red & G !green",
    "warehouse": "F region_a & G !crate",
}


def reference_for(env):
    moment = env.unwrapped._batch.snapshot(0).moment()
    return REFERENCES[moment.world](moment.scene)


def roaming(space, rng):
    """Actions that are kept for a while, so that they lead somewhere. Numbers go past their bounds."""

    def draw(part):
        if isinstance(part, Tuple):
            return tuple(map(draw, part))
        return rng.uniform([-0.5, -0.4], [1.5, 0.4]).astype(np.float32) if part.shape else rng.integers(part.n)

    while True:
        yield from [draw(space)] * rng.integers(1, 12)


@arenas
@pytest.mark.parametrize("tasked", [False, True])
@pytest.mark.filterwarnings("error")
def test_check_env(name, tasked):
    check_env(gym.make(ARENAS[name].env_id, formula=Generated(count=5) if tasked else None).unwrapped)


@arenas
def test_it_matches_its_reference_step_for_step(name):
    env, seen, endings = gym.make(ARENAS[name].env_id), set(), set()
    actions = roaming(env.action_space, np.random.default_rng(0))
    for seed in range(25):
        observation, info = env.reset(seed=seed)
        reference = reference_for(env)
        assert reference.is_a_start() and info["propositions"] == set()
        for time in range(1, 2000):
            found, expected = (flatten(env.observation_space, one) for one in (observation, reference.observe()))
            assert np.allclose(found, expected, atol=1e-4)
            action = next(actions) if seed else STILL[name]
            observation, reward, terminated, truncated, info = env.step(action)
            assert (info["propositions"], terminated, reward) == (*reference.step(action), 0)
            assert truncated == (time == {"letters": 75, "flatworld": 500}.get(name, 1000))
            seen |= info["propositions"]
            if terminated or truncated:
                endings.add(terminated)
                break
    assert len(seen) >= 4 and endings == {False, name != "letters"}


def test_warehouse_matches_its_reference_where_things_are_picked_up_all_the_time():
    """The objects lie close together, and the agent dawdles among them."""
    rng, env, labels = np.random.default_rng(0), gym.make("sattl/Warehouse-v0").unwrapped, set()
    for x, y in [(1, 2), (5, 1), (5.5, 6.2), (3, 5)]:
        objects = [(kind, tuple(rng.normal((x, y), 0.12).tolist())) for kind in ["vase"] * 4 + ["crate"] * 4]
        env.reset(options={"level": Level(world="warehouse", places=(*objects, ("start", (x, y, 1.0))))})
        reference = reference_for(env)
        for _ in range(400):
            action = (rng.uniform(-0.3, 0.3, 2), rng.integers(5))
            observation, _, terminated, _, info = env.step(action)
            assert (info["propositions"], terminated) == reference.step(action)
            expected = reference.observe()
            assert np.allclose(observation["body"], expected["body"], atol=1e-4)
            if action[1] < 3:  # what was dropped just now has no bearing
                assert np.allclose(observation["lidar"], expected["lidar"], atol=1e-3)
            labels.add(info["propositions"])
    assert labels == set(ARENAS["warehouse"].alphabet.labels)


def test_purple_takes_green_away_for_one_episode():
    discs = {"red": (0, 3), "green": (2, 0), "purple": (1, 0), "yellow": (0, -3)}
    places = (*(disc for disc in discs.items() for _ in "12"), ("start", (0, 0, 0)))
    for name, expected in (("zones", {"purple", "green"}), ("zones-nm", {"purple"})):
        env = gym.make(ARENAS[name].env_id).unwrapped
        env.reset(options={"level": Level(world=name, places=places)})
        steps = [env.step([1, 0]) for _ in range(55)]
        assert set().union(*(info["propositions"] for *_, info in steps)) == expected
        assert steps[-1][0]["lidar"].any(1).tolist() == [True, "green" in expected, True, True]
        assert env.reset()[0]["lidar"].any(1).all()


def test_flatworlds_labels_are_those_of_its_circles():
    line = np.linspace(-2, 2, 161)
    assert {frozenset(FlatWorld.colours_at(x, y)) for x in line for y in line} == set(
        ARENAS["flatworld"].alphabet.labels
    )


def test_letters_and_starts_are_spread_evenly():
    simulator = ARENAS["letters"].simulate(20_000)
    simulator.reset(0, np.ones(20_000, bool))
    assert np.bincount(simulator.states[:, -1]) / 20_000 == pytest.approx([1 / 49] * 49, abs=0.004)
    assert (simulator.states[:, :-1] == 5).mean(0) == pytest.approx([2 / 49] * 49, abs=0.006)


@arenas
@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("tasked", [False, True])
def test_the_vector_environment_matches_single_ones(name, mode, tasked):
    arguments = {"formula": Generated(count=5) if tasked else None, "max_episode_steps": 20}
    native = gym.make_vec(ARENAS[name].env_id, 3, autoreset_mode=mode, **arguments)
    plain = SyncVectorEnv([lambda: gym.make(ARENAS[name].env_id, **arguments)] * 3, autoreset_mode=mode)

    def same(ours, theirs):
        assert data_equivalence(ours, theirs, exact=True)

    same(native.reset(seed=[3, 1, 4]), plain.reset(seed=[3, 1, 4]))
    native.action_space.seed(0)
    for _ in range(70):
        ours = native.step(actions := native.action_space.sample())
        same(ours, plain.step(actions))
        if mode is AutoresetMode.DISABLED and (ended := ours[2] | ours[3]).any():
            same(*(envs.reset(options={"reset_mask": ended}) for envs in (native, plain)))


@arenas
def test_a_formula_pays_as_the_wrapper_does_and_a_success_satisfies_it(name):
    formula, verdicts = sattl.parse_ltlf(FORMULAS[name]), set()
    env, wrapped = (
        gym.make(ARENAS[name].env_id, formula=formula),
        sattl.TaskWrapper(gym.make(ARENAS[name].env_id), formula),
    )
    actions = roaming(env.action_space, np.random.default_rng(1))
    for seed in range(30):
        env.reset(seed=seed), wrapped.reset(seed=seed)
        trace = []
        for action in actions:
            *ours, info = env.step(action)[1:]
            assert ours == list(wrapped.step(action)[1:4])
            trace.append(info["propositions"])
            if any(ours[1:]):
                break
        assert info["finished"] == sattl.satisfies(formula, trace)
        verdicts.add(info["finished"])
    assert verdicts == {False, True}


@pytest.mark.parametrize("text", ["F a & F b & G !c", "!(a | b) U (c & X[!] d)", "F e | F(a & F b)"])
def test_no_way_is_shorter_than_the_plan(text):
    formula = sattl.parse_ltlf(text)
    env, machine = gym.make("sattl/LetterWorld-v0", formula=formula).unwrapped, sattl.Monitor(formula).machine
    for seed in range(12):
        env.reset(seed=seed)
        plan, walker, fewest = env.plan(), reference_for(env), None
        layer = {(walker.row, walker.column, machine.start)}
        for time in range(1, 25):
            before, layer = layer, set()
            for row, column, state, action in ((*node, action) for node in before for action in range(4)):
                walker.row, walker.column = row, column
                after, step = machine.step(state, walker.step(action)[0])
                layer.add((walker.row, walker.column, after))
                fewest = fewest or (time if step.finished else None)
        assert (plan.finished, len(plan.actions)) == (fewest is not None, fewest or 75)
        assert sum(env.step(action)[1] for action in plan.actions) == plan.total_reward == plan.finished


@arenas
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_alike(name, clone):
    env = gym.make(ARENAS[name].env_id, formula=sattl.parse_ltlf(FORMULAS[name])).unwrapped
    env.reset(seed=0)
    twin, action = clone(env), env.action_space.sample()
    assert data_equivalence([env.step(action), env.reset()], [twin.step(action), twin.reset()], exact=True)


@pytest.mark.parametrize(
    ("name", "arguments", "action", "cause"),
    [
        ("letters", {}, 4, r"3 \(right\), not 4"),
        ("letters", {}, 1.0, "integers"),
        ("zones", {}, [0.0, np.nan], "no NaN"),
        ("zones", {}, 1, "thrust, turn"),
        ("warehouse", {}, [0.0, 1.0, 2], "a pair of the numbers"),
        ("warehouse", {}, ([0.0, 1.0], 1.5), "integers"),
        ("warehouse", {}, (1, [0.0, 1.0]), "thrust, turn"),
        ("zones", {"formula": "F rde"}, None, "Did you mean 'red'"),
        ("zones", {"formula": Composite()}, None, "is for minecraft and minigrid"),
        ("zones", {"rewards": sattl.Rewards()}, None, "need a formula"),
        ("flatworld", {"formula": "F red & blue"}, None, r"the labels are \{\} \{red\}"),
    ],
)
def test_wrong_input_is_refused(name, arguments, action, cause):
    with pytest.raises(sattl.SattlError, match=cause):
        env = gym.make(ARENAS[name].env_id, **arguments).unwrapped
        env.reset()
        env.step(action)


@pytest.mark.parametrize("name", ["letters", "flatworld", "zones"])
@pytest.mark.trained
def test_run_plays_and_draws_an_episode(name, cli, tmp_path):
    player, gif = "planner" if name == "letters" else name, tmp_path / "out.gif"
    result = json.loads(cli("run", player, FORMULAS[name], "--ltlf", "spot", "--gif", gif, "--json").stdout)
    assert (result["world"], result["finished"], result["satisfied"], result["return"]) == (name, True, True, 1)
    with Image.open(gif) as frames:
        assert frames.n_frames == len(result["steps"]) + 1
    assert "is for minecraft and minigrid" in cli("run", "random", "F a", "--world", name, "--size", 7).stderr
    assert json.loads(cli("objects", name, "--json").stdout)[name]["atoms"] == list(ARENAS[name].alphabet.atoms)


def test_warehouse_is_shown_with_its_regions_and_with_what_is_carried(tmp_path):
    env = gym.make("sattl/Warehouse-v0", formula="-door U region_a", render_mode="ansi").unwrapped
    objects = [(kind, (3.0, 3.0 + index)) for kind in ("vase", "crate") for index in range(4)]
    env.reset(options={"level": Level(world="warehouse", places=(*objects, ("start", (3.0, 3.0, 0.0))))})
    env.step(([0, 0], 2))
    _, _, *rows, legend = env.render().splitlines()
    assert legend.startswith("@ agent, with crate ") and (rows[0][-1], rows[-1][-1], rows[14][0]) == ("d", "b", "a")
    env.draw(tmp_path / "out.svg")
    assert all(f"<!-- {text} -->" in (tmp_path / "out.svg").read_text() for text in ("region_b", "crate"))


def test_text_shows_the_letters_where_they_are():
    env = gym.make("sattl/LetterWorld-v0", formula="F a", render_mode="ansi")
    env.reset(seed=0)
    walker, (headline, _, *rows, _) = reference_for(env), env.render().splitlines()
    shown = {(r, c): sign for r, row in enumerate(rows) for c, sign in enumerate(row.split()) if sign != "."}
    assert (headline, shown) == ("Task: true U +a", walker.letters | {(walker.row, walker.column): "@"})
