import json

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image

import sattl
import sattl_agents
from sattl_agents.evaluation.statistics import Moments, mean_interval, rate_interval
from sattl_envs.worlds import WORLDS
from tests.support.learners import GRIDS


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    root = tmp_path_factory.mktemp("runs")
    for world in GRIDS:
        sattl_agents.train(
            root / world, world=world, steps=1000, envs=16, memory=16, cut=10, final_cut=10, eval_episodes=0
        )
    return root


def test_train_takes_flags_over_a_file_and_ends_with_validation(cli, tmp_path):
    (tmp_path / "a.toml").write_text('net = "mlp"\nminutes = 9\nlearning-rate = 0.01\nenvs = 4\n', encoding="utf-8-sig")
    result = cli(
        "train", "--config", tmp_path / "a.toml", "--steps", "0.2k", "--eval-episodes", 3, "--out", tmp_path / "run"
    )
    settings = sattl_agents.load_agent(tmp_path / "run").settings
    assert (settings.net, settings.steps, settings.minutes, settings.learning_rate) == ("mlp", 200, None, 0.01)
    assert all(word in result.stdout for word in ("validation 22", "random", "planner"))
    assert "100%" in result.stderr


def test_eval_is_fixed_by_its_seed(cli, runs):
    arguments = (
        "eval",
        runs / "minigrid",
        "--split",
        "test",
        "--split",
        "novel",
        "--size",
        7,
        "--episodes",
        30,
        "--json",
    )
    first, again, other = (json.loads(cli(*arguments, "--seed", seed).stdout)["results"] for seed in (0, 0, 1))
    assert first == again != other
    assert [(result["split"], result["size"], result["episodes"]) for result in first] == [
        ("test", 7, 30),
        ("novel", 7, 30),
    ]
    for result in first:
        assert result["clean_success"] <= result["success"] <= result["optimal_success"] == 1
        assert max(result["mean_return"], result["random_return"]) < result["optimal_return"]
        assert sum(family["episodes"] for family in result["families"].values()) == 30


@pytest.mark.parametrize(
    ("flags", "shown"),
    [
        (["--control"], ["true", "occluded", "deceptive"]),
        (["--swapped"], ["true", "swapped"]),
        (["--swapped", "--control"], ["true", "occluded", "deceptive", "swapped"]),
    ],
)
def test_the_control_uses_the_same_maps_for_each_instruction(cli, runs, flags, shown):
    printed = cli("eval", runs / "minecraft", *flags, "--size", 7, "--episodes", 20, "--json").stdout
    results = json.loads(printed)["results"]
    assert [result["control"] for result in results] == shown
    assert len({(result["random_return"], result["optimal_return"]) for result in results}) == 1


def test_composite_formulas_are_evaluated_and_run(cli, runs):
    assert (
        "composite" in cli("eval", runs / "minecraft", "--depth", 2, "--size", 7, "--episodes", 3, "--by-family").stdout
    )
    assert json.loads(cli("run", runs / "minecraft", "-lava U axe ; F key", "--json").stdout)["steps"]


def test_intervals():
    assert rate_interval(Moments().including(np.arange(100) < 90)) == pytest.approx([0.8256, 0.9448], abs=1e-4)
    assert mean_interval(Moments().including(np.array([1.0, 2, 3]))) == pytest.approx(
        [2 - 1.959964 / 3**0.5, 2 + 1.959964 / 3**0.5]
    )


@pytest.mark.parametrize("world", GRIDS)
def test_an_agent_acts_alike_on_tiles_and_pixels(runs, world):
    agent, played = sattl_agents.load_agent(runs / world), []
    for kind in ("tiles", "pixels"):
        envs = gym.make_vec(WORLDS[world].env_id, 3, observation=kind)
        observations, _ = envs.reset(seed=0)
        agent.reset(seed=1)
        for _ in range(20):
            played.append(agent.act(observations).tolist())
            observations, _, terminated, truncated, _ = envs.step(played[-1])
            agent.reset(terminated | truncated)
    assert played[:20] == played[20:]
    agent.reset()
    env = gym.make(WORLDS[world].env_id)
    assert env.action_space.contains(agent.act(env.reset()[0]))
    with pytest.raises(sattl.SattlError, match="no observation of"):
        agent.act(np.full((8, 5), 200))


