"""What holds for every world, a user's environment among them, under every kind of task."""

import copy
from contextlib import closing
from dataclasses import asdict

import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode

import sattl
from sattl.episodes.scores import Scores
from sattl.machines.rules import Rules
from sattl.routes.alphabet import Alphabet
from sattl_envs import WorldEnv, WorldVectorEnv
from sattl_envs.batch import rows_of
from sattl_envs.players import ActionRng, RandomWalker, play_out
from sattl_envs.worlds import WORLDS
from tests.support.arenas import ring_world
from tests.support.machines import reward_machine
from tests.support.maps import GRIDS

EVERY_WORLD = WORLDS | {
    "own": ring_world(),
    "own, with an alphabet": ring_world(alphabet=Alphabet.one_at_a_time("ring", "ab")),
    "own, in workers": ring_world(processes=2),
}
KINDS = {
    "sattl": lambda a, b: f"-{b} U {a} ; F {b}",
    "ltlf": lambda a, b: sattl.parse_ltlf(f"F {a} & G !{b}"),
    "reward machine": lambda a, b: reward_machine(f"0\n[1]\n(0,1,'{a}',2)\n(0,0,'!{b}',0.5)"),
    "list": lambda a, b: [f"F {a}", sattl.parse_ltlf(f"!{a} U {b}")],
    "sampler": lambda a, b: lambda rng: "-{} U {}".format(*rng.permutation([a, b])),
}
KEYS = {
    "propositions": frozenset,
    "finished": bool,
    "failed": bool,
    "violations": int,
    "cost": float,
    "accepting": bool,
    "task": str,
}
COUNT = 6
CUT = 40
SEEDS = list(range(10, 10 + COUNT))


@pytest.fixture(
    params=[(name, kind) for name in EVERY_WORLD for kind in KINDS if name not in GRIDS or kind != "reward machine"],
    ids=", ".join,
)
def case(request):
    """A world, a task in it, and the task's two atoms."""
    name, kind = request.param
    world = EVERY_WORLD[name]
    atoms = ("blue", "green") if name == "flatworld" else world.atoms[:2] or ("a", "b")
    return world, KINDS[kind](*atoms), atoms


def same(one, other):
    return data_equivalence(one, other, exact=True)


def begun(world, task, seeds=SEEDS):
    batch = world.open(len(seeds), task)
    batch.cut = CUT
    batch.reset(seeds)
    return closing(batch)


def walk(batch, seeds=SEEDS):
    return [turn._replace(actions=turn.actions.copy()) for turn in play_out(RandomWalker(), batch, ActionRng(seeds))]


def scores_of(step, env):
    return {name: getattr(step, name)[env] for name in Scores.__match_args__}


def test_each_episode_is_scored_as_a_monitor_scores_its_labels_and_then_stands_still(case):
    world, task, _ = case
    rewards = None if isinstance(task, sattl.RewardMachine) else sattl.Rewards(goal=3, step=-0.25)
    with closing(world.open(COUNT, task, Rules(rewards=rewards))) as batch:
        batch.cut = CUT
        batch.reset(SEEDS)
        assert not batch.ended.any() and not batch.last_labels().any() and batch.labels[0] == frozenset()
        monitors = [sattl.Monitor(batch.snapshot(env).formula, rewards=rewards) for env in range(COUNT)]
        before = batch.start()
        for time, (_, step, playing) in enumerate(play_out(RandomWalker(), batch, ActionRng(SEEDS)), 1):
            assert same(step.observations, batch.observe())
            assert (batch.last_labels() == step.labels)[~batch.ended].all()
            for env, monitor in enumerate(monitors):
                assert batch.for_gymnasium(rows_of(step.observations, env)) in batch.observation_space
                if env in playing:
                    died = step.terminated[env] and step.failed[env] and not step.violation[env]
                    paid = monitor.step(batch.labels[step.labels[env]], end=died)
                    assert (step.rewards[env], step.violation[env]) == (paid.reward, paid.violation)
                    assert (step.terminated[env], step.truncated[env]) == (paid.finished or paid.failed, time == CUT)
                    assert batch.ended[env] == step.ended[env]
                else:
                    assert not any([step.rewards[env], step.ended[env], step.violation[env], step.progressed[env]])
                    assert same(rows_of(step.observations, env), rows_of(before.observations, env))
                counts = (step.finished[env], step.failed[env], step.violations[env], step.completed[env])
                assert counts == (monitor.finished, monitor.failed, monitor.violations, monitor.completed)
            before = step


