import copy
import pickle

import gymnasium as gym
import minigrid  # noqa: F401
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode, SyncVectorEnv

import sattl
from sattl import parse_ltlf
from tests.support.machines import reward_machine

pytestmark = pytest.mark.filterwarnings("ignore:these rewards pay for dying")


class Corridor(gym.Env):
    """Cells 0 to 4, from the middle. Each step pays 10, and cell 4 ends the episode."""

    observation_space, action_space = gym.spaces.Discrete(5), gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell = 2
        return self.cell, {"fresh": True}

    def step(self, action):
        self.cell = max(self.cell + 2 * int(action) - 1, 0)
        return self.cell, 10.0, self.cell == 4, False, {"cell": self.cell}


def label(env, observation, info):
    return {"abcde"[observation]}


def labels(envs, observations, infos):
    return [{"abcde"[observation]} for observation in observations]


def sampler(rng):
    return " ; ".join(f"-d U {atom}" for atom in rng.choice(list("abc"), rng.integers(1, 4)))


ROUND_TRIP = reward_machine(
    """5
    [9]
    (5,2,'a',Cell(2))
    (5,5,'!d',ConstantRewardFunction(0))
    (2,9,'c',ConstantRewardFunction(1))
    (2,2,'True',Cell(1))""",
    Cell=lambda info, weight: weight * (1 + info["cell"]),
)
SOURCES = [
    {"formula": "-d U a ; F c"},
    {"formula": ["F a", "-d U b ; (F a || G true)"]},
    {"formula": sampler, "atoms": list("abcd")},
    {"formula": "-d U a ; F c", "stop_at_violation": True, "shaping": sattl.Shaping(discount=0.9)},
    {"formula": parse_ltlf("F a & F d & G !e")},
    {"formula": ROUND_TRIP},
    {"formula": ["F a", parse_ltlf("F(b & X[!] c)"), parse_ltlf("G !a"), ROUND_TRIP]},
    {"formula": lambda rng: sattl.to_ltlf(sampler(rng), "next-step"), "atoms": list("abcd")},
]


def test_rewards_state_and_info():
    env = sattl.TaskWrapper(Corridor(), "-d U b ; F a", label, rewards=sattl.Rewards())
    observation, info = env.reset()
    assert (observation["observation"], observation["task"].tolist(), info["task"]) == (2, [1, 0, 1, 0], "-d U +b")
    steps = [env.step(action) for action in (1, 0, 0, 0)]
    assert [step[1:3] for step in steps] == [(-1, False), (-0.05, False), (1, False), (1, True)]
    assert steps[2][0]["task"].tolist() == [0, 1, 0, 1]
    assert steps[3][4] == {
        "cell": 0,
        "propositions": {"a"},
        "finished": True,
        "failed": False,
        "violations": 1,
        "cost": 0,
        "accepting": False,
        "task": "",
    }
    assert [step[4]["cost"] for step in steps] == [1, 0, 0, 0]


def test_end_is_the_base_environments_ending_and_rewards_can_be_summed():
    env = sattl.TaskWrapper(Corridor(), "G -a", label, add_base_reward=True)
    env.reset()
    assert [(reward, info["finished"]) for _, reward, _, _, info in map(env.step, (1, 1))] == [
        (10, False),
        (11, True),
    ]


@pytest.mark.parametrize("source", SOURCES, ids=range(len(SOURCES)))
def test_the_observation_makes_reward_markov(source):
    env, rewards, rng = sattl.TaskWrapper(Corridor(), labeller=label, **source), {}, np.random.default_rng(0)
    observation, _ = env.reset(seed=0)
    for action in rng.integers(2, size=2000):
        key = (action, *(np.asarray(part).tobytes() for part in observation.values()))
        observation, reward, terminated, _, _ = env.step(action)
        assert rewards.setdefault(key, reward) == reward
        if terminated:
            observation, _ = env.reset()


