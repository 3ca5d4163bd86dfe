"""LTLf, and SATTL with wide conditions, in the grid worlds."""

import gymnasium as gym
import numpy as np
import pytest

import sattl
from sattl_envs import Composite, Generated
from sattl_envs.planning.planner import best_plan, shortest_plan
from sattl_envs.worlds import WORLDS
from sattl_envs.worlds.grid.tasks.instruction import read_roles
from tests.support.maps import GRIDS, Map, open_grid

worlds = pytest.mark.parametrize("world", GRIDS)
LTLF = [
    "F {a} & F {b} & G !({c} | {d} | {e})",
    "F {a} & G({b} -> F {c})",
    "G({a} -> F {b})",
    "F({a} & X[!] {b})",
    "({a} | {b} | {c}) U ({d} & X[!](!{d} U {e}))",
]
WIDE = ["!({a} | {b} | {c}) U ({d} | {e})", "F ({a} | {b} | {c}) ; ({a} | {b} | !{c} & !{d}) U {e}"]


def formula_of(world, template):
    if not isinstance(template, str):
        return template
    text = template.format(**dict(zip("abcde", WORLDS[world].objects, strict=False)))
    return sattl.parse(text) if template in WIDE else sattl.parse_ltlf(text)


@worlds
@pytest.mark.parametrize("template", [*LTLF, *WIDE, Generated(count=20)], ids=str)
@pytest.mark.parametrize("shortest", [False, True])
def test_every_map_is_solved_and_pays_as_a_monitor_does(world, template, shortest):
    env = gym.make(WORLDS[world].env_id, formula=formula_of(world, template), size=7, render_mode="ansi").unwrapped
    for seed in range(3 if template == LTLF[2] else 10):
        env.reset(seed=seed)
        plan, monitor, trace = env.plan(shortest=shortest), sattl.Monitor(env.formula, rewards=sattl.Rewards()), []
        for time, action in enumerate(plan.actions, 1):
            _, reward, terminated, _, info = env.step(action)
            trace.append({env.objects[info["object"]]} if info["object"] >= 0 else set())
            assert reward == monitor.step(trace[-1], truncated=time == WORLDS[world].horizon(7)).reward
        assert terminated and info["finished"] and plan.finished and sattl.satisfies(env.formula, trace)
        assert f"return {plan.total_reward:+.2f}" in env.render() and not (shortest and plan.violations)


@worlds
@pytest.mark.parametrize("template", ["F G {a}", "F {a} & G F {b}", "{a} U G {b}", "F({a} & X G !{b})"])
def test_what_is_judged_at_the_end_is_placed_and_lasts_until_then(world, template):
    env = gym.make(WORLDS[world].env_id, formula=formula_of(world, template), size=7).unwrapped
    env.reset(seed=0)
    *_, (_, _, terminated, truncated, info) = map(env.step, env.plan(shortest=True).actions)
    assert terminated and truncated and info["finished"]


@worlds
def test_a_violation_of_ltlf_ends_the_episode(world):
    rewards = sattl.Rewards(failure=-3)
    batch = open_grid(world, 40, size=7, formula=formula_of(world, LTLF[0]), rewards=rewards)
    batch.reset(0)
    monitors = [sattl.Monitor(batch.snapshot(0).formula, rewards=rewards) for _ in range(40)]
    for actions in np.random.default_rng(0).integers(3, size=(40, 40)):
        playing, step = (
            np.flatnonzero(~batch.ended),
            batch.step(actions),
        )
        for env in playing:
            paid = monitors[env].step(batch.labels[step.labels[env]])
            assert (paid.reward, paid.finished, paid.finished or paid.failed, paid.violation) == tuple(
                column[env] for column in (step.rewards, step.finished, step.terminated, step.violation)
            )
    assert sum(monitor.failed for monitor in monitors) > 10


@worlds
def test_the_shortest_plan_takes_the_short_branch_where_the_best_one_is_paid_for_the_long(world):
    a, b, c = WORLDS[world].objects[:3]
    batch = open_grid(world, 12, size=7, formula=f"F {a} || (F {b} ; F {c})")
    batch.reset(0)
    saved = 0
    for snapshot in map(batch.snapshot, range(12)):
        found, plan = Map(snapshot), shortest_plan(snapshot.product())
        layer = [(found.start, sattl.Monitor(found.formula))]
        for _ in plan.actions[1:]:
            layer = {(p, m.state): (p, m) for node in layer for p, m, _ in found.successors(*node)}.values()
            assert not any(monitor.finished for _, monitor in layer)
        saved += len(best_plan(snapshot.product()).actions) - len(plan.actions)
    assert saved > 0


@pytest.mark.parametrize("rewards", [sattl.Rewards(step=0.1), sattl.Rewards(step=-0.9, failure=0)], ids=str)
def test_the_planner_survives_cycles_that_pay_and_never_fails_on_purpose(rewards):
    formula = sattl.parse_ltlf("F axe & G(key -> F door) & G !lava")
    env = gym.make("sattl/Minecraft-v0", formula=formula, size=7, rewards=rewards).unwrapped
    env.reset(seed=0)
    plan = env.plan()
    assert plan.finished and (len(plan.actions) == 300) == (rewards.step > 0)
    assert sum(env.step(action)[1] for action in plan.actions) == pytest.approx(plan.total_reward)


def test_a_task_too_wide_for_the_instruction_leaves_it_blank():
    with pytest.warns(sattl.SattlWarning, match="too wide"):
        env = gym.make("sattl/MiniGrid-v0", formula="F (red_ball | red_key | red_box) ; F red_star").unwrapped
    observation, info = env.reset(seed=0)
    assert not observation["instruction"].any()
    assert info["instruction"] == "true U (+red_ball | +red_key | +red_box)"
    for action in env.plan().actions[:-1]:
        observation, *_, info = env.step(action)
    assert observation["instruction"].any() and info["instruction"] == "true U +red_star"


@pytest.mark.parametrize("formula", ["F axe || F key || F door", Composite(depth=1, branching=3)], ids=str)
def test_no_option_is_left_out_of_an_instruction_silently(formula):
    with pytest.warns(sattl.SattlWarning, match="every option"):
        gym.make_vec("sattl/Minecraft-v0", 2, formula=formula)


@worlds
@pytest.mark.parametrize("formula", [None, Composite(depth=2)], ids=str)
def test_an_instruction_read_back_has_the_roles_of_the_first_route(world, formula):
    batch = open_grid(world, 200, formula=formula)
    batch.reset(0)
    roles = read_roles(batch.world, batch.observe()[:, :15])
    assert np.array_equal(roles, [routes.tasks[0, 0] for routes in batch.routes(np.arange(200), 1)])


def test_generated_formulas_keep_minigrids_test_objects_out_of_training():
    world, batch = WORLDS["minigrid"], open_grid("minigrid", 300, formula=Generated(count=20))
    batch.reset(0)
    named = {atom for env in range(300) for atom in batch.snapshot(env).formula.atoms}
    assert len(named) == 20 and named.isdisjoint(name for family in (0, 3) for name in world.pool("test", family))


def test_ten_goals_in_any_order_are_placed_and_twelve_refused():
    def goals(count):
        return sattl.parse_ltlf(" & ".join(f"F {name}" for name in WORLDS["minecraft"].objects[:count]))

    env = gym.make("sattl/Minecraft-v0", formula=goals(10), size=7).unwrapped
    env.reset(seed=0)
    assert env.plan(shortest=True).finished
    with pytest.raises(sattl.SattlError, match="more than 2,048 states"):
        gym.make("sattl/Minecraft-v0", formula=goals(12))