def test_an_episode_depends_on_its_own_seed_alone(case):
    world, task, _ = case
    with begun(world, task) as batch, begun(world, task, SEEDS[4:5]) as alone:
        assert batch.texts()[4] == alone.texts()[0] != ""
        for ours, theirs in zip(walk(batch), walk(alone, SEEDS[4:5]), strict=False):
            assert scores_of(ours.step, 4) == scores_of(theirs.step, 0)
            assert same(rows_of(ours.step.observations, 4), rows_of(theirs.step.observations, 0))


def test_episodes_can_be_stopped_and_begun_again_one_by_one(case):
    world, task, _ = case
    first = np.arange(COUNT) == 0
    with begun(world, task) as batch:
        start = copy.deepcopy(batch.observe())
        actions = walk(batch)[0].actions
        batch.reset(SEEDS, first)
        assert batch.ended.tolist() == (~first).tolist()
        assert same(rows_of(batch.observe(), first), rows_of(start, first))
        batch.stop(first)
        step = batch.step(actions, restart=True)
        assert not batch.ended.any() and not step.labels.any()
        assert all(scores_of(step, env) == scores_of(Scores.blank(1), 0) for env in range(COUNT))
    with closing(world.open(COUNT, task)) as unbegun, pytest.raises(sattl.SattlError, match="reset"):
        unbegun.step(actions)


@pytest.mark.parametrize("name", GRIDS)
def test_what_is_saved_goes_on_alike(name):
    with begun(WORLDS[name], None) as batch, begun(WORLDS[name], None, list(range(COUNT))) as other:
        batch.step(np.full(COUNT, 2))
        other.restore(batch.save())
        assert same(*([asdict(turn.step) for turn in walk(one)] for one in (batch, other)))


def test_both_forms_and_both_wrappers_put_the_same_keys_in_info(case):
    world, task, atoms = case
    singles = [WorldEnv(world, formula=task), sattl.TaskWrapper(WorldEnv(world), task, atoms=atoms)]
    vectors = [
        WorldVectorEnv(world, 2, formula=task, autoreset_mode=AutoresetMode.SAME_STEP),
        sattl.VectorTaskWrapper(WorldVectorEnv(world, 2), task, atoms=atoms),
    ]
    for env in singles + vectors:
        env.action_space.seed(0)
        with closing(env):
            infos = [env.reset(seed=0)[1], env.step(env.action_space.sample())[4]]
        if env in vectors:
            assert all(info[f"_{key}"].tolist() == [True, True] for info in infos for key in KEYS)
            infos = [{key: info[key].tolist()[1] for key in KEYS} for info in infos]
        assert all({key: type(info[key]) for key in KEYS} == KEYS for info in infos)
        assert [infos[0][key] for key in KEYS if key != "task"] == [set(), False, False, 0, 0, False] and infos[0][
            "task"
        ]


def test_a_users_environment_gives_the_same_in_workers():
    task = KINDS["list"]("a", "b")
    with begun(ring_world(), task) as here, begun(ring_world(processes=3), task) as there:
        for _ in range(3):
            assert same(*([asdict(turn.step) for turn in walk(one)] for one in (here, there)))
            here.reset(), there.reset()


def test_a_users_environment_goes_on_with_its_own_randomness_where_it_is_given_no_seed():
    with begun(ring_world(), "F a") as batch:
        starts = set()
        for _ in range(12):
            batch.reset([0, *[None] * (COUNT - 1)])
            starts.add(tuple(batch.observe()["observation"][:2].tolist()))
    assert len({first for first, _ in starts}) == 1 < len(starts)
