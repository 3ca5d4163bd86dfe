"""Agents that follow any formula."""

import json
import pickle
from contextlib import closing
from itertools import permutations

import gymnasium as gym
import numpy as np
import pytest
import torch

import sattl
import sattl_agents
from sattl.routes.roles import Routes
from sattl_agents.agent import AgentPlayer
from sattl_agents.route_choice import Offers, best_routes
from sattl_agents.runs.folder import RunFolder
from sattl_agents.sources.catalogue import build_source
from sattl_agents.sources.source import Request
from sattl_envs import Generated
from sattl_envs.players import ActionRng, play_out
from sattl_envs.worlds import WORLDS
from tests.support.corridor import THERE_AND_BACK, Corridor
from tests.support.learners import GRIDS, SMALL, same_weights

FORMULAS = {
    "letters": "F a & F(b & F c) & G !(d | e)",
    "flatworld": "F yellow & F(red & magenta) & G !orange",
    "zones": "F red & F green & G !yellow",
    "minecraft": "F axe & F sword & G !(lava | ice | key)",
    "minigrid": "F red_ball & F blue_box & G !(orange_lava | grey_key | red_box)",
}
worlds = pytest.mark.parametrize("world", FORMULAS)


def play(follower, env, seed):
    """The trace, until the follower or the world says that it is over."""
    (observation, _), trace, over = env.reset(seed=seed), [], False
    action = follower.act(observation, None)
    while not (over or follower.finished or follower.failed):
        observation, _, terminated, truncated, info = env.step(action)
        held = info["propositions"]
        trace.append({atom for atom in held if held[atom]} if isinstance(held, dict) else held)
        action, over = follower.act(observation, held), terminated or truncated
    return trace


@worlds
def test_a_follower_runs_in_any_copy_of_its_world(world):
    formula = sattl.parse_ltlf(FORMULAS[world])
    env = gym.make(WORLDS[world].env_id, **{"formula": formula, "size": 8} if world in GRIDS else {})
    follower, finished = sattl_agents.load_agent(world).follow(formula), 0
    for seed in range(6):
        assert sattl.satisfies(formula, play(follower, env, seed)) == follower.finished
        finished += follower.finished
        assert (follower.task == "") == (follower.finished or follower.failed)
    assert finished >= 5


@worlds
def test_every_success_that_is_counted_satisfies_its_formula(world):
    agent, generated = sattl_agents.load_agent(world), Generated(count=12)
    (trial,) = build_source(agent.recipe.world).trials(Request(None, [7] if world in GRIDS else None, generated))
    player, count = AgentPlayer(agent), 40
    with closing(trial.open(count)) as batch:
        batch.reset(np.arange(count, dtype=np.uint64))
        formulas = [batch.snapshot(env).formula for env in range(count)]
        traces, successes = [[] for _ in formulas], 0
        for _, step, playing in play_out(player, batch, ActionRng(range(count))):
            for env in playing:
                traces[env].append(batch.labels[step.labels[env]])
                if step.ended[env]:
                    assert step.clean[env] == sattl.satisfies(formulas[env], traces[env])
                    successes += step.clean[env]
    assert successes >= 0.8 * count


def test_followers_of_one_agent_keep_apart_and_repeat_with_their_seed():
    agent, env = sattl_agents.load_agent("letters"), gym.make("sattl/LetterWorld-v0")
    one, other, again = (agent.follow(text, seed=1) for text in ("F a ; F b", "F c", "F a ; F b"))
    first = play(one, env, 0)
    assert play(other, env, 0)[-1] == {"c"} and first[-1] == {"b"}
    assert play(pickle.loads(pickle.dumps(again)), env, 0) == first


def test_the_critic_picks_the_near_order_and_the_near_branch():
    for text in ("F a & F b & F c", "F(a & F b) | F(c & F(d & F e))"):
        (result,) = sattl_agents.evaluate("letters", formula=sattl.parse_ltlf(text), episodes=150)
        assert result["shortest_steps"] <= result["mean_steps"] < 1.1 * result["shortest_steps"]