@pytest.mark.parametrize(
    "formula",
    [
        "F carrying_key ; F open_door",
        ["F goal", "F facing_key"],
        parse_ltlf("F goal"),
        [parse_ltlf("F goal"), "F door"],
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
def test_check_env_spec_and_copies_on_stock_minigrid(formula, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    env = sattl.TaskWrapper(gym.make("MiniGrid-DoorKey-5x5-v0"), formula, sattl.minigrid_labeller)
    check_env(env)
    assert set(env.observation_space.keys()) - {"formula", "effects"} == {"image", "direction", "task"}
    assert data_equivalence(env.reset(seed=1), gym.make(env.spec).reset(seed=1))
    env.step(2)
    for twin in [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]:
        original = copy.deepcopy(env)
        assert data_equivalence((twin.step(1), twin.reset()), (original.step(1), original.reset()))


def test_a_dictionary_that_is_changed_in_place_is_read_anew():
    held = {"a": False, "b": np.array(False)}
    env = sattl.TaskWrapper(Corridor(), "F a ; F b", lambda *_: held)
    env.reset()
    labels = [env.step(0)[4]["propositions"]]
    held["b"][...] = True
    labels.append(env.step(0)[4]["propositions"])
    for held["a"], held["b"] in ((False, False), (True, False), (False, False)):
        labels.append(env.step(0)[4]["propositions"])
    assert labels == [set(), {"b"}, set(), {"a"}, set()]


def test_the_minigrid_labeller():
    envs = gym.make_vec("MiniGrid-Empty-5x5-v0", 2, vectorization_mode="sync")
    envs.reset(seed=0)
    for actions in ([2, 2], [2, 2], [1, 1], [2, 2], [2, 6]):
        envs.step(actions)
    assert sattl.minigrid_labeller(envs, None, None) == [
        {"goal", "green_goal", "facing_wall", "facing_grey_wall"},
        {"facing_goal", "facing_green_goal"},
    ]


@pytest.mark.parametrize("source", SOURCES, ids=range(len(SOURCES)))
@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.DISABLED])
def test_the_vector_wrapper_matches_single_ones(source, mode):
    base = lambda: gym.wrappers.TimeLimit(Corridor(), 9)  # noqa: E731
    ours = sattl.VectorTaskWrapper(SyncVectorEnv([base] * 4, autoreset_mode=mode), labeller=labels, **source)
    plain = SyncVectorEnv([lambda: sattl.TaskWrapper(base(), labeller=label, **source)] * 4, autoreset_mode=mode)
    assert data_equivalence(ours.reset(seed=[5, 6, 7, 8]), plain.reset(seed=[5, 6, 7, 8]))
    finishes = 0
    for actions in np.random.default_rng(0).integers(2, size=(300, 4)):
        got, expected = ours.step(actions), plain.step(actions)
        assert data_equivalence(got[:4], expected[:4], exact=True)
        assert all((got[4][key] == expected[4][key]).all() for key in expected[4])
        finishes += got[4]["finished"].sum()
        if mode is AutoresetMode.DISABLED and (ended := got[2] | got[3]).any():
            assert data_equivalence(*(envs.reset(options={"reset_mask": ended})[0] for envs in (ours, plain)))
    assert finishes > 20


def test_a_vector_environment_that_cannot_reset_in_part_is_refused():
    envs = sattl.VectorTaskWrapper(gym.make_vec("CartPole-v1", 2), "F a", lambda *_: np.array([[True], [False]]))
    envs.reset(seed=0)
    envs.step(np.array([0, 0]))
    with pytest.raises(sattl.SattlError, match="reset_mask"):
        envs.step(np.array([0, 0]))


@pytest.mark.parametrize("result", ["a", None, 3, [1], {"a": "yes"}, np.zeros(3)], ids=repr)
def test_a_wrong_labeller_result_is_refused(result):
    single = sattl.TaskWrapper(Corridor(), "F a", lambda *_: result)
    vector = sattl.VectorTaskWrapper(SyncVectorEnv([Corridor] * 2), "F a", lambda *_: result)
    for env, action in ((single, 0), (vector, [0, 0])):
        env.reset()
        with pytest.raises(sattl.SattlError, match="labeller"):
            env.step(action)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"formula": "F -end"}, "-end"),
        ({"formula": []}, "empty"),
        ({"formula": sampler}, "atoms="),
        ({"formula": sampler, "atoms": ["a"]}, "unknown atom"),
        ({"formula": lambda rng: "F a ; F a", "atoms": ["a"], "max_tasks": 1}, "max_tasks"),
    ],
)
def test_wrong_tasks_are_refused(arguments, cause):
    with pytest.raises(sattl.SattlError, match=cause):
        sattl.TaskWrapper(Corridor(), labeller=label, **arguments).reset()


class Reporting(Corridor):
    """Says what holds, as the field's environments do, and has a cost of its own."""

    def reset(self, *, seed=None, options=None):
        assert not options
        return super().reset(seed=seed)

    def step(self, action):
        cell, *rest, _ = super().step(action)
        return cell, *rest, {"propositions": label(self, cell, {}), "cost": 0.25}


