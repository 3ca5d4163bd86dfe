"""Small random MDPs, their products with a task, and a plain solver. It shares no code with sattl/guarantees."""

from functools import cache
from itertools import product

import gymnasium as gym
import numpy as np
from scipy.optimize import linprog

import sattl


class TableEnv(gym.Env):
    """Any table of transitions, in the manner of Gymnasium's toy-text environments."""

    def __init__(self, table, labels, start=None):
        self.P = table
        self.labels = labels
        self.initial_state_distrib = np.eye(len(table))[0] if start is None else np.array(start)
        self.observation_space = gym.spaces.Discrete(len(table))
        self.action_space = gym.spaces.Discrete(len(table[0]))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.s = self._draw(self.initial_state_distrib)
        return self.s, {}

    def step(self, action):
        outcomes = self.P[self.s][action]
        _, self.s, reward, terminated = outcomes[self._draw([outcome[0] for outcome in outcomes])]
        return self.s, reward, terminated, False, {}

    def _draw(self, chances):
        return int(np.searchsorted(np.cumsum(chances), self.np_random.random(), "right"))


def table_labeller(env, state, info):
    return env.unwrapped.labels[state]


def lake_labeller(env, cell, info):
    kind = env.unwrapped.desc.flat[cell]
    return {"hole": kind == b"H", "goal": kind == b"G", "corner": cell == env.unwrapped.ncol - 1, "centre": cell == 36}


def random_env(rng, ending=0.1):
    """Up to ten states over a, b and c. Most steps go onwards or stay, so there are traps and end components."""
    count = rng.randint(3, 10)

    def outcomes(state):
        weights = [rng.randint(1, 9) for _ in range(rng.randint(1, 3))]
        first = 0 if rng.random() < 0.15 else state
        return [(weight / sum(weights), rng.randrange(first, count), 0, rng.random() < ending) for weight in weights]

    actions = rng.randint(1, 3)
    table = [[outcomes(state) for _ in range(actions)] for state in range(count)]
    labels = [{atom for atom in "abc" if rng.random() < 0.4} for _ in range(count)]
    return TableEnv(table, labels, [0.75, 0.25] + [0] * (count - 2))


class PlainProduct:
    """`choices[node]` lists, for each action of the wrapper, its (chance, next node, whether that step accepts).

    A node is (state, the machine's state, steps so far), or "won", "lost" or "late". Without a horizon no step counts.
    """

    def __init__(self, env, formula, labeller, horizon=None):
        base = env.unwrapped
        machine = sattl.Monitor(formula).machine
        label = cache(lambda state: labeller(env, state, {}))

        def follow(node, guess, chance, after, _, terminated):
            _, task, steps = node
            is_last = steps + 1 == horizon
            task, step = machine.step(task, label(int(after)), bool(terminated), is_last, guess=guess)
            if step.violation or step.failed or step.finished or is_last:
                return chance, "lost" if step.violation or step.failed else "won" if step.finished else "late", False
            return chance, (int(after), task, steps + bool(horizon)), step.accepting

        self.start = {(state, machine.start, 0): p for state, p in enumerate(base.initial_state_distrib) if p}
        self.choices = {sink: [[(1.0, sink, False)]] for sink in ("won", "lost", "late")}
        pending = list(self.start)
        while pending:
            if (node := pending.pop()) not in self.choices:
                self.choices[node] = [
                    [follow(node, guess, *outcome) for outcome in base.P[node[0]][action] if outcome[0]]
                    for guess, action in product(range(1 + machine.guesses), range(base.action_space.n))
                ]
                pending += [after for choice in self.choices[node] for _, after, _ in choice]

    def best_chance(self):
        """Of winning, or of accepting for ever."""
        return self.chance_of_reaching(self.recurring() | {"won"})

    def chance_of_reaching(self, goals):
        """The least solution of the Bellman inequalities, by linear programming."""
        places = {node: place for place, node in enumerate(self.choices)}
        rows = []
        for node, choices in self.choices.items():
            for choice in choices:
                rows.append(np.zeros(len(places)))
                rows[-1][places[node]] = -1
                for chance, after, _ in choice:
                    rows[-1][places[after]] += chance
        bounds = [(node in goals, 1) for node in places]
        values = linprog(np.ones(len(places)), rows, np.zeros(len(rows)), bounds=bounds).x
        return sum(chance * values[places[node]] for node, chance in self.start.items())

    def recurring(self):
        """The nodes from which accepting steps can surely be taken again and again, by nested fixed points."""
        kept = set(self.choices)
        while True:
            near = set()
            while more := {
                node
                for node in kept - near
                for choice in self.choices[node]
                if all(after in kept for _, after, _ in choice)
                and any(accepts or after in near for _, after, accepts in choice)
            }:
                near |= more
            if near == kept:
                return kept
            kept = near

    def safe_choices(self):
        """By node, for each choice, whether losing can be avoided for certain after it."""
        safe = set(self.choices) - {"lost"}
        while True:
            by_node = {
                node: [all(after in safe for _, after, _ in choice) for choice in choices]
                for node, choices in self.choices.items()
            }
            if all(any(by_node[node]) for node in safe):
                return by_node
            safe = {node for node in safe if any(by_node[node])}

    def follow(self, policy):
        """Leave each node one choice: the mixture that `policy(node)` gives."""
        for node, choices in self.choices.items():
            if isinstance(node, tuple):
                pairs = zip(policy(node), choices, strict=True)
                self.choices[node] = [[(w * p, *rest) for w, choice in pairs if w for p, *rest in choice]]
        return self
