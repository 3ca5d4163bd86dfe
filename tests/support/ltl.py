"""Random LTL and lassos over a, b and c, and a plain solver of MDPs whose steps have colours."""

import numpy as np
from scipy.optimize import linprog

from sattl.logic.generation import random_ltlf
from sattl.logic.ltl import Ltl
from tests.support.reference import letters

LABELS = letters("abc")


def random_ltl(rng, most=16):
    return Ltl.of(random_ltlf(rng, rng.randint(3, most), "abc"))


def random_lasso(rng):
    return rng.choices(LABELS, k=rng.randint(0, 3)), rng.choices(LABELS, k=rng.randint(1, 3))


def best_chance(start, choices):
    """The best chance that the greatest colour to recur is even.

    `choices(state)` lists each action's outcomes, as (chance, next state, colour).
    """
    actions = {}
    queue = [start]
    for state in queue:
        if state not in actions:
            actions[state] = choices(state)
            queue += [after for action in actions[state] for _, after, _ in action]
    colours = {colour for own in actions.values() for action in own for _, _, colour in action}
    won = set().union(*(_end_components(actions, colour) for colour in colours if colour % 2 == 0))
    numbers = {state: number for number, state in enumerate(actions)}
    rows = []
    for state, own in actions.items():
        for action in own:
            rows.append(-np.eye(len(numbers))[numbers[state]])
            for chance, after, _ in action:
                rows[-1][numbers[after]] += chance
    bounds = [(state in won, 1) for state in actions]
    return linprog(np.ones(len(numbers)), rows, np.zeros(len(rows)), bounds=bounds).x[0]


def _end_components(actions, top):
    """The states that an agent can keep to, and all visit again and again, with `top` as the greatest colour."""
    kept = {state: [one for one in own if max(colour for _, _, colour in one) <= top] for state, own in actions.items()}
    while True:
        reach = {state: _reach(kept, state) for state in kept}
        fewer = {s: [one for one in own if all(s in reach[after] for _, after, _ in one)] for s, own in kept.items()}
        if fewer == kept:
            tops = [state for state, own in kept.items() if any(colour == top for one in own for _, _, colour in one)]
            return {state for top_state in tops for state in reach[top_state]}
        kept = fewer


def _reach(actions, start):
    seen = {start}
    queue = [start]
    for state in queue:
        new = {after for action in actions[state] for _, after, _ in action} - seen
        seen |= new
        queue += new
    return seen