def test_plot(cli, runs, tmp_path):
    assert cli("plot", runs / "minecraft", runs / "minigrid", "--out", tmp_path / "a.png").exit_code == 0
    with Image.open(tmp_path / "a.png") as image:
        assert {(31, 119, 180), (255, 127, 14)} <= {colour[:3] for _, colour in image.getcolors(10**6)}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["train", "--net", "predinet_lg"], "Did you mean 'predinet-lg'"),
        (["train", "--world", "mindcraft"], "Did you mean 'minecraft'"),
        (["train", "--learnig-rate", "1"], "--learning-rate"),
        (["train", "--config", "misspelt.toml"], "Did you mean 'learning_rate'"),
        (["train", "--config", "mistyped.toml"], "envs cannot be 'many'"),
        (["train", "--config", "broken.toml"], "not valid TOML"),
        (["train", "--steps", "5", "--minutes", "5"], "not both"),
        (["train", "--steps", "1.5"], "whole number"),
        (["train", "--minutes", "nan"], "finite"),
        (["train", "--discount", "2"], "discount cannot be 2.0"),
        (["train", "--formula", "F sord"], "Did you mean 'sword'"),
        (["train", "--net", "mlp", "--no-subtract"], "no effect"),
        (["train", "--teacher", "nowhere"], "no run's folder"),
        (["train", "--teacher", "minecraft", "--curiosity", "0.1"], "uses none"),
        (["train", "--atomic", "0.5"], "atomic needs depth"),
        (["train", "--size", "7", "--largest", "14"], "not both"),
        (["train", "--largest", "9"], "greater than 10"),
        (["train", "--largest", "65"], "largest cannot be 65"),
        (["train", "--encoder", "nowhere"], "no run's folder"),
        (["train", "--resume", "nowhere"], "no run's folder"),
        (["train", "--resume", "nowhere", "--seed", "1"], "Only --device"),
        (["train", "--algorithm", "pp0"], "Did you mean 'ppo'"),
        (["train", "--epochs", "2"], "is for ppo"),
        (["train", "--step-cost", "1"], "needs env"),
        (["train", "--env", "CartPole-v1"], "needs a task"),
        (["train", "--formula", "F axe", "--depth", "2"], "not both"),
        (["train", "--env", "CartPole-v1", "--formula", "F a", "--depth", "2"], "for our worlds"),
        (["train", "--env", "CartPole-v1", "--formula", "F a", "--size", "7"], "for our worlds"),
        (["train", "--env", "CartPole-v1", "--formula", "F a", "--net", "match"], "Use mlp"),
        (["train", "--env", "CartPol-v1", "--formula", "F a"], "Did you mean: `CartPole`"),
        (["train", "--env", "nowhere:make", "--formula", "F a"], "cannot import nowhere"),
        (["train", "--env", "CartPole-v1", "--formula", "F a", "--labeller", "sattl:minigrid_labeler"], "Did you mean"),
        (["train", "--env", "CartPole-v1", "--formula", "F a", "--labeller", "mine.py"], "module:function"),
        (["eval", "planner", "--env", "CartPole-v1", "--formula", "F a"], "no planner"),
        (["eval", "minecraft", "--world", "minigrid"], "trained in minecraft"),
        (["eval", "minecraft", "--env", "CartPole-v1"], "your own environments"),
        (["eval", "nowhere"], "no run's folder"),
        (["plot", "nowhere"], "no run's folder"),
    ],
)
def test_bad_input_exits_2_and_leaves_no_folder(cli, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    for name, text in {"misspelt": "learning_rat = 1", "mistyped": 'envs = "many"', "broken": "net = mlp"}.items():
        (tmp_path / f"{name}.toml").write_text(text)
    result = cli(*arguments)
    assert result.exit_code == 2
    assert cause in result.stderr
    assert not (tmp_path / "runs").exists()
