from random import Random

import numpy as np

import sattl
from sattl.machines.monitor import monitor_of
from sattl.machines.steps import Step
from sattl.routes.alphabet import Alphabet
from sattl.routes.machine import RouteMachine
from sattl.routes.roles import Role
from tests.support import reference

ALPHABET = Alphabet("sets", tuple(reference.letters("ab")))
WINDOW = 3
STEPS = {
    "step": Step(-0.5),
    "subgoal": Step(-0.5, completed=True),
    "finish": Step(4, finished=True, completed=True),
    "stay": Step(0),
    "held out": Step(0, finished=True, completed=True),
    "violation": Step(-2, violation=True, failed=True),
    "death": Step(-2, failed=True),
}


def random_route(rng):
    """Up to a window of tasks that each have a goal, or one that has none."""
    if rng.random() < 0.2:
        return [(set(), {rng.choice(ALPHABET.labels)})]
    shuffles = [rng.sample(ALPHABET.labels, 4) for _ in range(rng.randint(1, WINDOW))]
    return [(set(labels[: rng.randint(1, 2)]), set(labels[rng.randint(3, 4) :])) for labels in shuffles]


def roles_of(route):
    roles = np.zeros((WINDOW, len(ALPHABET.labels)), np.uint8)
    for task, (goals, forbidden) in zip(roles, route, strict=False):
        task[list(map(ALPHABET.number, goals))] = Role.GOAL
        task[list(map(ALPHABET.number, forbidden))] = Role.FORBIDDEN
    return roles


def test_it_equals_its_reference():
    rng = Random(0)
    routes = [random_route(rng) for _ in range(300)]
    machine = RouteMachine(
        np.stack(list(map(roles_of, routes))), ALPHABET, sattl.Rewards(goal=4, step=-0.5, violation=-2)
    )
    monitor = monitor_of(machine)
    seen = set()
    for number, route in enumerate(routes):
        trace = rng.choices(ALPHABET.labels, k=rng.randint(1, 6))
        terminated = rng.random() < 0.5
        monitor.reset(machine.states_at(number, 0))
        done = 0
        for time, event in enumerate(reference.route_run(route, trace, terminated), 1):
            assert machine.distance(monitor.state) == len(route[done:])
            assert (machine.windows_at(np.array([number]), np.array([done]))[0] == roles_of(route[done:])).all()
            is_last = time == len(trace)
            event = "stay" if event == "step" and not route[done][0] else event
            assert monitor.step(trace[time - 1], is_last and terminated, is_last) == STEPS[event]
            done += event == "subgoal"
            seen.add(event)
        if monitor.finished or monitor.failed:
            assert monitor.step({"a"}) == Step(0, finished=STEPS[event].finished, failed=STEPS[event].failed)
    assert seen == set(STEPS)


def test_a_route_that_ends_in_staying_pays_for_each_step_of_it_and_charges_nothing_for_leaving():
    home = ALPHABET.labels[1]
    route = [({home}, set()), (set(), set(ALPHABET.labels) - {home})]
    machine = RouteMachine(roles_of(route)[None], ALPHABET, sattl.Rewards(step=-0.5, violation=-2), staying_reward=0.25)
    monitor = monitor_of(machine)
    for last, terminated, ending in [
        (home, False, Step(0.25, finished=True, completed=True)),
        (set(), False, Step(0, violation=True, failed=True)),
        (home, True, Step(0, failed=True)),
    ]:
        monitor.reset(machine.states_at(0, 0))
        assert [monitor.step(home), monitor.step(home)] == [STEPS["subgoal"], Step(0.25)]
        assert monitor.step(last, terminated, truncated=True) == ending
