"""A list or a sampler as a world's `formula`."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

import sattl
import sattl_envs  # noqa: F401

TEXTS = ["F axe", "-lava U key", "F key ; -water U sword", "F sword ; -axe U lava"]


def sampler(rng):
    return rng.choice(TEXTS)


@pytest.mark.parametrize("formula", [TEXTS, sampler], ids=["list", "sampler"])
def test_each_episode_draws_one_and_pays_by_it(formula):
    env, seen = gym.make("sattl/Minecraft-v0", formula=formula, size=7).unwrapped, set()
    for seed in range(30):
        env.reset(seed=seed)
        monitor = sattl.Monitor(env.formula)
        seen.add(env.formula)
        for action in env.plan().actions:
            _, reward, _, _, info = env.step(action)
            assert reward == monitor.step({env.objects[info["object"]]} if info["object"] >= 0 else ()).reward
        assert monitor.finished and not monitor.violations
    assert seen == set(map(sattl.parse, TEXTS))


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_a_vector_with_a_sampler_matches_single_ones(mode):
    arguments = {"formula": sampler, "size": 6, "max_episode_steps": 6}
    ours = gym.make_vec("sattl/Minecraft-v0", 3, autoreset_mode=mode, **arguments)
    plain = gym.vector.SyncVectorEnv([lambda: gym.make("sattl/Minecraft-v0", **arguments)] * 3, autoreset_mode=mode)
    assert np.array_equal(ours.reset(seed=[4, 5, 6])[0], plain.reset(seed=[4, 5, 6])[0])
    for actions in np.random.default_rng(0).integers(4, size=(50, 3)):
        assert all(map(np.array_equal, ours.step(actions)[:4], plain.step(actions)[:4]))


def test_a_sampler_is_called_once_per_episode():
    order = iter(TEXTS)
    env = gym.make("sattl/Minecraft-v0", formula=lambda rng: next(order), disable_env_checker=True).unwrapped
    assert [env.reset() and env.formula for _ in TEXTS] == list(map(sattl.parse, TEXTS))


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ([], "empty"),
        (["F axe", 3], "must be SATTL"),
        (["F axe", "F sord"], "'sword'"),
        (lambda rng: "F sord", "'sword'"),
    ],
)
def test_wrong_ones_are_refused(formula, cause):
    with pytest.raises(sattl.SattlError, match=cause):
        gym.make("sattl/Minecraft-v0", formula=formula).reset()
