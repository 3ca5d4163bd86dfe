"""Random tasks of each kind, over the atoms a, b and c."""

from sattl.formats.reward_machine import parse_reward_machine
from sattl.logic.generation import random_formula, random_ltlf
from sattl.logic.ltl import Ltl


def reward_machine(text, **functions):
    return parse_reward_machine(text, "test", functions)


def random_reward_machine(rng):
    def guard():
        literals = ["a", "b", "c", "!a", "!b", "!c", "True", "False"]
        return "|".join("&".join(rng.choices(literals, k=rng.randint(1, 2))) for _ in range(rng.randint(1, 2)))

    first, *others, last = states = rng.sample(range(20), rng.randint(2, 5))
    edges = [(state, rng.choice(states), guard()) for state in (first, *others) for _ in range(rng.randint(1, 4))]
    edges += [(state, state, "True") for state in (first, *others) if rng.random() < 0.7]
    lines = [f"({a},{b},'{text}',ConstantRewardFunction({rng.randint(-4, 4) / 2}))" for a, b, text in edges]
    return reward_machine("\n".join([str(first), str([last] * (rng.random() < 0.9)), *lines]))


KINDS = {
    "sattl": lambda rng: random_formula(rng, rng.randint(1, 4), "abc"),
    "ltlf": lambda rng: random_ltlf(rng, rng.randint(2, 10), "abc"),
    "ltl": lambda rng: Ltl.of(random_ltlf(rng, rng.randint(2, 10), "abc")),
    "reward machine": random_reward_machine,
}