def test_without_a_labeller_the_info_is_read():
    env = sattl.TaskWrapper(Reporting(), parse_ltlf("!d U b"))
    envs = sattl.VectorTaskWrapper(SyncVectorEnv([Reporting] * 2), parse_ltlf("!d U b"))
    env.reset(), envs.reset()
    _, reward, terminated, _, info = env.step(1)
    assert (reward, terminated, info["failed"], info["cost"]) == (-1, True, True, 0.25)
    assert [envs.step([0, 1])[1].tolist() for _ in range(3)] == [[1, -1], [0, 0], [1, -1]]
    for env, action in (
        (sattl.TaskWrapper(Corridor(), "F a"), 0),
        (sattl.VectorTaskWrapper(SyncVectorEnv([Corridor]), "F a"), [0]),
    ):
        env.reset()
        with pytest.raises(sattl.SattlError, match="Pass labeller"):
            env.step(action)


def test_effects_say_what_each_atom_would_do_in_a_space_that_fits_any_formula():
    small, large = (
        sattl.TaskWrapper(Corridor(), [parse_ltlf(text)], label, atoms=list("abcde"))
        for text in ("F a", "F a & F b & G !c & G(d -> F e)")
    )
    assert small.observation_space == large.observation_space
    assert large.reset()[0]["effects"].tolist() == [1, 1, 4, 2, 0]
    assert large.step(0)[0]["effects"].tolist() == [3, 0, 4, 2, 0]


@pytest.mark.parametrize("usual", [parse_ltlf("F d"), [parse_ltlf("F d"), parse_ltlf("F b & F a")]], ids=str)
def test_a_reset_sets_the_task_of_one_episode(usual):
    env = sattl.TaskWrapper(Reporting(), usual)
    env.reset(options={"formula": parse_ltlf("F b")})
    assert env.step(0)[1] == 1
    env.reset()
    assert env.step(0)[1] == 0
    envs = sattl.VectorTaskWrapper(SyncVectorEnv([Reporting] * 2), usual)
    envs.reset(options={"formula": [None, parse_ltlf("F b")]})
    assert [envs.step([0, 0])[1][1] for _ in range(3)] == [1, 0, 0]
    envs.reset(options={"formula": parse_ltlf("F b")})
    assert envs.step([0, 0])[1].tolist() == [1, 1]


@pytest.mark.parametrize(
    ("usual", "other", "cause"),
    [
        ("F a", "F a ; F b", "does not fit"),
        ("F a", parse_ltlf("F a"), "laid out for SATTL"),
        (parse_ltlf("F a"), parse_ltlf("F a & F b"), "at most 4 states"),
        ([parse_ltlf("F a")], "F z", "unknown atom"),
        ("F a", 3, "must be SATTL text"),
    ],
)
def test_a_task_that_the_observation_cannot_hold_is_refused(usual, other, cause):
    with pytest.raises(sattl.SattlError, match=cause):
        sattl.TaskWrapper(Corridor(), usual, label).reset(options={"formula": other})


def test_a_sampler_with_an_order_of_its_own_keeps_it():
    order = iter(["F a", "F b"])
    env = sattl.TaskWrapper(Corridor(), lambda rng: next(order), label, atoms=["a", "b"])
    assert [env.reset()[1]["task"] for _ in range(2)] == ["true U +a", "true U +b"]


@pytest.mark.parametrize(
    ("task", "bits"),
    [
        (parse_ltlf("F key & F door"), "39964c620d6cc042"),
        (parse_ltlf("F key & G !lava"), "bdaba0ac3a4ebbf4"),
        ("F key ; -lava U door", "d3e1e24a13c639ef"),
        (
            reward_machine("0\n[2]\n(0,0,'!key',0)\n(0,1,'key',0.5)\n(1,1,'!door',0)\n(1,2,'door',1)"),
            "cda9979238878b8c",
        ),
    ],
    ids=["ltlf", "ltlf with an invariant", "sattl", "reward machine"],
)
def test_a_listed_task_has_the_bits_that_stored_agents_know_it_by(task, bits):
    env = sattl.TaskWrapper(gym.make("CartPole-v1"), [parse_ltlf("F key & F door & F lava"), task], lambda *_: set())
    observation, _ = env.reset(options={"formula": task})
    assert np.packbits(observation["task"]).tobytes().hex() == bits


def test_ltlf_has_the_same_bits_whatever_it_pays():
    tasks = [parse_ltlf("F key"), parse_ltlf("F door")]
    shown = [
        sattl.TaskWrapper(gym.make("CartPole-v1"), tasks, lambda *_: set(), rewards=rewards).reset(seed=0)[0]["task"]
        for rewards in (None, sattl.Rewards(step=0, violation=0))
    ]
    np.testing.assert_array_equal(*shown)
