"""Rewards that teach the opposite of the formula, on the frozen lake."""

import warnings

import gymnasium as gym
import minigrid  # noqa: F401
import numpy as np
import pytest

import sattl
from tests.support.machines import reward_machine

DOWN, RIGHT = 1, 2
SPARSE = sattl.Rewards.sparse()
pytestmark = pytest.mark.filterwarnings("error::sattl.SattlWarning")


def label_of(lake, cell):
    return {b"H": {"hole"}, b"G": {"goal"}}.get(lake.unwrapped.desc.flat[cell], set())


def by_name(env, cell, info):
    return label_of(env, cell)


def by_mapping(env, cell, info):
    return {atom: atom in label_of(env, cell) for atom in ("hole", "goal")}


def fall(formula, labeller=by_name, vector=False, base=lambda env: env, times=1, **arguments):
    """The reward and the info on walking into the nearest hole."""

    def lake():
        return base(gym.make("FrozenLake-v1", is_slippery=False))

    if vector:
        envs = gym.vector.SyncVectorEnv([lake])
        env = sattl.VectorTaskWrapper(envs, formula, lambda _, cells, __: [labeller(lake(), cells[0], {})], **arguments)
    else:
        env = sattl.TaskWrapper(lake(), formula, labeller, **arguments)
    for _ in range(times):
        env.reset(seed=0)
        *_, (_, reward, terminated, _, info) = [env.step([action] if vector else action) for action in (RIGHT, DOWN)]
    assert terminated
    return np.ravel(reward)[0], {key: np.ravel(value)[0] for key, value in info.items()}


both = pytest.mark.parametrize("vector", [False, True])


@both
@pytest.mark.parametrize("formula", ["G -hole", "-hole U (goal | end)", "F true ; G -hole", "G -hole || -hole U goal"])
def test_an_ending_excuses_no_violation(formula, vector):
    reward, info = fall(formula, vector=vector, rewards=sattl.Rewards(step=0))
    assert (reward, info["finished"], info["failed"], info["violations"], info["cost"]) == (-1, False, True, 1, 1)
    monitor = sattl.Monitor(formula)
    monitor.step(())
    assert monitor.step({"hole"}, end=True).failed


def test_nor_does_a_time_out_but_a_true_goal_needs_no_safety():
    for formula, expected in (("G -a", -1), ("-a U (a | end)", 1), ("G -b", 1)):
        env = sattl.TaskWrapper(gym.make("FrozenLake-v1", max_episode_steps=1), formula, lambda *_: {"a"})
        env.reset(seed=0)
        assert env.step(0)[1] == expected


def costly(env):
    return gym.wrappers.TransformReward(env, lambda _: -1.0)


@both
@pytest.mark.parametrize(
    ("formula", "arguments"),
    [
        ("-hole U goal", {"rewards": sattl.Rewards()}),
        ("F goal", {"rewards": sattl.Rewards(), "shaping": sattl.Shaping(discount=0.99)}),
        (sattl.parse_ltlf("!hole U goal"), {"rewards": sattl.Rewards()}),
        (sattl.parse_ltlf("!hole U goal"), {"base": costly, "add_base_reward": True}),
        (
            reward_machine("0\n[1]\n(0,1,'goal',ConstantRewardFunction(1))\n(0,0,'!hole',ConstantRewardFunction(-1))"),
            {},
        ),
    ],
)
def test_rewards_that_pay_for_dying_are_warned_of_once(formula, arguments, vector):
    with pytest.warns(sattl.SattlWarning, match="pay for dying") as caught:
        fall(formula, vector=vector, times=3, **arguments)
    assert len(caught) == 1


@both
@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"rewards": sattl.Rewards(failure=-60)},
        {"rewards": SPARSE, "shaping": sattl.Shaping(discount=0.9, scale=5)},
    ],
)
def test_other_rewards_are_not(arguments, vector):
    assert fall("-hole U goal", vector=vector, **arguments)[1]["failed"]


@both
@pytest.mark.parametrize(
    ("atom", "labeller", "arguments"),
    [
        ("hoel", by_mapping, {}),
        ("hoel", by_name, {}),
        ("Hole", by_name, {}),
        ("holes", by_name, {}),
        ("hollow", by_name, {"labels": [set(), {"hole"}, {"goal"}]}),
    ],
)
def test_an_atom_that_is_never_given_is_refused(atom, labeller, arguments, vector):
    with pytest.raises(sattl.SattlError, match=f"'{atom}'.*Did you mean 'hole'"):
        fall(f"-{atom} U goal", labeller, vector, **arguments)


