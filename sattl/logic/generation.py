"""Formulas for verifying and benchmarking: all the small ones, and random larger ones."""

from collections.abc import Iterator, Sequence
from itertools import product
from random import Random
from typing import NamedTuple

from sattl.logic import ltlf, syntax
from sattl.logic.ltlf import END, FALSE, TRUE, Atom, Ltlf, Not
from sattl.logic.syntax import Formula, Task


class Operators(NamedTuple):
    """Those that `random_ltlf` draws from."""

    unary: Sequence[type[Ltlf]]
    binary: Sequence[type[Ltlf]]


OF_THE_FUTURE = Operators(
    (Not, ltlf.Next, ltlf.WeakNext, ltlf.Eventually, ltlf.Always),
    (ltlf.And, ltlf.Or, ltlf.Implies, ltlf.Iff, ltlf.Until, ltlf.Release),
)


def small_formulas() -> Iterator[Formula]:
    """Every formula of one or two tasks whose conditions are true, +a, -a, +b, -b or +end."""
    a = Atom("a")
    b = Atom("b")
    tasks = [Task(*sides) for sides in product((TRUE, a, Not(a), b, Not(b), END), repeat=2)]
    yield from tasks
    for operator, pair in product((syntax.Sequence, syntax.Choice), product(tasks, repeat=2)):
        yield operator(*pair)


def random_formula(rng: Random, tasks: int, atoms: Sequence[str] = "abcd") -> Formula:
    """A SATTL formula of exactly `tasks` atomic tasks, whose conditions use `atoms`, the constants and `end`."""
    if tasks == 1:
        return Task(_random_condition(rng, atoms), _random_condition(rng, atoms))
    left = rng.randint(1, tasks - 1)
    operator = syntax.Sequence if rng.random() < 0.65 else syntax.Choice
    return operator(random_formula(rng, left, atoms), random_formula(rng, tasks - left, atoms))


def random_ltlf(rng: Random, size: int, atoms: Sequence[str] = "abcd", operators: Operators = OF_THE_FUTURE) -> Ltlf:
    """An LTLf formula of exactly `size` nodes, over `atoms` and `operators`."""
    if size == 1:
        return rng.choice((TRUE, FALSE, END)) if rng.random() < 0.08 else Atom(rng.choice(atoms))
    if size == 2 or rng.random() < 0.4:
        return rng.choice(operators.unary)(random_ltlf(rng, size - 1, atoms, operators))
    left = rng.randint(1, size - 2)
    return rng.choice(operators.binary)(*(random_ltlf(rng, part, atoms, operators) for part in (left, size - 1 - left)))


def _random_condition(rng: Random, atoms: Sequence[str]) -> Ltlf:
    draw = rng.random()
    if draw < 0.1:
        return TRUE
    if draw < 0.4:
        operator = ltlf.Or if draw < 0.3 else ltlf.And
        condition: Ltlf = operator(_random_condition(rng, atoms), _random_condition(rng, atoms))
    else:
        condition = END if draw < 0.45 else Atom(rng.choice(atoms))
    return Not(condition) if rng.random() < 0.4 else condition