def test_routes_are_compared_by_value_less_what_lies_past_the_window():
    spaces, goal = sattl_agents.load_agent("letters").network.spaces, np.ones((2, 1, 13), np.uint8)

    def best(values, rest, followed=-1):
        offers = Offers.of([Routes(goal, np.array(rest), None), Routes(goal[:1], np.zeros(1), None)])
        values = offers.padded(torch.tensor([*values, -1]))
        chosen, only = best_routes(values, offers, torch.tensor([followed, -1]), spaces.rewards, 0.9).tolist()
        assert only == 0
        return chosen

    assert best([0.8, 0.800001], [0, 0]) == 0
    assert (best([0.7, 0.8], [0, 0]), best([0.7, 0.8], [0, 1]), best([0.3, 0.9], [0, 1])) == (1, 0, 1)
    assert (best([0.78, 0.8], [0, 0], followed=0), best([0.6, 0.8], [0, 0], followed=0)) == (0, 1)


def test_the_choice_among_equal_routes_does_not_depend_on_their_order():
    def chosen(goals, rest, guesses):
        """Among routes of equal value, each of which has one label as its goal."""
        taken = set()
        for order in map(list, permutations(range(3))):
            tasks = np.eye(4, dtype=np.uint8)[goals, None]
            offers = Offers.of([Routes(tasks[order], np.array(rest)[order], None, np.array(guesses)[order])])
            (route,) = best_routes(torch.ones(1, 3), offers, torch.tensor([-1]), sattl.Rewards.sparse(), 0.9)
            taken.add(order[route])
        return taken

    assert len(chosen([0, 1, 2], [0, 0, 0], [0, 0, 0])) == 1
    assert chosen([0, 1, 2], [0, 0, 0], [0, 1, 0]) == {1}
    assert chosen([0, 1, 2], [1, 1, 0], [0, 1, 0]) == {2}


@pytest.mark.parametrize(
    ("world", "formula", "cause"),
    [
        ("letters", "F(a & b)", "at most one atom holds"),
        ("flatworld", "F(red & blue)", "the labels are"),
        ("zones", "F blue", "unknown zones atom 'blue'"),
        ("minecraft", "F sord", "Did you mean 'sword'"),
    ],
)
def test_a_formula_that_cannot_be_followed_is_refused(cli, world, formula, cause):
    with pytest.raises(sattl.SattlError, match=cause):
        sattl_agents.load_agent(world).follow(sattl.parse_ltlf(formula))
    for command in (["run", world, formula], ["eval", world, "--formula", formula]):
        result = cli(*command, "--ltlf", "spot")
        assert result.exit_code == 2 and cause in result.stderr


def test_misuse_is_named():
    agent, observation = sattl_agents.load_agent("letters"), gym.make("sattl/LetterWorld-v0").reset(seed=0)[0]
    for call, cause in [
        (lambda: agent.act(observation), r"agent.follow\(formula\)"),
        (lambda: agent.follow("F a").act(observation, set()), "Pass None"),
        (lambda: agent.follow("F a").act({"image": observation}, None), "no observation of letters"),
    ]:
        with pytest.raises(sattl.SattlError, match=cause):
            call()


def test_an_agent_that_reads_instructions_follows_what_fits_and_says_what_does_not(tmp_path):
    agent = sattl_agents.train(tmp_path / "a", steps=50, **SMALL)
    env = gym.make("sattl/Minecraft-v0", formula="F axe", size=5)
    assert play(agent.follow("F axe"), env, 0)[-1] == {"axe"}
    with pytest.raises(sattl.SattlError, match="cannot show"):
        agent.follow("F (axe | key | door)")
    with pytest.warns(sattl.SattlWarning, match="no room for every option"):
        sattl_agents.evaluate(agent, formula="F axe || F key || F door", sizes=[5], episodes=2)
    with pytest.raises(sattl.SattlError, match="only the formulas that it was trained on"):
        sattl_agents.train(tmp_path / "b", steps=50, **THERE_AND_BACK, **SMALL).follow("F left")


