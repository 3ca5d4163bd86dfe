import json
import os
import pickle
import shutil
import signal
import sys
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import sattl
import sattl_agents
from sattl_agents.runs.folder import RunFolder
from sattl_agents.runs.metrics import read_metrics
from sattl_agents.sources.bonuses import Novelty
from sattl_envs.records import RecordLayout
from tests.support import corridor
from tests.support.corridor import THERE_AND_BACK, VIEWS, Corridor, labeller
from tests.support.learners import collect, learner, same_weights
from tests.support.machines import reward_machine

QUICK = {"algorithm": "ppo", "envs": 16, "rollout": 16, "threads": 1, "eval_episodes": 0, "device": "cpu"}
LEARNING = QUICK | {"steps": 6000, "learning_rate": 5e-3}
NAMED = ["--env", "my_world:Corridor", "--labeller", "my_world:labeller"]
ROUND_TRIP = """0\n[2]\n(0,1,'left',ConstantRewardFunction(0))\n(0,0,'True',ConstantRewardFunction(0))
(1,2,'right',ConstantRewardFunction(3))\n(1,1,'True',ConstantRewardFunction(0))"""


@pytest.fixture
def workplace(tmp_path, monkeypatch):
    """A working directory that has the corridor as the module my_world."""
    shutil.copy(corridor.__file__, tmp_path / "my_world.py")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield tmp_path
    sys.modules.pop("my_world", None)


@pytest.fixture
def forking(monkeypatch):
    monkeypatch.setattr("sattl_envs.worlds.gymnasium._LEAST_PER_PROCESS", 1e-12)


def interrupt(row):
    if row["progress"] > 0.4:
        signal.raise_signal(signal.SIGINT)


@pytest.mark.parametrize(
    "changes",
    [
        *({"env": partial(Corridor, view), "steps": 14_000 if view == "vector" else 6000} for view in VIEWS),
        {"env": partial(Corridor, continuous=True)},
        {"net": "mlp-lg"},
        {
            "net": "mlp-lg",
            "recurrent": True,
            "rollout": 4,
            "envs": 64,
            "steps": 14_000,
            "minibatches": 2,
            "learning_rate": 1.5e-3,
        },
        {"algorithm": "a2c", "rollout": 4},
        {"formula": sattl.parse_ltlf("F(left & F right)"), "labeller": None},
        {"formula": reward_machine(ROUND_TRIP)},
        {"formula": ["F left", "F right"]},
        {"formula": lambda rng: sattl.parse_ltlf(rng.choice(["F left", "F right"])), "atoms": {"left", "right"}},
    ],
    ids=[*VIEWS, "continuous", "latent", "recurrent", "a2c", "ltlf", "reward machine", "list", "sampler"],
)
def test_it_learns_and_then_acts_on_the_wrapper(tmp_path, changes):
    settings = LEARNING | THERE_AND_BACK | changes
    sattl_agents.train(tmp_path / "run", **settings)
    agent = sattl_agents.load_agent(tmp_path / "run")
    env = sattl.TaskWrapper(settings["env"](), settings["formula"], settings["labeller"], atoms=settings.get("atoms"))
    finished = 0
    for seed in range(20):
        (observation, info), over = env.reset(seed=seed), False
        agent.reset()
        while not over:
            observation, _, terminated, truncated, info = env.step(agent.act(observation))
            over = terminated or truncated
        finished += info["finished"]
    assert finished >= 16
    (result,) = sattl_agents.evaluate(agent, episodes=60, **{key: settings[key] for key in THERE_AND_BACK})
    assert result["clean_success"] > max(0.85, result["random_clean_success"] + 0.2)


@pytest.mark.filterwarnings("ignore:these rewards pay for dying")
def test_training_pays_for_finishing_and_for_coming_nearer():
    rollout, totals = collect(
        learner(**THERE_AND_BACK | {"formula": "-right U left ; F right"}, envs=200, novelty_bonus=0.0), 14
    )
    assert set(rollout.rewards.flatten().tolist()) == {0, 0.5, 1}
    assert totals["mean_return"] == totals["clean_success"] == totals["success"] > 0
    costly = learner(
        **THERE_AND_BACK | {"formula": "-right U left"}, envs=50, failure_cost=4.0, step_cost=0.25, novelty_bonus=0.0
    )
    assert set(collect(costly, 14)[0].rewards.flatten().tolist()) == {-4, -0.25, 1}


def test_training_shows_a_task_as_the_wrapper_does_though_it_pays_otherwise():
    formulas = [sattl.parse_ltlf("F left")]
    (row,) = learner(env=Corridor, formula=formulas, envs=1, failure_cost=3.0).collectors[0].batch.observe()
    assert np.array_equal(row["task"], sattl.TaskWrapper(Corridor(), formulas).reset()[0]["task"])


