import json
from pathlib import Path
from random import Random

import pytest
from hypothesis import Phase, given, settings

import sattl
from sattl.formats.migrations import TASK_AUTOMATON, migrate
from sattl.logic import ltlf, translation
from sattl.logic.generation import random_formula, random_ltlf
from sattl.logic.labels import format_trace
from sattl.logic.semantics import READINGS
from tests.support import reference
from tests.support.strategies import formulas, traces

CASES = [json.loads(line) for line in (Path(__file__).parents[2] / "data/semantics.jsonl").read_text().splitlines()]


def agree(formula, trace, semantics):
    verdict = sattl.satisfies(formula, trace, semantics)
    assert verdict == reference.satisfies(formula, trace, semantics)
    assert verdict == (bool(trace) and reference.holds(sattl.to_ltlf(formula, semantics), trace, 0))


@pytest.mark.parametrize("semantics", READINGS)
@settings(max_examples=300)
@given(formulas, traces)
def test_semantics_definition_and_translation_agree(semantics, formula, trace):
    agree(formula, trace, semantics)


@pytest.mark.parametrize(
    ("semantics", "bug"),
    [("chop", ltlf.Eventually), ("chop", ltlf.Next), ("next-step", ltlf.WeakNext), ("same-step", ltlf.Next)],
)
def test_a_planted_bug_is_caught(monkeypatch, semantics, bug):
    monkeypatch.setitem(translation.HANDOVER, semantics, bug)

    @settings(max_examples=3000, phases=[Phase.generate])
    @given(formulas, traces)
    def search(formula, trace):
        agree(formula, trace, semantics)

    with pytest.raises(AssertionError):
        search()
    assert sattl.verify("-lava U +key ; -water U +door", semantics).translation is not None


@pytest.mark.parametrize(
    ("formula", "trace", "verdicts"),
    [
        ("F a ; F a", [{"a"}], [False, False, True]),
        ("-lava U +key ; -water U +door", [{"key"}, {"water"}, {"door"}], [True, False, False]),
    ],
)
def test_definition_3_does_not_preserve_definition_2(formula, trace, verdicts):
    assert [sattl.satisfies(formula, trace, reading) for reading in READINGS] == verdicts
    assert sattl.satisfies(sattl.to_ltlf(formula, "same-step"), trace) != sattl.satisfies(formula, trace, "chop")


@pytest.mark.parametrize(
    ("formula", "trace", "verdicts"),
    [
        ("G -crash", [set(), {"crash"}], [True, False, True]),
        ("G -crash", [set(), set()], [True, True, True]),
        ("F key ; G -crash", [{"key"}, {"crash"}], [True, False, True]),
        ("-lava U (key | end)", [set(), {"lava"}], [True, False, True]),
        ("-lava U (key | end)", [set(), {"lava", "key"}], [True, True, True]),
        ("-lava U (key & end)", [set(), {"lava", "key"}], [True, False, True]),
        ("-lava U -(-key & -end)", [{"lava"}], [True, False, True]),
    ],
)
def test_only_the_papers_readings_let_the_end_excuse_a_violation(formula, trace, verdicts):
    assert [sattl.satisfies(formula, trace, reading) for reading in READINGS] == verdicts
    monitor = sattl.Monitor(formula)
    last = [monitor.step(label, truncated=step == len(trace)) for step, label in enumerate(trace, 1)][-1]
    assert (last.finished, last.violation) == (verdicts[1], not verdicts[1])


def is_done_safely(tasks, trace, step=0):
    """Whether the steps from `step` on can be shared out among the tasks in turn, so that none breaks a condition.

    A step breaks none if it keeps its task's safety condition, or has a goal that owes nothing to the trace's ending.
    """
    if not tasks or step == len(trace):
        return not tasks
    is_safe = reference.holds(tasks[0].safety, trace, step)
    is_at_goal = reference.holds(tasks[0].goal, trace, step)
    is_at_real_goal = reference.holds(tasks[0].goal, [*trace, set()], step)
    if is_at_goal and (is_safe or is_at_real_goal) and is_done_safely(tasks[1:], trace, step + 1):
        return True
    return is_safe and is_done_safely(tasks, trace, step + 1)


