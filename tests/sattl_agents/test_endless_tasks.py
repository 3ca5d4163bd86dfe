"""Tasks that never end, in every world: the Gymnasium forms, followers, evaluation, audits and training."""

import json
from functools import partial

import gymnasium as gym
import numpy as np
import pytest

import sattl
import sattl_agents
import sattl_envs
from sattl.routes.roles import Role
from sattl_envs.failures import load_failure
from sattl_envs.worlds import WORLDS
from tests.support.corridor import Corridor, labeller
from tests.support.learners import learner

PATROL = sattl.parse_ltl("GF a & GF b & G !c")


@pytest.mark.parametrize("name", WORLDS)
def test_each_world_adds_guesses_to_its_actions(name):
    world = WORLDS[name]
    plain, staying = (sattl.parse_ltl(f"{kind} !{world.atoms[0]}") for kind in ("G", "FG"))
    assert gym.make(world.env_id, formula=plain).action_space == world.action_space()
    envs = gym.make_vec(world.env_id, 16, formula=staying, stop_chance=0.5)
    assert envs.single_action_space != world.action_space()
    envs.reset(seed=0)
    envs.action_space.seed(0)
    stopped = 0
    for _ in range(20):
        _, rewards, terminated, _, info = envs.step(envs.action_space.sample())
        assert rewards.tolist() == np.where(info["finished"], 2, info["accepting"]).tolist()
        stopped += (terminated & info["accepting"]).sum()
    assert stopped > 10


def test_a_plan_takes_its_guesses():
    env = gym.make("sattl/LetterWorld-v0", formula=sattl.parse_ltl("FG !c & GF a"), stop_chance=0)
    env.reset(seed=0)
    plan = env.unwrapped.plan()
    assert sum(env.step(action)[1] for action in plan.actions) == plan.accepting > 20


def test_the_shipped_agent_patrols_nearly_as_well_as_can_be():
    for formula in (PATROL, sattl.parse_ltl("FG !c & GF(a & F b)")):
        (result,) = sattl_agents.evaluate("letters", formula=formula, episodes=8)
        assert (result["violation_rate"], result["clean_success"], result["mean_length"]) == (0, 1, 75)
        assert result["optimal_accepting"] >= result["mean_accepting"] > 0.9 * result["optimal_accepting"]
        assert result["random_violation_rate"] > 0.5


def test_a_follower_takes_its_own_guesses():
    env = gym.make("sattl/LetterWorld-v0")
    follower = sattl_agents.load_agent("letters").follow(sattl.parse_ltl("FG !c & GF a & GF b"))
    observation, _ = env.reset(seed=0)
    action = follower.act(observation, None)
    for _ in range(75):
        observation, _, _, truncated, info = env.step(action)
        action = follower.act(observation, info["propositions"], truncated=truncated)
    assert truncated and follower.accepting > 10 and not follower.failed and not follower.finished


def test_an_audit_finds_violations_that_run_replays(cli, tmp_path):
    assert sattl_agents.audit("planner", PATROL, world="letters", episodes=4).failures == 0
    found = sattl_agents.audit("random", PATROL, world="letters", episodes=2)
    found.smallest[0].level.save(tmp_path / "failure.level")
    assert sattl_envs.load_level(tmp_path / "failure.level").formula is PATROL
    replayed = json.loads(cli("run", "random", "--level", tmp_path / "failure.level", "--json").stdout)
    assert (replayed["violations"], replayed["satisfied"]) == (1, False)


def test_the_commands_report_accepting_steps(cli):
    told = cli("run", "planner", "FG !lava & GF axe & GF sword", "--ltl", "--size", 7).stdout
    assert "accepting steps and 0 violations" in told and "leaves the formula open" in told
    assert (
        "accepting" in cli("eval", "planner", "--world", "letters", "--generated", 3, "--ltl", "--episodes", 3).stdout
    )


@pytest.mark.parametrize(("progress", "cost_of_failing"), [(0, 0), (0.25, 1), (1, 2)])
def test_arriving_never_leads_to_the_cost_of_failing(progress, cost_of_failing):
    settings = {"failure_cost": 2.0, "staying_reward": 0.1, "envs": 256, "rollout": 30}
    rollout = learner(world="letters", window=2, **settings).collect(0, progress=progress)
    failed = rollout.transitions.failed
    task = rollout.observations["tasks"][:, :, 0]
    has_goal = (task == Role.GOAL).any(2)
    keeps_to_a_letter = ~has_goal & ((task == Role.FORBIDDEN).sum(2) > 9)
    assert set(rollout.rewards[failed & keeps_to_a_letter].tolist()) == {0}
    assert set(rollout.rewards[failed & has_goal].tolist()) == {-cost_of_failing}


def test_an_agent_learns_to_stay_on_a_users_environment(tmp_path):
    own = {"env": Corridor, "labeller": labeller}
    agent = sattl_agents.train(
        tmp_path, **own, formula=sattl.parse_ltl("FG left"), steps=8000, eval_episodes=0, threads=1
    )
    (result,) = sattl_agents.evaluate(tmp_path, **own, episodes=30)
    assert agent.network.spaces.action.n == 4
    assert result["mean_accepting"] > max(5, 3 * result["random_accepting"])


@pytest.mark.filterwarnings("ignore:.*cannot draw itself")
@pytest.mark.parametrize("continuous", [False, True])
def test_a_failure_on_a_users_environment_replays_with_its_guesses(tmp_path, continuous):
    make = partial(Corridor, continuous=continuous)
    formulas = [sattl.parse_ltl("FG left"), sattl.parse_ltl("GF left -> GF right")]
    found = sattl_agents.audit("random", formulas, env=make, labeller=labeller, episodes=40, out=tmp_path)
    failures = [failure for failure in map(load_failure, found.files) if failure.kind == "violation"]
    assert failures
    for failure in failures:
        recorder = failure.replay(failure.world_of("corridor", make, labeller), film=False)
        assert any(failure.guesses) and recorder.moments[-1].violations == 1
