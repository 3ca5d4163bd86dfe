"""What each key of a user's observation is taken for."""

import json
import logging

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces

import sattl
import sattl_agents
from sattl.formats.migrations import RUN, migrate
from sattl_agents.encoders.general import GeneralEncoder
from sattl_agents.encoders.kinds import kind_of
from sattl_agents.settings.network import NetworkSettings
from sattl_envs.records import RecordLayout

QUICK = {"formula": "F goal", "threads": 1, "eval_episodes": 0, "envs": 16, "features": 16, "outputs": 32}


def box(shape, dtype=np.uint8, high=255):
    return spaces.Box(0, high, shape, dtype)


class Sides(gym.Env):
    """Small codes in a large grid of bytes. The agent must say on which side a thing lies."""

    observation_space = spaces.Dict(view=box((20, 20, 3)), clock=spaces.Box(0, 1))
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.side = int(self.np_random.integers(2))
        self.seen = {"view": np.ones((20, 20, 3), np.uint8), "clock": np.zeros(1, np.float32)}
        self.seen["view"][5, 3 + 9 * self.side] = 8, 1, 0
        return self.seen, {}

    def step(self, action):
        return self.seen, 0.0, True, False, {"propositions": {"goal": action == self.side}}


@pytest.mark.parametrize(
    ("space", "values", "kind"),
    [
        (box((7, 7, 3)), range(11), "grid"),
        (box((40, 40, 3)), range(11), "grid"),
        (box((4, 7, 7, 3)), range(11), "grid"),
        (box((21, 79)), [32, 35, 46, 64], "grid"),
        (box((9, 9), np.int64, 10**9), [0, 500, 10**6], "grid"),
        (box((9, 9), np.float32), range(5), "grid"),
        (box((147,)), range(11), "codes"),
        (box((128,)), range(256), "numbers"),
        (box((3,), np.float32), [0, 1], "numbers"),
        (box((4, 8), np.float32, 1), np.linspace(0, 1, 99), "numbers"),
        (box((56, 56, 3)), range(256), "picture"),
        (box((4, 56, 56, 3)), range(256), "picture"),
        (box((4, 84, 84)), [0, 110, 214], "picture"),
        (box((3, 32, 32), np.float32, 1), np.linspace(0, 1, 99), "picture"),
        (box((32, 32), np.float32, np.inf), np.linspace(0, 90, 99), "grid"),  # whose numbers are standardised
        (spaces.MultiDiscrete(np.full((5, 5), 4)), range(4), "grid"),
        (spaces.MultiDiscrete([4, 4]), range(4), "codes"),
        (spaces.MultiBinary([5, 5, 2]), range(2), "bits"),
        (spaces.MultiBinary([32, 32, 2]), range(2), "picture"),
    ],
    ids=str,
)
def test_each_kind_is_told_and_its_encoder_sees_every_change(space, values, kind):
    seen = np.random.default_rng(0).choice(values, (200 if len(space.shape) < 2 else 4, *space.shape))
    seen = seen.astype(space.dtype)
    assert kind_of(space, seen) == kind

    observation = spaces.Dict(key=space)
    encoder = GeneralEncoder(observation, {"key": kind}, NetworkSettings())
    seen[1] = seen[0]
    seen[1].flat[0] = max(values) if seen[0].flat[0] != max(values) else min(values)
    rows = RecordLayout(observation).pack({"key": seen})[0]
    encoder.update_statistics(rows)
    features = encoder.encode(rows)
    assert features.isfinite().all() and not torch.allclose(features[0], features[1], atol=1e-6)


def test_stacked_frames_are_a_picture_with_more_channels():
    encoder = GeneralEncoder(spaces.Dict(frames=box((4, 56, 56, 3))), {}, NetworkSettings())
    assert encoder.parts[0].convolutions[0].in_channels == 12


@pytest.mark.parametrize("learning", [{"algorithm": "ppo", "rollout": 4}, {"updates": 20.0, "pieces": 8}])
def test_a_large_grid_of_codes_is_learned_and_the_choice_is_said_and_stored(tmp_path, caplog, learning):
    with caplog.at_level(logging.INFO, "sattl"):
        sattl_agents.train(tmp_path, env=Sides, **QUICK, **learning, steps=1500)
    assert "clock=numbers, view=grid" in caplog.text
    agent = sattl_agents.load_agent(tmp_path)
    assert agent.settings.read_as == ("clock=numbers", "view=grid")
    assert sattl_agents.evaluate(agent, env=Sides, episodes=40)[0]["clean_success"] > 0.9


def test_the_choice_can_be_overruled(tmp_path):
    sattl_agents.train(tmp_path / "run", env=Sides, **QUICK, steps=1, read_as={"view": "picture"})
    assert sattl_agents.load_agent(tmp_path / "run").settings.read_as == ("clock=numbers", "view=picture")
    for read_as, cause in [
        ("veiw=grid", "Did you mean 'view'"),
        ("view=image", "kind of observation 'image'"),
        ("clock=grid", "no rows and columns"),
        ("grid", "KEY=KIND"),
    ]:
        with pytest.raises(sattl.SattlError, match=cause):
            sattl_agents.train(tmp_path / "other", env=Sides, **QUICK, steps=1, read_as=read_as)


def test_a_run_of_version_1_keeps_its_readings_and_its_units(tmp_path):
    class Reaching(Sides):
        action_space = spaces.Box(np.float32([10, -1e12]), np.float32([np.inf, 1e12]))

        def step(self, action):
            return super().step(0)

    sattl_agents.train(tmp_path, env=Reaching, **QUICK, steps=1)
    record = json.loads((tmp_path / "run.json").read_text())
    del record["settings"]["read_as"], record["settings"]["action_range"]
    settings = migrate(RUN, 1, record)["settings"]
    assert settings["read_as"] == ["clock=numbers", "task=bits", "view=picture"]
    assert np.allclose(settings["action_range"], [[-1, 1], [-1e12, 1e12]])