@pytest.mark.parametrize("view", VIEWS)
def test_novelty_falls_with_the_times_that_an_observation_was_seen(view):
    space, show = VIEWS[view]
    env = sattl.TaskWrapper(Corridor(view), "F left")
    seen, task = RecordLayout(env.observation_space), {"task": np.ones(2, np.int8)}
    parts = (show(cell) if isinstance(space, spaces.Dict) else {"observation": show(cell)} for cell in (0, 0, 0, 0, 6))
    rows, novelty = np.concatenate([seen.pack(part | task)[0] for part in parts]), Novelty(weight=1)
    step = SimpleNamespace(observations=rows, ended=np.zeros(5, bool))
    assert novelty.pay(step).tolist() == [0.5] * 4 + [1]
    assert novelty.pay(step)[-1] == 2**-0.5


def test_the_bonuses_end_with_the_run():
    trained = learner(**THERE_AND_BACK, envs=50, rollout=14)
    early, late = (set(trained.collect(0, progress).rewards.flatten().tolist()) for progress in (0, 1))
    assert len(early) > 10 and late <= {0, 1}


def test_processes_change_no_result(tmp_path, forking):
    def noting(env, observation, info):
        (tmp_path / f"{os.getpid()}.pid").touch()
        return labeller(env, observation, info)

    one, two = (
        sattl_agents.train(
            tmp_path / str(n), **QUICK | THERE_AND_BACK | {"threads": n, "steps": 600, "labeller": noting}
        )
        for n in (1, 2)
    )
    assert same_weights(one.network.state_dict(), two.network.state_dict())
    assert len(list(tmp_path.glob("*.pid"))) == 3


def test_resuming_takes_the_environment_again_and_imports_nothing(cli, workplace):
    with pytest.raises(KeyboardInterrupt):
        sattl_agents.train(
            "run",
            env="my_world:Corridor",
            labeller="my_world:labeller",
            formula="F left",
            steps=2000,
            on_progress=interrupt,
            **QUICK,
        )
    del sys.modules["my_world"]
    assert sattl_agents.load_agent("run").world is None
    for arguments in (["train", "--resume", "run"], ["eval", "run"], ["eval", "run", *NAMED[2:]]):
        result = cli(*arguments)
        assert (result.exit_code, "--env 'my_world:Corridor'" in result.stderr) == (2, True)
    assert "my_world" not in sys.modules
    for changes, cause in (
        ({"env": partial(Corridor, "vector")}, "was made for observations"),
        ({"formula": "F right"}, "cannot change"),
    ):
        with pytest.raises(sattl.SattlError, match=cause):
            sattl_agents.resume("run", **{"env": Corridor, "labeller": labeller} | changes)
    assert "fresh episodes" in cli("train", "--resume", "run", *NAMED).stderr
    assert read_metrics(RunFolder("run"))[-1]["steps"] == 2048
    assert "Give its env" in cli("run", "run", "F axe").stderr


def test_a_run_cannot_go_on_with_another_id(tmp_path):
    task = {"labeller": lambda *_: set(), "env": "FrozenLake-v1"}
    with pytest.raises(KeyboardInterrupt):
        sattl_agents.train(tmp_path / "run", **task, **QUICK, formula="F a", steps=1000, on_progress=interrupt)
    with pytest.raises(sattl.SattlError, match="begun on FrozenLake-v1"):
        sattl_agents.resume(tmp_path / "run", **task | {"env": "FrozenLake8x8-v1"})


def test_a_sampler_must_be_given_again(tmp_path):
    task = THERE_AND_BACK | {"formula": lambda rng: rng.choice(["F left", "F right"])}
    with pytest.raises(KeyboardInterrupt):
        sattl_agents.train(
            tmp_path / "run", **task, **QUICK, atoms=["left", "right"], steps=1000, on_progress=interrupt
        )
    with pytest.raises(sattl.SattlError, match="was a sampler"):
        sattl_agents.resume(tmp_path / "run", env=Corridor, labeller=labeller)
    agent = sattl_agents.resume(tmp_path / "run", **task)
    assert sattl_agents.evaluate(agent, episodes=5, **task | {"formula": "F true"})[0]["mean_length"] == 1


