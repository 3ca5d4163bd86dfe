"""A world that forbids some actions, and whose actions have a discrete part and a continuous one."""

import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector import AutoresetMode

from sattl.episodes.runner import WorldStep
from sattl.routes.alphabet import Alphabet
from sattl_envs import WorldEnv, WorldVectorEnv
from sattl_envs.players import ActionRng, RandomWalker, play_out
from sattl_envs.worlds.simulated import SimulatedWorld, Simulator

WAIT, CLIMB, DESCEND = range(3)
ALPHABET = Alphabet.one_at_a_time("ladder", ["top"])


class Ladder(SimulatedWorld):
    """The agent waits, climbs or descends, by some distance. It cannot descend from the ground."""

    name = "ladder"
    alphabet = ALPHABET
    horizon = 30

    def __init__(self, is_mixed=True):
        self.is_mixed = is_mixed

    def observation_space(self):
        return spaces.Box(0, 30, (1,), float)

    def action_space(self):
        return spaces.Tuple([spaces.Discrete(3), spaces.Box(0, 1, (1,))]) if self.is_mixed else spaces.Discrete(3)

    def simulate(self, count):
        return Climbers(count, self.is_mixed)


class Climbers(Simulator):
    def __init__(self, count, is_mixed):
        self.labels = list(ALPHABET.labels)
        self.is_mixed = is_mixed
        self.heights = np.zeros(count)
        self.steps = np.zeros(count, int)

    def reset(self, seed, which):
        self.heights[which] = self.steps[which] = 0

    def step(self, actions, which):
        for env in np.flatnonzero(which):
            choice, (distance,) = actions[env] if self.is_mixed else (actions[env], [1])
            assert self.action_mask()[env, choice]
            self.heights[env] = max(self.heights[env] + (0, 1, -1)[choice] * distance, 0)
        self.steps += which
        return WorldStep((which & (self.heights >= 2)).astype(np.int64), which & False, which & (self.steps >= 30))

    def observe(self, envs):
        return self.heights[envs, None].copy()

    def action_mask(self):
        return (np.arange(3) != DESCEND) | (self.heights[:, None] > 0)


@pytest.mark.parametrize("is_mixed", [True, False])
def test_the_random_walker_takes_every_action_that_is_allowed_and_no_other(is_mixed):
    batch = Ladder(is_mixed).open(12, "F top")
    batch.reset(0)
    taken = set()
    for actions, step, playing in play_out(RandomWalker(), batch, ActionRng(range(12))):
        assert all(action in batch.action_space for action in actions[playing])
        assert (step.action_mask[:, DESCEND] == (step.observations[:, 0] > 0)).all()
        taken |= {action[0] if is_mixed else action for action in actions[playing]}
    assert taken == {WAIT, CLIMB, DESCEND} and step.finished.any()


def test_the_single_form():
    env = WorldEnv(Ladder(), formula="F top")
    _, info = env.reset(seed=0)
    assert info["action_mask"].tolist() == [1, 1, 0]
    assert env.action_space.sample((info["action_mask"], None))[0] != DESCEND
    steps = [env.step((CLIMB, np.ones(1, np.float32))) for _ in range(2)]
    assert [step[1:3] for step in steps] == [(0, False), (1, True)]
    assert steps[0][4]["action_mask"].tolist() == [1, 1, 1]


@pytest.mark.parametrize("mode", AutoresetMode)
def test_the_vector_form(mode):
    envs = WorldVectorEnv(Ladder(), 2, formula="F top", autoreset_mode=mode)
    assert envs.reset(seed=0)[1]["action_mask"].tolist() == [[1, 1, 0]] * 2
    actions = (np.array([CLIMB, WAIT]), np.ones((2, 1), np.float32))
    assert actions in envs.action_space
    envs.step(actions)
    _, rewards, _, _, info = envs.step(actions)
    assert rewards.tolist() == [1, 0]
    assert info["action_mask"][:, DESCEND].tolist() == [mode is not AutoresetMode.SAME_STEP, False]
