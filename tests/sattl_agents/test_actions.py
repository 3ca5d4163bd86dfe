"""Every ordinary space of actions has a policy, under both learners."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces

import sattl
import sattl_agents
from sattl_agents.networks.actions import ActionLayout
from sattl_agents.networks.advantages import Advantages
from sattl_agents.networks.heads import Gaussian

QUICK = {"formula": "F goal", "threads": 1, "eval_episodes": 0, "envs": 16, "features": 16, "outputs": 32}
MIXED = spaces.Dict(
    [
        ("tool", spaces.Discrete(3, start=-1)),
        ("hand", spaces.Tuple([spaces.Box(10, np.inf, (1,)), spaces.MultiBinary(2)])),
        ("gears", spaces.MultiDiscrete([2, 4], start=[5, 0], dtype=np.int8)),
    ]
)
SPACES = [
    spaces.MultiDiscrete([[2, 3], [1, 4]], dtype=np.uint8),
    spaces.MultiBinary([2, 2]),
    spaces.Box(-2, 5, (), np.float64),
    spaces.Box(np.array([0, -1000]), np.array([3, 1000]), dtype=np.int16),
    spaces.Box(0, 1, (3,), bool),
    spaces.Box(-np.inf, np.inf, (2,), np.int64),
    spaces.Box(np.float32([-np.inf, 7, -3e38]), np.float32([-4, 7, 3e38])),
    MIXED,
]


class Dial(gym.Env):
    """An episode is one action, which `is_right` judges."""

    observation_space = spaces.Discrete(1)

    def __init__(self, space, is_right):
        self.action_space = space
        self.is_right = is_right

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        assert self.action_space.contains(action), action
        return 0, 0.0, True, False, {"propositions": {"goal": bool(self.is_right(action))}}


def heads_for(space):
    layout = ActionLayout(space)
    return Gaussian(1, layout), Advantages(1, layout, goals=1)


@pytest.mark.parametrize("space", SPACES, ids=str)
def test_whatever_the_scores_the_actions_belong_to_the_space(space):
    for head in heads_for(space):
        scores = torch.randn(60, head.scores) * torch.tensor([0.0, 1, 1e4]).repeat(20)[:, None]
        sampled = head.sample(scores, torch.Generator().manual_seed(0))
        for actions in (sampled, head.sample_by(scores, torch.rand_like(scores)), head.likeliest(scores)):
            given = head.to_env(actions.detach().numpy())
            assert all(space.contains(np.asarray(one) if space.shape == () else one) for one in given)
        assert len(set(map(str, head.to_env(sampled.numpy())))) > 3
        assert head.as_input(sampled).shape == scores.shape


def test_a_mixed_action_has_the_chance_of_its_parts_and_is_sampled_by_it():
    head, _ = heads_for(spaces.Tuple([spaces.Box(-1, 1), spaces.MultiDiscrete([2, 3])]))
    first, second = torch.tensor([0.8, 0.2]), torch.tensor([0.1, 0.3, 0.6])
    scores = torch.cat([first.log(), second.log(), torch.tensor([0.5])]).expand(20_000, -1)
    chance = head.distribution(scores[:1]).log_prob(torch.tensor([[1, 2, 1.5]])).exp()
    assert chance.item() == pytest.approx(0.2 * 0.6 * np.exp(-0.5) / np.sqrt(2 * np.pi))
    for actions in (head.sample(scores, torch.Generator()), head.sample_by(scores, torch.rand_like(scores))):
        assert actions.mean(0).tolist() == pytest.approx([0.2, 1.5, 0.5], abs=0.03)


def test_an_amount_is_best_at_its_parabolas_peak_or_else_at_an_end():
    _, head = heads_for(spaces.Box(0, 10, (3,)))
    scores = torch.tensor([[1.0, 9, -0.1, -2, -2, 5]])  # slopes, then curvatures
    assert head.to_env(head.likeliest(scores).numpy()).tolist() == [[6.25, 10, 0]]
    assert head.taken(scores, head.likeliest(scores)).item() == pytest.approx(0.125 + 7 + 5.1)
    assert head.expected(1e3 * scores, scores).item() == pytest.approx(0.125 + 7 + 5.1)
    assert head.expected(0 * scores, torch.tensor([[1.0, 2, 3, 0, 0, 0]])).item() == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(
    ("bounds", "looked_at"),
    [
        ((10, np.inf), [10, 12]),
        ((-np.inf, -4), [-6, -4]),
        ((-np.inf, np.inf), [-1, 1]),
        ((-1e12, 1e12), [-1, 1]),
        ((0, 1e12), [0, 2]),
        ((0, 5000), [0, 5000]),
        ((1e7, 3e7), [1e7, 3e7]),
    ],
)
def test_a_policy_looks_between_real_bounds_and_otherwise_near_zero(bounds, looked_at):
    ends = np.array([[-1.0], [1.0]])
    assert ActionLayout(spaces.Box(*bounds)).to_env(ends).ravel().tolist() == looked_at
    assert ActionLayout(spaces.Box(*bounds), [looked_at[::-1]]).to_env(ends).ravel().tolist() == looked_at[::-1]


@pytest.mark.parametrize(
    "learning", [{"steps": 6000, "rollout": 8, "algorithm": "ppo"}, {"steps": 2000, "updates": 18.0}]
)
def test_a_mixed_action_is_learned_stored_and_taken_again(tmp_path, learning):
    def make():
        return Dial(MIXED, lambda act: act["tool"] == -1 and 10.3 < act["hand"][0] < 12.5 and act["gears"][0] == 6)

    sattl_agents.train(tmp_path, env=make, **QUICK, **learning, learning_rate=0.01)
    agent = sattl_agents.load_agent(tmp_path)
    (result,) = sattl_agents.evaluate(agent, env=make, episodes=50)
    assert result["clean_success"] > 0.8 > 0.3 > result["random_clean_success"]
    env = sattl.TaskWrapper(make(), "F goal")
    assert env.step(agent.act(env.reset()[0], deterministic=True))[4]["finished"]


@pytest.mark.parametrize(
    ("space", "settings", "cause"),
    [
        (spaces.Tuple([spaces.Discrete(2), spaces.Text(3)]), {}, "Tuple or Dict of those, not Text.*TransformAction"),
        (spaces.Discrete(10**9), {}, "too many options.*MultiDiscrete"),
        (spaces.Tuple([]), {}, "nothing to choose"),
        (spaces.Box(-1, 1, (3,)), {"action_range": [(0, 1), (0, 2)]}, "2 ranges, but .* has 3 amounts"),
        (spaces.Box(-1, 1), {"action_range": (1, 0)}, "a least number and then a greatest"),
    ],
)
def test_other_actions_are_refused_at_once(tmp_path, space, settings, cause):
    with pytest.raises(sattl.SattlError, match=cause):
        sattl_agents.train(tmp_path / "run", env=lambda: Dial(space, bool), **QUICK, **settings)
    assert not (tmp_path / "run").exists()
