"""Where a task's machine takes guesses, they are part of the action."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env, data_equivalence

import sattl
from sattl.episodes.actions import GuessingActions
from sattl.machines.catalogue import MACHINES
from tests.sattl.episodes.test_guesses import Staying, staying_machine

BOX = spaces.Box(2, 3, (2, 1))
GUESSING = [  # a space, one of its actions, and that action with no guess and with guess 1
    (spaces.Discrete(3, start=5), 6, 6, 9),
    (BOX, np.float32([[2], [3]]), np.float32([2, 3, 0]), np.float32([2, 3, 0.1])),
    (spaces.MultiDiscrete([2, 3], start=[1, 1]), np.array([2, 3]), np.array([2, 3, 0]), np.array([2, 3, 1])),
    (spaces.Tuple([spaces.Discrete(2), spaces.Discrete(3)]), (1, 2), (1, 2, 0), (1, 2, 1)),
    (spaces.MultiBinary(2), np.int8([0, 1]), (np.int8([0, 1]), 0), (np.int8([0, 1]), 1)),
]


class Still(gym.Env):
    """`a` always holds. Its `info` has the action that it was given."""

    observation_space = spaces.Discrete(1)

    def __init__(self, action_space):
        self.action_space = action_space

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.taken = action
        return 0, 0.0, False, False, {"propositions": {"a"}}


@pytest.fixture
def staying(monkeypatch):
    monkeypatch.setitem(MACHINES, Staying, staying_machine)
    return Staying()


@pytest.mark.parametrize(("space", "own", "waiting", "guessing"), GUESSING, ids=lambda value: type(value).__name__)
@pytest.mark.filterwarnings("ignore:.*(different from the unwrapped|symmetric and normalized)")
def test_both_wrappers_hand_the_environment_its_action_and_the_machine_its_guess(
    staying, space, own, waiting, guessing
):
    assert sattl.TaskWrapper(Still(space), "F a").action_space is space
    env = sattl.TaskWrapper(Still(space), staying)
    check_env(env, skip_render_check=True)
    env.reset()
    for action, reward in ((waiting, 0), (guessing, 1), (waiting, 1)):
        assert env.action_space.contains(action)
        _, paid, _, _, info = env.step(action)
        assert (paid, info["accepting"]) == (reward, bool(reward))
        assert np.array_equal(env.unwrapped.taken, own)

    envs = sattl.VectorTaskWrapper(gym.vector.SyncVectorEnv([lambda: Still(space)] * 2), staying)
    envs.reset()
    actions = gym.vector.utils.concatenate(env.action_space, [waiting, guessing], envs.action_space.sample())
    assert envs.step(actions)[4]["accepting"].tolist() == [False, True]
    assert data_equivalence(*envs.unwrapped.get_attr("taken"))


def test_the_greatest_wish_above_zero_is_the_guess():
    _, guesses = GuessingActions(BOX, 2).split([[2, 2, -1, 0], [2, 2, 0.5, 0.2], [2, 2, 0.5, 0.7]])
    assert guesses.tolist() == [0, 1, 2]


def test_a_mask_holds_whatever_is_guessed():
    assert GuessingActions(spaces.Discrete(2), 1).widen_mask(np.array([[True, False]])).tolist() == [[1, 0, 1, 0]]


def test_tasks_that_differ_in_their_guesses(staying):
    env = sattl.TaskWrapper(Still(spaces.Discrete(2)), [staying, "F a"])
    env.reset(options={"formula": "F a"})
    assert env.step(3)[4]["finished"]  # a guess that this task lacks is none

    mixed = [sattl.parse_ltlf("F a"), "F a"]
    with pytest.raises(sattl.SattlError, match="max_guesses=1"):
        sattl.TaskWrapper(Still(spaces.Discrete(2)), mixed).reset(options={"formula": staying})
    env = sattl.TaskWrapper(Still(spaces.Discrete(2)), mixed, max_guesses=1)
    env.reset(options={"formula": staying})
    assert env.step(3)[1] == 1


@pytest.mark.parametrize(("space", "wrong"), [(spaces.Discrete(2), 4), (spaces.Discrete(2), -1), (BOX, BOX.low)])
def test_an_action_outside_the_wider_space_is_refused(staying, space, wrong):
    env = sattl.TaskWrapper(Still(space), staying)
    env.reset()
    with pytest.raises(sattl.SattlError, match="adds its guesses"):
        env.step(wrong)


@pytest.mark.trained
@pytest.mark.parametrize("space", [spaces.Discrete(2), spaces.Box(-1, 1, (2,))], ids=["Discrete", "Box"])
def test_stable_baselines3_takes_the_wider_space(staying, space):
    sb3 = pytest.importorskip("stable_baselines3")
    env = sattl.TaskWrapper(Still(space), staying)
    sb3.PPO("MultiInputPolicy", env, n_steps=32, batch_size=32, n_epochs=1, seed=0, device="cpu").learn(32)
    assert env.monitor.total_reward > 0
