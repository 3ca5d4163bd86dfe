from collections import Counter

import numpy as np
import pytest

import sattl
from sattl_envs import Composite, Control
from sattl_envs.planning.planner import best_plan
from sattl_envs.players import ActionRng, Planner, play_out
from sattl_envs.worlds import WORLDS
from sattl_envs.worlds.grid.engine.board import Family
from tests.support.maps import GRIDS, Map, open_grid

worlds = pytest.mark.parametrize("world", GRIDS)
COMPOSITES = [
    "-{a} U {b} ; ({c} U {d} || F {e})",
    "{a} U {b} ; {c} U {d} ; -{d} U {e}",
    "F {a} ; F {a} ; F -{a}",
    "(F {a} || F {b} || F {c}) ; !({a} | {d}) U {e}",
    "F {c} ; ({d} & {e}) U {a} ; F {b}",
]


def snapshots(world, count, **arguments):
    batch = open_grid(world, count, **arguments)
    batch.reset(0)
    return [batch.snapshot(env) for env in range(count)]


def family_shares(batch):
    return [np.mean(batch.families() == name) for name in ("reach", "escape", "follow", "avoid", "composite")]


def with_objects(world, template):
    return template.format(**dict(zip("abcde", WORLDS[world].objects, strict=False)))


@worlds
@pytest.mark.parametrize("size", [5, 7, 14, 22, 64])
def test_every_atomic_map_has_a_clean_route(world, size):
    maps = map(Map, snapshots(world, 6000 // size**2 + 20 * (size < 64), size=size))
    assert all(found.has_route(found.start, found.formula) for found in maps)


@worlds
@pytest.mark.parametrize("formula", [*COMPOSITES, Composite(depth=3), Composite(depth=2, branching=2)], ids=str)
def test_composite_maps_are_fair_from_every_entry(world, formula):
    formula = with_objects(world, formula) if isinstance(formula, str) else formula
    for found in map(Map, snapshots(world, 15, size={7: 1, 9: 1}, formula=formula, split="test")):
        assert all(found.has_route(pose, monitor.task) for pose, monitor in found.entries())


@worlds
@pytest.mark.parametrize("formula", [None, Composite(depth=3), "F {a} ; G -{b}", "G {a}"], ids=str)
def test_the_planners_route_earns_what_it_claims(world, formula):
    formula = with_objects(world, formula) if isinstance(formula, str) else formula
    batch = open_grid(world, 40, size=7, formula=formula)
    batch.reset(1)
    plans = [best_plan(batch.snapshot(env).product()) for env in range(40)]
    steps = [turn.step for turn in play_out(Planner(), batch, ActionRng(range(40)))]
    assert sum(step.rewards for step in steps) == pytest.approx([plan.total_reward for plan in plans])
    assert steps[-1].violations.tolist() == [plan.violations for plan in plans]
    assert all(plan.finished for plan in plans)


@worlds
@pytest.mark.parametrize(
    "rewards", [sattl.Rewards(), sattl.Rewards(step=0.1), sattl.Rewards(step=-0.6, violation=-0.7)]
)
@pytest.mark.parametrize("formula", [None, COMPOSITES[0], "F {a} ; G -{b}"])
def test_brute_force_finds_nothing_better(world, rewards, formula):
    formula = formula and with_objects(world, formula)
    for horizon, snapshot in enumerate(snapshots(world, 10, size=6, formula=formula, rewards=rewards), 1):
        snapshot.episode["horizon"] = horizon
        assert best_plan(snapshot.product()).total_reward == pytest.approx(Map(snapshot).best_return(horizon, rewards))


@worlds
@pytest.mark.parametrize("formula", [None, Composite(depth=2, branching=2)], ids=str)
def test_the_engine_moves_and_pays_as_the_model_and_the_monitor_do(world, formula):
    batch, rng = open_grid(world, 30, size=7, formula=formula), np.random.default_rng(0)
    batch.reset(2)
    maps = [Map(batch.snapshot(env)) for env in range(30)]
    poses, monitors = [found.start for found in maps], [sattl.Monitor(found.formula) for found in maps]
    for actions in rng.integers(len(batch.world.actions), size=(60, 30)):
        step = batch.step(actions)
        for env, (found, monitor) in enumerate(zip(maps, monitors, strict=True)):
            if not monitor.finished:
                poses[env] = found.move(poses[env], actions[env])
                assert monitor.step(found.label(poses[env]))[:2] == (step.rewards[env], step.finished[env])


@worlds
def test_families_and_sizes_have_their_shares(world):
    batch = open_grid(world, 20_000)
    batch.reset(0)
    assert family_shares(batch)[:4] == pytest.approx([0.2, 0.1, 0.35, 0.35], abs=0.012)
    assert np.bincount(batch.episodes["size"])[7:] / 20_000 == pytest.approx([0.5, 0.1, 0.1, 0.3], abs=0.012)
    batch.weigh_sizes({9: 1})
    batch.reset()
    assert set(batch.episodes["size"]) == {9}


def test_minigrid_maps_have_their_counts():
    for snapshot in snapshots("minigrid", 200, size=14):
        found, task, family = Map(snapshot), snapshot.formula, snapshot.shape.family
        goals = sattl.parse(f"F {str(task).partition(' U ')[2]}").atoms
        safety, others = set(task.atoms) - set(goals), set(snapshot.world.objects) - set(task.atoms)
        if family == Family.ESCAPE:
            assert found.count(goals) == 144 - 1
        else:
            assert found.count(goals) in (1, 2)
            assert found.count(others) == 24
            assert found.count(safety) == {Family.REACH: 0, Family.FOLLOW: 72, Family.AVOID: 48}[family]
            assert bool(found.label(found.start) & safety) == (family == Family.FOLLOW)


def test_goals_and_starts_reach_every_cell():
    maps = snapshots("minecraft", 600, size=7, formula="F axe")
    assert len({snapshot.position for snapshot in maps}) == 25
    assert np.sum([snapshot.grid == 3 for snapshot in maps], axis=0).astype(bool).sum() == 25


def objects_by_role(world, **arguments):
    """The objects on maps, and those named in reach tasks and in the other tasks."""
    roles = {"map": set(), "reach": set(), "other": set()}
    for snapshot in snapshots(world, 1500, **arguments):
        roles["map"] |= {snapshot.world.objects[tile - 3] for tile in np.unique(snapshot.grid) if tile >= 3}
        for task in next(sattl.sequences(snapshot.formula)):
            roles["reach" if str(task).startswith(("true U +", "true U (+")) else "other"] |= set(task.atoms)
    return roles


@pytest.mark.parametrize("arguments", [{}, {"split": "pretrain"}, {"formula": Composite(depth=3)}], ids=str)
def test_no_minecraft_test_object_is_trained(arguments):
    trained, tested = (set().union(*objects_by_role("minecraft", **a).values()) for a in (arguments, {"split": "test"}))
    assert (len(trained), len(tested), trained & tested) == (35 if "split" in arguments else 20, 20, set())


@pytest.mark.parametrize("arguments", [{}, {"formula": Composite(depth=3)}], ids=str)
def test_no_minigrid_object_is_trained_in_the_role_that_tests_it(arguments):
    trained, tested = (objects_by_role("minigrid", **arguments), objects_by_role("minigrid", split="test", **arguments))
    for role, other in (("reach", "other"), ("other", "reach")):
        assert (len(trained[role]), len(tested[role]), trained[role] & tested[role]) == (48, 6, set())
        assert tested[role] <= trained[other]
    unseen = [objects_by_role("minigrid", split=split)["map"] for split in ("validation", "novel")]
    assert set(WORLDS["minigrid"].objects) - trained["map"] == unseen[0] | unseen[1]
    assert Counter(map(len, unseen)) == {6: 2}


@worlds
def test_a_control_changes_only_what_is_shown(world):
    true, occluded, deceptive, swapped = (
        snapshots(world, 1, formula=Control(shown))[0] for shown in ("true", "occluded", "deceptive", "swapped")
    )
    hazard, goal = true.formula.atoms
    assert [str(s.moment().progress.task) for s in (true, occluded, deceptive)] == [
        f"{c} U +{goal}" for c in (f"-{hazard}", "true", f"+{hazard}")
    ]
    assert str(swapped.moment().progress.task) == f"-{goal} U +{hazard}"
    assert true.formula == occluded.formula == deceptive.formula == swapped.formula
    assert (true.grid == deceptive.grid).all() and (true.grid == swapped.grid).all()


def test_a_share_of_composite_episodes_can_be_atomic():
    batch = open_grid("minecraft", 4000, formula=Composite(depth=2, atomic=0.6))
    batch.reset(0)
    assert family_shares(batch) == pytest.approx([0.12, 0.06, 0.21, 0.21, 0.4], abs=0.025)
    for wrong in (1, -0.1, "half", float("nan")):
        with pytest.raises(sattl.SattlError, match="atomic must be"):
            Composite(atomic=wrong)