def test_the_commands_and_a_study(cli, workplace):
    flags = ["--formula", "F left & F right", "--ltlf", "spot", "--steps", 300, "--envs", 4, "--eval-episodes", 4]
    trained = cli("train", *NAMED, *flags, "--out", "run")
    assert ("random" in trained.stdout, "planner" in trained.stdout, " ".join(NAMED) in trained.stderr) == (
        True,
        False,
        True,
    )
    ours, walker = (
        json.loads(cli("eval", *player, *NAMED, "--episodes", 70, "--json").stdout)["results"][0]
        for player in (["run", "--deterministic"], ["random", *flags[:4]])
    )
    assert 0 < walker["success"] == ours["random_success"] < 1
    Path("study.toml").write_text(
        '[settings]\nenv = "my_world:Corridor"\nformula = ["F left", "F right"]\nsteps = 100\nenvs = 4\n'
        '[grid]\nalgorithm = ["a2c", "ppo"]\n[[evaluation]]\nepisodes = 4\n'
        '[[evaluation]]\nepisodes = 4\nformula = "F true"'
    )
    assert (
        cli("study", "study.toml", "--dry-run").exit_code == cli("study", "study.toml", "--out", "out").exit_code == 0
    )
    cli("report", "out")
    report = Path("out/report.md").read_text()
    assert "formula=F true: clean success" in report and "| mlp algorithm=ppo | 1 | 100.0 |" in report
    assert "planner" not in report and "nan" not in report


class Breaking(Corridor):
    def __init__(self, fault):
        super().__init__("vector")
        self.fault, self.total = fault, 0

    def step(self, action):
        observation, reward, *rest = super().step(action)
        self.total += 1
        if self.total > 40 and self.fault == "exception":
            raise RuntimeError("the simulator fell over")
        if self.total > 40 and self.fault == "crash":
            os._exit(1)
        observation[0] = np.nan if self.total > 40 and self.fault == "observation" else observation[0]
        return observation, np.nan if self.total > 40 and self.fault == "reward" else reward, *rest


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("observation", "'observation' has NaN"),
        ("reward", "a reward of nan"),
        ("exception", "the environment raised RuntimeError: the simulator fell over"),
        ("labeller", r"the labeller raised ZeroDivisionError: .*test_own_environment.py, line"),
    ],
)
def test_a_fault_in_the_users_code_is_named_and_keeps_the_checkpoint(
    tmp_path, monkeypatch, capfd, forking, threads, fault, cause
):
    def fragile(env, observation, info):
        return {"left": 1 / (fault != "labeller" or env.total < 40) < 0}

    monkeypatch.setattr("sattl_agents.training.loop.CHECKPOINT_SECONDS", 0)
    task = {"env": partial(Breaking, fault), "labeller": fragile, "formula": "F left"}
    with pytest.raises(sattl.SattlError, match=f"{cause}.*last good checkpoint"):
        sattl_agents.train(tmp_path / "run", **task, **QUICK | {"threads": threads}, steps=5000)
    assert RunFolder(tmp_path / "run").load_checkpoint()[1]["steps"] == 512
    assert "Traceback" not in capfd.readouterr().err


def test_so_is_a_process_that_dies(tmp_path, forking):
    with pytest.raises(sattl.SattlError, match=r"has died.*last good checkpoint"):
        sattl_agents.train(
            tmp_path / "run", env=partial(Breaking, "crash"), formula="F left", steps=5000, **QUICK | {"threads": 2}
        )


@pytest.mark.parametrize(
    ("attribute", "space", "cause"),
    [
        ("observation_space", spaces.Sequence(spaces.Discrete(2)), "is a Sequence"),
        ("observation_space", spaces.Text(5), "all text"),
        ("observation_space", spaces.Discrete(10**12), "too many values"),
    ],
)
def test_an_unsupported_space_is_refused_before_a_folder_is_made(tmp_path, attribute, space, cause):
    def make():
        setattr(env := Corridor(), attribute, space)
        return env

    with pytest.raises(sattl.SattlError, match=cause):
        sattl_agents.train(tmp_path / "run", env=make, formula="F left")
    assert not (tmp_path / "run").exists()


def test_an_environment_with_no_time_limit_gets_one():
    class Endless(Corridor):
        max_steps = property()  # as if it had none

        def step(self, action):
            return self.show(0), 0.0, False, False, {"propositions": ()}

    for limit, length in (({}, 1000), ({"time_limit": 7}, 7)):
        assert (
            sattl_agents.evaluate("random", env=Endless, formula="F a", episodes=1, **limit)[0]["mean_length"] == length
        )


def test_an_agent_refuses_other_observations_and_acts_in_a_batch(tmp_path):
    agent = sattl_agents.train(tmp_path / "run", **QUICK | THERE_AND_BACK | {"net": "mlp-lg", "steps": 1})
    envs = gym.vector.SyncVectorEnv([lambda: sattl.TaskWrapper(Corridor(), "F left ; F right")] * 3)
    observations, _ = envs.reset(seed=0)
    assert envs.action_space.contains(pickle.loads(pickle.dumps(agent)).act(observations))
    for wrong, cause in (
        (5, "keys"),
        (observations | {"task": np.zeros(3)}, "shape"),
        (observations | {"observation": np.zeros(3, int)}, "outside"),
    ):
        with pytest.raises(sattl.SattlError, match=cause):
            agent.act(wrong)