@pytest.mark.parametrize("world", GRIDS)
def test_a_shipped_follower_teaches_and_lends_its_encoder(tmp_path, world):
    for setting in ("teacher", "encoder"):
        assert sattl_agents.train(tmp_path / setting, world=world, steps=50, **{setting: world}, **SMALL).world == world


def test_on_ones_own_environment_it_follows_formulas_that_it_never_saw(tmp_path):
    quick = {"algorithm": "ppo", "steps": 10_000, "envs": 16, "threads": 1, "eval_episodes": 0}
    sattl_agents.train(tmp_path, env=Corridor, atoms=["left", "right"], **quick)
    agent = sattl_agents.load_agent(tmp_path)
    for formula in (sattl.parse("F right ; F left"), sattl.parse_ltlf("!left U right")):
        assert sattl.satisfies(formula, play(agent.follow(formula), Corridor(), 0))
        assert sattl_agents.evaluate(agent, env=Corridor, formula=formula, episodes=20)[0]["clean_success"] >= 0.9


def both(env, observation, info):
    return {"end": env.cell in (0, 6), "left": env.cell == 0}


def test_atoms_that_hold_together_must_be_listed(tmp_path):
    given = {"env": Corridor, "labeller": both, "steps": 600, **SMALL}
    with pytest.raises(sattl.SattlError, match=r"train with labels="):
        sattl_agents.train(tmp_path / "a", atoms=["end", "left"], **given)
    sattl_agents.train(tmp_path / "b", labels=[{"end"}, {"end", "left"}], **given)
    assert sattl_agents.load_agent(tmp_path / "b").follow(sattl.parse_ltlf('F("end" & !left)'))
    with pytest.raises(sattl.SattlError, match="no episode"):
        sattl_agents.load_agent(tmp_path / "b").follow(sattl.parse_ltlf('F(left & !"end")'))


@pytest.mark.parametrize("world", ["zones", "minigrid"])
@pytest.mark.usefixtures("few_routes")
def test_a_followers_run_resumes_exactly(tmp_path, monkeypatch, world):
    monkeypatch.setattr("sattl_agents.training.loop.CHECKPOINT_SECONDS", 0)
    settings = {"world": world, "window": 2, "steps": 640, "rollout": 4, **SMALL}

    def stop(row):
        if row["steps"] > 300:
            raise InterruptedError

    sattl_agents.train(tmp_path / "whole", **settings)
    with pytest.raises(InterruptedError):
        sattl_agents.train(tmp_path / "parts", on_progress=stop, **settings)
    assert RunFolder(tmp_path / "parts").checkpoint.exists()
    sattl_agents.resume(tmp_path / "parts")
    assert same_weights(*(sattl_agents.load_agent(tmp_path / name).network.state_dict() for name in ("whole", "parts")))


@pytest.mark.usefixtures("jobs_in_process", "few_routes")
def test_a_study_reports_each_formula(cli, tmp_path):
    (tmp_path / "study.toml").write_text(
        '[settings]\nworld = "letters"\nsteps = 64\nenvs = 8\n'
        '[evaluation]\nepisodes = 4\neach = true\nltlf = "spot"\nformula = ["F a & F b", "!c U d"]\n'
    )
    assert cli("study", tmp_path / "study.toml", "--out", tmp_path / "out").exit_code == 0
    assert cli("report", tmp_path / "out").exit_code == 0
    assert all(text in (tmp_path / "out/report.md").read_text() for text in (r"F a \& F b", "!c U d", "fewest steps"))
    scored = cli("eval", "letters", "--formula", "F a", "--formula", "F b", "--each", "--episodes", 2, "--json")
    assert [result["formula"] for result in json.loads(scored.stdout)["results"]] == ["true U +a", "true U +b"]
