"""The search of a product of poses and machine states, against every sequence of actions."""

from itertools import product
from random import Random

import numpy as np
import pytest

import sattl
from sattl.machines.monitor import monitor_of
from sattl.routes.guide import Guide
from sattl_envs.planning.planner import Plan, PoseGraph, Product, best_plan, is_solvable, shortest_plan
from tests.support.machines import KINDS
from tests.support.reference import letters

LABELS = letters("abc")
REWARDS = [None, sattl.Rewards(), sattl.Rewards(step=0.25), sattl.Rewards(step=-0.75, violation=-0.5)]


def played(machine, poses, actions):
    """The plan that some actions come to, cut where the run ends; and whether a violation ended it."""
    monitor = monitor_of(machine)
    pose = poses.start
    accepting = 0
    for time, action in enumerate(actions, 1):
        pose = poses.moves[pose, action % 2]
        step = monitor.step(LABELS[poses.labels[pose]], truncated=time == len(actions), guess=action // 2)
        accepting += step.accepting
        if step.finished or step.failed:
            break
    plan = Plan(monitor.total_reward, list(actions[:time]), monitor.finished, monitor.violations, accepting)
    return plan, step.failed and step.violation


@pytest.mark.parametrize("kind", KINDS)
def test_no_sequence_of_actions_beats_the_plans(kind):
    rng = Random(0)
    solved = []
    for _ in range(120):
        rewards = None if kind == "reward machine" else rng.choice(REWARDS)
        machine = sattl.Monitor(KINDS[kind](rng), rewards=rewards).machine
        moves = np.array([rng.choices(range(5), k=2) for _ in range(5)], np.intp)
        poses = PoseGraph(0, moves, np.array(rng.choices(range(len(LABELS)), k=5), np.uint8))
        steps = rng.randint(1, 4 if machine.guesses else 6)
        episode = Product(poses, Guide(machine, LABELS), 0, steps)
        every = [played(machine, poses, actions) for actions in product(range(2 + 2 * machine.guesses), repeat=steps)]

        best = best_plan(episode)
        preferred = [plan for plan, is_fatal in every if not is_fatal] or [plan for plan, _ in every]
        assert best in preferred
        assert best.total_reward == pytest.approx(max(plan.total_reward for plan in preferred))

        clean = [plan for plan, _ in every if (plan.finished or plan.accepting) and not plan.violations]
        shortest = shortest_plan(episode)
        assert is_solvable(episode) == bool(clean)
        if machine.is_infinite:
            assert not clean or (shortest in clean and shortest.accepting == max(plan.accepting for plan in clean))
        else:
            assert shortest in (clean or [best])
            assert all(len(shortest.actions) <= len(plan.actions) for plan in clean)
        solved.append(bool(clean))
    assert 10 < sum(solved) < 110