@both
def test_a_name_that_looks_like_a_slip_can_be_said_to_be_meant(vector):
    assert fall("F holes", vector=vector, atoms=["hole", "holes"])[1]["failed"]
    assert fall("F holes", lambda *_: {"hole": True, "holes": False}, vector)[1]["failed"]


@pytest.mark.parametrize(("atom", "given"), [("goal1", "goal2"), ("zone_a", "zone_b"), ("red", "bed"), ("key", "hole")])
def test_names_that_are_merely_alike_are_not(atom, given):
    assert fall(f"F {atom}", lambda *_: {given: True}, rewards=SPARSE)[1]["failed"]


@pytest.mark.parametrize(
    ("atom", "advice"), [("key", "'facing_key' or 'carrying_key'"), ("carying_key", "'carrying_key'")]
)
def test_minigrids_atoms_are_known_beforehand(atom, advice):
    sattl.TaskWrapper(gym.make("MiniGrid-DoorKey-5x5-v0"), "F open_red_door ; F goal", sattl.minigrid_labeller)
    with pytest.raises(sattl.SattlError, match=f"Did you mean {advice}"):
        sattl.TaskWrapper(gym.make("MiniGrid-DoorKey-5x5-v0"), f"F {atom}", sattl.minigrid_labeller)


def test_a_label_that_was_said_to_be_impossible_is_refused():
    with pytest.raises(sattl.SattlError, match=r"\{goal, hole\} occurred"):
        fall("-hole U goal", lambda *_: {"hole", "goal"}, labels=[set(), {"hole"}, {"goal"}])


def solve_the_lake(formula, discount, **arguments):
    """Value iteration on slippery 8x8. Gives the advantages, and the best policy's chance of the goal in 200 steps."""
    lake = gym.make("FrozenLake8x8-v1")
    with warnings.catch_warnings(action="ignore"):
        machine = sattl.TaskWrapper(lake, formula, by_name, **arguments).machine
    rewards, successes, moves = np.zeros((64, 4)), np.zeros((64, 4)), np.zeros((64, 4, 64))
    for cell, action in np.ndindex(64, 4):
        for chance, after, _, terminated in lake.unwrapped.P[cell][action]:
            state, step = machine.step(machine.start, label_of(lake, after), end=terminated)
            assert terminated or state == machine.start
            rewards[cell, action] += chance * step.reward
            successes[cell, action] += chance * step.finished
            moves[cell, action, after] += chance * (not terminated)
    values, reached = np.zeros((64, 4)), np.zeros(64)
    for _ in range(4000):
        values = rewards + discount * moves @ values.max(1)
    best = np.arange(64), values.argmax(1)
    for _ in range(lake.spec.max_episode_steps):
        reached = successes[best] + moves[best] @ reached
    return values - values.max(1, keepdims=True), reached[0]


@pytest.mark.parametrize("formula", ["-hole U goal", sattl.parse_ltlf("!hole U goal")])
def test_the_default_rewards_lead_to_the_goal_with_or_without_shaping(formula):
    advantages, reached = solve_the_lake(formula, 0.99)
    assert reached >= 0.85
    shaped, _ = solve_the_lake(formula, 0.99, shaping=sattl.Shaping(discount=0.99, scale=3))
    assert shaped == pytest.approx(advantages, abs=1e-9)


def test_the_papers_rewards_do_not():
    assert solve_the_lake("-hole U goal", 0.99, rewards=sattl.Rewards())[1] < 0.02


@both
@pytest.mark.parametrize("formula", ["G upright", sattl.parse_ltlf("G upright")], ids=["sattl", "ltlf"])
def test_staying_upright_is_earned_only_by_lasting(formula, vector):
    def play(policy):
        if vector:
            base = gym.make_vec("CartPole-v1", 1, vectorization_mode="sync", max_episode_steps=100)
            env = sattl.VectorTaskWrapper(base, formula, lambda _, seen, __: abs(seen[:, 2:3]) < 0.2)
        else:
            base = gym.make("CartPole-v1", max_episode_steps=100)
            env = sattl.TaskWrapper(base, formula, lambda _, seen, __: {"upright": abs(seen[2]) < 0.2})
        seen, _ = env.reset(seed=0)
        rewards, ended = [], False
        while not ended:
            action = policy(np.ravel(seen["observation"]))
            seen, reward, terminated, truncated, info = env.step([action] if vector else action)
            rewards.append(np.ravel(reward)[0])
            ended = terminated or truncated
        return rewards, bool(info["finished"])

    assert play(lambda state: int(state[2] + state[3] > 0)) == ([0] * 99 + [1], True)
    rewards, finished = play(lambda state: 0)
    assert (rewards[0], rewards[-1], finished) == (0, -1, False)
