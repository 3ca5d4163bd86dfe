"""Routes through tasks that never end."""

from random import Random

import numpy as np
import pytest

import sattl
from sattl.machines.monitor import monitor_of
from sattl.routes.alphabet import Alphabet, Unsatisfiable
from sattl.routes.generation import Generated
from sattl.routes.roles import Role, to_task
from tests.support.ltl import LABELS, random_ltl
from tests.support.machines import reward_machine

ONE_AT_A_TIME = Alphabet.one_at_a_time("the world", "abcd")


def routes_after(text, trace):
    """Each route's guess and text."""
    guide = ONE_AT_A_TIME.guide(sattl.parse_ltl(text))
    run = monitor_of(guide.machine)
    for atom in trace:
        run.step({atom})
    routes = guide.routes(run.state, 3)
    texts = [" ; ".join(str(to_task(task, guide.labels)) for task in tasks if task.any()) for tasks in routes.tasks]
    return list(zip([0] * len(texts) if routes.guesses is None else routes.guesses.tolist(), texts, strict=True))


def test_a_patrol_is_unrolled_in_every_order():
    assert sorted(routes_after("GF a & GF b & G !c", "a")) == [
        (0, "-c U +b ; -c U +a ; -c U +b"),
        (0, "-c U +b ; -c U +b ; -c U +a"),
    ]


def test_staying_is_a_task_with_no_goal_that_a_jump_begins():
    assert routes_after("FG a", "") == [(0, "true U +a ; +a U +end")]
    assert routes_after("FG a", "a") == [(1, "+a U +end")]
    assert routes_after("G(a -> F b)", "a") == [(0, "true U +b ; -a U +end")]
    assert {guess for guess, _ in routes_after("GF a -> GF b", "c")} == {1, 2}


def test_what_the_labels_cannot_keep_up_is_refused():
    with pytest.raises(Unsatisfiable):
        ONE_AT_A_TIME.guide(sattl.parse_ltl("FG a & GF b"))


def test_following_the_first_route_accepts_again_and_again_with_no_violation():
    rng = Random(0)
    alphabet = Alphabet("the world", tuple(LABELS))
    formulas = [one for one in (random_ltl(rng) for _ in range(120)) if sattl.compile_ldba(one).accepted_lasso()]
    guides = [alphabet.guide(one) for one in formulas if one.atoms]
    guides += map(ONE_AT_A_TIME.guide, Generated(count=40, infinite=True).over(ONE_AT_A_TIME))
    for guide in guides:
        run = monitor_of(guide.machine)
        accepting = []
        while len(accepting) < 40 and not run.finished:
            routes = guide.routes(run.state, 2)
            roles = routes.tasks[0, 0]
            options = np.flatnonzero(roles == (Role.GOAL if Role.GOAL in roles else Role.HARMLESS))
            guess = 0 if routes.guesses is None else routes.guesses[0]
            accepting.append(run.step(guide.labels[rng.choice(options)], guess=guess).accepting)
        assert not run.failed and (run.finished or any(accepting[-15:])), guide.machine.source
    assert sum(guide.machine.guesses > 0 for guide in guides) > 15


def test_a_reward_machine_whose_cycle_pays_is_followed_round_it():
    edges = [(0, 0, "!a", 0), (0, 1, "a", 0), (1, 1, "!b", 0), (1, 0, "b", 1)]
    lines = [f"({source},{target},'{guard}',ConstantRewardFunction({paid}))" for source, target, guard, paid in edges]
    guide = ONE_AT_A_TIME.guide(reward_machine("\n".join(["0", "[]", *lines])))
    (tasks,) = guide.routes(guide.machine.start, 3).tasks
    assert [str(to_task(task, guide.labels)) for task in tasks] == ["true U +a", "true U +b", "true U +a"]
    assert guide.machine.stop_chance == 0