def test_a_default_verdict_of_satisfied_means_that_no_safety_condition_was_broken(cli):
    rng, satisfied, unsafe_under_chop = Random(0), 0, 0
    for _ in range(300):
        formula = random_formula(rng, rng.randint(1, 3), "abc")
        if rng.random() < 0.4:
            formula = sattl.parse(f"({formula}) ; G -c")
        batch = [rng.choices(reference.letters("abc"), k=rng.randint(1, 6)) for _ in range(8)]
        checked = cli("check", formula, "--json", *(f"--trace={format_trace(trace)}" for trace in batch))
        dfa, translated = sattl.compile_dfa(formula), sattl.to_ltlf(formula)
        for trace, result in zip(batch, json.loads(checked.stdout)["traces"], strict=True):
            is_safe = any(is_done_safely(tasks, trace) for tasks in reference.sequences(formula))
            verdicts = {result["satisfied"], dfa.accepts(trace)}
            verdicts |= {sattl.satisfies(formula, trace), sattl.satisfies(translated, trace)}
            assert verdicts == {is_safe}, (formula, trace)
            satisfied += is_safe
            unsafe_under_chop += sattl.satisfies(formula, trace, "chop") and not is_safe
    assert min(satisfied, unsafe_under_chop) > 100


def test_what_is_owed_covers_the_last_step():
    monitor = sattl.Monitor("F key ; G -crash")
    monitor.step({"key"})
    assert [sattl.satisfies(monitor.owed, [label]) for label in (set(), {"crash"})] == [True, False]


def test_recorded_cases():
    """In them, as in a task automaton of version 1, `end` excuses the last step under every reading."""
    assert len(CASES) == 400
    for case in CASES:
        trace = case["trace"]
        excusing = migrate(TASK_AUTOMATON, 1, {"formula": case["formula"]})["formula"]
        for semantics, verdict in case["satisfied"].items():
            formula = excusing if semantics == "next-step" else case["formula"]
            assert sattl.satisfies(formula, trace, semantics) == verdict
            assert sattl.satisfies(sattl.to_ltlf(formula, semantics), trace) == verdict
            assert sattl.compile_dfa(formula, semantics).accepts(trace) == verdict
        monitor = sattl.Monitor(excusing)
        rewards = [monitor.step(s, end=i == len(trace)).reward for i, s in enumerate(trace, 1) if not monitor.finished]
        assert (rewards, monitor.finished) == (case["rewards"], case["finished"])


def test_ltlf_on_traces():
    rng = Random(0)
    for _ in range(1500):
        formula, trace = random_ltlf(rng, 8, "ab"), rng.choices(reference.letters("ab"), k=rng.randint(1, 9))
        assert sattl.satisfies(formula, trace) == reference.holds(formula, trace, 0)


@given(formulas)
def test_the_extractor_lists_every_sequence(formula):
    assert list(sattl.sequences(formula)) == reference.sequences(formula)
    assert sattl.count_sequences(formula) == len(reference.sequences(formula))


def test_the_extractor_is_lazy():
    formula = " ; ".join(["(F a || F b)"] * 200)
    assert sattl.count_sequences(formula) == 2**200
    assert len(next(sattl.sequences(formula))) == 200


@pytest.mark.parametrize("trace", ["{a}", ["a"], [[1]], [None], [{"a": "no"}], 3])
def test_a_wrong_trace_is_refused(trace):
    with pytest.raises(sattl.TraceError):
        sattl.satisfies("F a", trace)


def test_a_mapping_step_holds_only_its_true_atoms():
    assert not sattl.satisfies("F a", [{"a": False}])
    assert not sattl.Monitor("F a").step({"a": 0}).finished


def test_a_misspelt_reading_gets_a_suggestion():
    with pytest.raises(sattl.SattlError, match="Did you mean 'next-step'"):
        sattl.to_ltlf("F a", "next_step")
