"""The grid worlds' fused engine, held equal to the runner that defines how an episode is scored."""

import numpy as np
import pytest

import sattl
from sattl.episodes.runner import Runner, WorldStep
from sattl.episodes.scores import Scores
from sattl.episodes.tasks import compiled_tasks
from sattl.machines.rules import Rules
from sattl_envs import Composite, Generated
from sattl_envs.players import ActionRng, Planner, RandomWalker, play_out
from tests.support.maps import GRIDS

COUNT = 24
HORIZON = 30
SATTL = ["-{a} U {b} ; ({c} U {a} || F {b})", "F {a} ; G -{b}", "-{a} U ({b} | end)"]
LTLF = ["F {a} & F {b} & G !{c}", "G({a} -> F {b})", "F G {a}", "F({a} & X {b})", "F {a} & G({b} -> F[0:3] {c})"]
LTL = ["GF {a} & GF {b} & G !{c}", "FG {a}", "FG !{c} & GF({a} & F {b})", "G({a} -> F {b})", "!{a} U {b}"]
ODD_REWARDS = sattl.Rewards(goal=5, step=-0.25, violation=-2, failure=-7)


@pytest.mark.parametrize("name", GRIDS)
@pytest.mark.parametrize("player", [RandomWalker, Planner])
@pytest.mark.parametrize("rewards", [sattl.Rewards(), ODD_REWARDS], ids=["paper", "odd"])
def test_every_field_of_every_step_is_the_runners(name, player, rewards):
    world = type(GRIDS[name])()
    world.horizon = lambda size: HORIZON
    objects = dict(zip("abc", world.objects, strict=False))
    written = [text.format(**objects) for text in SATTL] + [sattl.parse_ltlf(text.format(**objects)) for text in LTLF]
    written += [sattl.parse_ltl(text.format(**objects)) for text in LTL]
    seen = set()
    for formula in (None, Composite(depth=2), Generated(count=4), Generated(count=4, infinite=True), written):
        batch = world.open(COUNT, formula, Rules(rewards=rewards), size=7)
        batch.reset(0)
        formulas = [batch.snapshot(env).formula for env in range(COUNT)]
        tasks = compiled_tasks(formulas, Rules(rewards=rewards), alphabet=world.alphabet)
        runner = Runner(tasks, COUNT)
        runner.stops_by_chance = False
        runner.begin(np.ones(COUNT, bool), chosen=dict(enumerate(tasks.listed)))
        for time, (actions, step, _) in enumerate(play_out(player(), batch, ActionRng(range(COUNT))), 1):
            endings = np.zeros(COUNT, bool), np.full(COUNT, time == HORIZON)
            expected = runner.step(
                batch.labels, WorldStep(step.labels, *endings), None, batch.actions.split_rows(actions)[1]
            )
            for field in Scores.__match_args__:
                assert getattr(step, field).tolist() == getattr(expected, field).tolist(), (field, time)
            assert batch.ended.tolist() == runner.ended.tolist()
            going_on = np.flatnonzero(step.progressed)
            for env, routes in zip(going_on, batch.routes(going_on, 1), strict=True):
                assert sorted(routes.tasks.tolist()) == sorted(runner.routes(env, 1).tasks.tolist())
            seen |= set(zip(step.truncated.tolist(), step.finished.tolist(), step.failed.tolist(), strict=True))
    assert {(False, True, False), (True, True, False)} <= seen
    assert player is Planner or {(False, False, True), (True, False, True), (True, False, False)} <= seen
