"""An exported agent acts as the original does, in a process that has no PyTorch."""

import json
from functools import partial

import numpy as np
import onnxruntime
import pytest
import torch

import sattl
import sattl_agents
from benchmarks.exports import FORMULAS, compare
from tests.support.corridor import THERE_AND_BACK, Corridor
from tests.support.learners import NETS, SMALL

pytestmark = pytest.mark.usefixtures("few_routes")

slow = partial(pytest.param, marks=pytest.mark.slow)
STAYING = sattl.parse_ltl("FG left | FG right")  # whose automaton has guesses
BOTH = {"atoms": ["left", "right"]}


def restless(folder, **settings):
    """An agent with random weights, which are large enough for its actions to depend on all that it is shown."""
    sizes = {"threads": 1, "eval_episodes": 0} if settings.get("algorithm") == "replay" else SMALL
    agent = sattl_agents.train(folder, steps=1, **sizes | settings)
    for weights in agent.network.parameters():
        weights.data += 0.3 * torch.randn_like(weights)
    return agent


@pytest.mark.parametrize(
    ("world", "formula"),
    [
        ("minigrid", sattl.parse("-orange_lava U grey_key ; F green_ball ; -green_ball U yellow_box")),
        ("letters", sattl.parse_ltlf("F a & F b & F(c & F d) & G !e")),
        ("zones", sattl.parse_ltl("F green & FG red")),
        *(slow(world, sattl.parse_ltlf(text)) for world, text in FORMULAS.items()),
    ],
    ids=str,
)
def test_a_shipped_agent_acts_the_same(world, formula):
    found = compare(sattl_agents.load_agent(world), formula, episodes=12, cut=300)
    assert found["differ"] == 0 and (found["finished"] > 6 or isinstance(formula, sattl.Ltl))


@pytest.mark.parametrize(
    ("view", "continuous", "formula", "settings"),
    [
        ("dict", False, sattl.parse_ltlf("F left & F(right & F left)"), {**BOTH, "recurrent": True}),
        ("vector", True, STAYING, {"formula": STAYING}),
        ("multi-discrete", True, STAYING, {**BOTH, "algorithm": "ppo"}),  # in which a tiny epsilon matters
        slow("discrete", False, STAYING, {"formula": STAYING}),
        slow("image", True, "F left ; F right", {"formula": "F left ; F right"}),
        slow("multi-binary", False, "F left", {"formula": ["F left", "F left ; F right"], "algorithm": "ppo"}),
    ],
)
def test_an_agent_of_a_users_environment_acts_the_same(view, continuous, formula, settings, tmp_path):
    env = partial(Corridor, view, continuous)
    algorithm = "ppo" if "formula" in settings and formula is STAYING else "replay"
    agent = restless(tmp_path, env=env, **{"algorithm": algorithm} | settings)
    found = compare(agent, formula, episodes=8, env=env)
    assert found["differ"] == 0 and found["steps"] > 8


@pytest.mark.slow
@pytest.mark.parametrize(("net", "world"), [*((net, "minecraft") for net in NETS), ("predinet", "minigrid")])
def test_every_network_that_reads_instructions_is_exported(net, world, tmp_path):
    formula = "-lava U axe ; F sword" if world == "minecraft" else "F grey_key"
    assert compare(restless(tmp_path, net=net, world=world), sattl.parse(formula), episodes=4, cut=20)["differ"] == 0


def test_the_file_has_its_stated_interface(cli, tmp_path):
    path = tmp_path / "policy.onnx"
    assert cli("export", "warehouse", "-door U (vase & region_a)", "--out", path).exit_code == 0
    session = onnxruntime.InferenceSession(path)
    shapes = {one.name: one.shape[1:] for one in session.get_inputs()}
    assert {(one.type, one.shape[0]) for one in session.get_inputs()} == {("tensor(float)", "batch")}
    assert shapes == {"body": [15], "lidar": [2, 16], "label": [3], "state": shapes["state"]}
    assert [one.name for one in session.get_outputs()] == ["action", "next_state", "finished", "failed"]
    assert json.loads(session.get_modelmeta().custom_metadata_map["atoms"]) == ["door", "vase", "region_a"]
    assert b"sattl_agents/" not in path.read_bytes()

    inputs = {name: np.zeros((4, *shape), np.float32) for name, shape in shapes.items()}
    action, inputs["state"], *_ = session.run(None, inputs)
    inputs["label"][:] = [[0, 1, 0], [0, 1, 1], [1, 0, 0], [1, 1, 1]]  # the last is one that the world cannot give
    for _ in range(2):
        _, inputs["state"], finished, failed = session.run(None, inputs)
        assert (finished.tolist(), failed.tolist()) == ([0, 1, 0, 0], [0, 0, 1, 1])
        inputs["label"][:] = 0
    assert action.shape == (4, 3) and set(action[:, 2]) <= {0, 1, 2, 3, 4}


def test_what_cannot_be_exported_is_refused_with_the_reason(cli, tmp_path):
    path = tmp_path / "policy.onnx"
    every_letter = " & ".join(f"F {letter}" for letter in "abcdefghijkl")
    refusal = cli("export", "letters", every_letter, "--ltlf", "spot", "--out", path)
    assert refusal.exit_code == 2 and "too large to export, since its automaton has 4,0" in refusal.stderr
    agent = restless(tmp_path / "run", **THERE_AND_BACK, algorithm="ppo")
    for formula, reason in (
        ("F right ; F left", "only the formula that it was trained on"),
        (["F left"], "one formula"),
    ):
        with pytest.raises(sattl.SattlError, match=reason):
            sattl_agents.export(agent, formula, path)
    assert not path.exists()
