from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sattl
from sattl.logic.labels import as_label
from sattl.routes.alphabet import Alphabet
from sattl.routes.generation import FormulaSampler
from sattl.routes.guide import MOST_ROUTES
from sattl.routes.roles import Role, to_task

LETTERS = Alphabet.one_at_a_time("letters", "abcdefghijklmn")
SETS = Alphabet("sets", tuple(frozenset(label) for size in range(4) for label in combinations("abc", size)))


def guide_of(text, alphabet=LETTERS):
    return alphabet.guide(sattl.parse_ltlf(text))


def spelled(guide, window=3, after=""):
    """Each route as text: its tasks' goals, with what is forbidden after a minus, and the tasks that lie past it."""
    state = guide.machine.start
    for atom in after:
        state = guide.machine.step(state, {atom})[0]

    def names(task, role):
        return "".join("".join(guide.labels[label]) or "_" for label in np.flatnonzero(task == role))

    routes = []
    for tasks, rest in zip(*guide.routes(state, window)[:2], strict=True):
        words = [f"{names(task, Role.GOAL)}-{names(task, Role.FORBIDDEN)}".rstrip("-") for task in tasks if task.any()]
        routes.append(" ".join(words) + (f" +{rest}" if rest else ""))
    return routes


@pytest.mark.parametrize(
    ("formula", "routes"),
    [
        ("F a & F b & G !c", ["a-c b-c", "b-c a-c"]),
        ("!(d | e | f) U (a | b | c)", ["abc-def"]),
        ("F(a & F(b & F(c & F(d & F e))))", ["a b c +2"]),
        ("F a & G(b -> F c)", ["a-b", "b a c +2", "b c a-b +2"]),
        ("(!b U a) & F b", ["a-b b"]),
        ("G !a", ["-a"]),
    ],
)
def test_the_routes_of_some_formulas(formula, routes):
    assert sorted(spelled(guide_of(formula))) == routes


def test_staying_is_first_to_arrive_and_then_to_stay():
    guide = guide_of("F G a & G !b", Alphabet.one_at_a_time("three", "abc"))
    assert [spelled(guide, after=after) for after in ("", "a", "ac")] == [["a-b"], ["-_bc"], ["a-b"]]


def test_a_longer_branch_is_offered_too():
    first, *others = spelled(guide_of("F a | F(b & F(c & F d))"))
    assert first == "a" and "b c ad" in others


def test_sattl_has_routes_too():
    assert sorted(spelled(LETTERS.guide("(F a ; -e U c) || (F b ; F d)"))) == ["a c-e", "b d"]


@pytest.mark.parametrize("alphabet", [Alphabet.one_at_a_time("six", "abcdef"), SETS], ids=lambda one: one.owner)
def test_whoever_obeys_the_routes_satisfies_the_formula(alphabet):
    """It takes any step that any route allows and then, after a while, the goals of the first."""
    rng = np.random.default_rng(0)
    for _ in range(150):
        formula = FormulaSampler(alphabet, brief=True)(rng)
        guide, trace = alphabet.guide(formula), []
        state, step = guide.machine.start, None
        while not (step and step.finished):
            wandering = len(trace) < 12
            tasks = guide.routes(state, 3).tasks
            task = tasks[rng.integers(len(tasks)) if wandering else 0, 0]
            trace.append(
                alphabet.labels[rng.choice(np.flatnonzero(task != Role.FORBIDDEN if wandering else task == 1))]
            )
            state, step = guide.machine.step(state, trace[-1])
            assert not step.failed and len(trace) < 30
        assert sattl.satisfies(formula, trace)


def test_a_whole_route_finishes():
    rng = np.random.default_rng(1)
    for _ in range(60):
        formula = FormulaSampler(LETTERS)(rng)
        guide = LETTERS.guide(formula)
        for tasks, rest in zip(*guide.routes(guide.machine.start, 8)[:2], strict=True):
            trace = [LETTERS.labels[rng.choice(np.flatnonzero(task == 1))] for task in tasks if (task == 1).any()]
            assert rest or sattl.satisfies(formula, trace)


@given(st.lists(st.sampled_from(Role), min_size=8, max_size=8))
def test_a_task_gives_each_label_its_role(roles):
    task = to_task(np.array(roles), SETS.labels)
    for label, role in zip(SETS.labels, roles, strict=True):
        step = sattl.Monitor(task).step(label)
        assert (step.finished, step.violation) == (role == Role.GOAL, role == Role.FORBIDDEN)


def test_ten_goals_in_any_order_offer_every_first_goal_and_few_routes():
    routes = spelled(guide_of(" & ".join(f"F {atom}" for atom in "abcdefghij")), 5)
    assert {route[0] for route in routes} == set("abcdefghij") and len(routes) <= MOST_ROUTES


def test_ten_thousand_states_are_followed():
    assert spelled(guide_of("X[9999!] a"), 2)[0].endswith("+9998")


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("F(a & b)", "at most one atom holds"),
        ("F a & G !a", "no episode of letters"),
        ("F z", "unknown letters atom 'z'"),
    ],
)
def test_a_formula_that_cannot_be_followed_is_refused(formula, cause):
    with pytest.raises(sattl.SattlError, match=cause):
        guide_of(formula)


def test_a_label_is_numbered_by_its_known_atoms():
    assert [LETTERS.number(as_label(step)) for step in (set(), {"b", "other"}, {"a": False, "c": True})] == [0, 2, 3]
    with pytest.raises(sattl.SattlError, match=r"\{a, b\} is not one"):
        LETTERS.number(frozenset("ab"))
