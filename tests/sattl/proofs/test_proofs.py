import json
from random import Random

import pytest

import sattl
from sattl.dfa.budget import Budget
from sattl.dfa.dfa import Dfa
from sattl.logic.generation import random_formula, random_ltlf
from sattl.logic.ltlf import END, Always, And, Eventually
from sattl.logic.negation import normal_forms
from sattl.logic.semantics import READINGS
from sattl.proofs import verification
from sattl.proofs.finite_traces import merged_recurrences, weakly_owed_goals
from sattl.proofs.verification import clean_runs, satisfying_traces
from tests.support import reference


def test_the_direct_automata_match_the_references():
    rng, traces = Random(0), reference.all_traces("ab", 3)
    for index in range(90):
        formula, semantics = random_formula(rng, 3, "ab"), READINGS[index % 3]
        meant = Dfa("ab", satisfying_traces(formula, semantics, "ab", Budget()))
        clean = Dfa("ab", clean_runs(formula, "ab", Budget()))
        for trace in traces:
            assert meant.accepts(trace) == reference.satisfies(formula, trace, semantics)
            steps = list(reference.run(formula, trace))
            assert clean.accepts(trace) == (bool(steps) and steps[-1][1] and (-1.0, False) not in steps)


@pytest.mark.parametrize("semantics", READINGS)
def test_the_stream_is_proved(cli, semantics):
    result = cli("verify", "--semantics", semantics, "--count", 100, "--json")
    assert (result.exit_code, json.loads(result.stdout)["formulas"]) == (0, 2628 + 100)


def test_definition_3_has_a_shortest_counterexample(cli):
    result = cli("verify", "F a ; F a", "--semantics", "chop", "--translation", "same-step", "--json")
    assert (result.exit_code, json.loads(result.stdout)["counterexample"]["trace"]) == (1, [["a"]])


def test_a_difference_beyond_any_sample_is_found():
    formula = " ; ".join(["false U true"] * 30)
    assert len(sattl.verify(formula, "chop", translation="same-step").translation) == 1
    assert len(sattl.compare(formula, formula + " ; F true").only_first) == 30


def test_a_translation_that_excuses_the_last_step_is_refuted():
    assert sattl.verify("G -crash").holds
    assert sattl.verify("G -crash", translation="chop").translation == [{"crash"}]


def test_the_claim_about_runs_can_fail(monkeypatch):
    monkeypatch.setattr(verification, "run_reading", lambda semantics: semantics)
    assert len(sattl.verify("F key ; -water U door", "same-step").task_automaton) == 2


def test_equiv(cli):
    assert cli("equiv", "F a ; -b U c", "F a ; F c", "--semantics", "chop").exit_code == 0
    result = cli("equiv", "F a ; -b U c", "F a ; F c")
    assert (result.exit_code, result.stdout.splitlines()[1]) == (1, "Only the second holds on: {a} {b} {c}")
    assert cli("equiv", "-b U a", "F a", "--implies").exit_code == 0
    assert cli("equiv", "F a", "-b U a", "--implies").exit_code == 1
    assert [cli("equiv", "F a & -b", "F a", *option).exit_code for option in ([], ["--exclusive"])] == [1, 0]
    assert cli("equiv", "G a", "G a", "--second-ltlf", "ltlf2dfa").exit_code == 0
    assert cli("equiv", "G a", "a U last", "--second-ltlf", "ltlf2dfa", "--semantics", "chop").exit_code == 0
    assert cli("equiv", "--ltlf", "spot", "!F a", "G !a").exit_code == 0


@pytest.mark.parametrize(
    ("arguments", "kinds"),
    [
        (["-lava U key ; F door"], []),
        (["G a ; F b"], ["unsatisfiable"]),
        (["F a & b"], []),
        (["F a & b", "--exclusive"], ["unsatisfiable"]),
        (["F -a | -b", "--exclusive"], ["trivially-true"]),
        (["F a | -a"], ["trivially-true"]),
        (["F a || F a"], ["dead-branch"]),
        (["F a || (G b ; F c)"], ["dead-branch"]),
        (["F a ; -b U c", "--semantics", "chop"], ["irrelevant-condition"]),
        (["F a ; -b U c"], []),
        (["F key ; G -hole"], []),
        (["-a U a"], ["irrelevant-condition"]),
        (["--ltlf", "spot", "F a | (b U a)"], ["dead-branch"]),
        (["--ltlf", "spot", "F(b <-> (b <-> a))"], ["irrelevant-atom"]),
    ],
)
def test_lint(cli, arguments, kinds):
    result = cli("lint", *arguments, "--json")
    report = json.loads(result.stdout)
    assert ([finding["kind"] for finding in report["findings"]], result.exit_code) == (kinds, bool(kinds))
    assert (report["witness"] is None) == (kinds == ["unsatisfiable"])


@pytest.mark.parametrize(
    ("text", "kind", "goals"),
    [
        ("F(a & F[0:5] b)", "vacuous-goal", ["'b'"]),
        ("F[0:10] goal", "vacuous-goal", ["'goal'"]),
        ("F(a & X F(b & X F c))", "vacuous-goal", ["'b'", "'c'"]),
        ("F(a & !X[!] !(b | c)) | F d", "vacuous-goal", ["'b | c'"]),
        ("F(a & X(soil U b))", "vacuous-goal", ["'b'"]),
        ("G(a -> F[1:5] b)", "vacuous-goal", ["'b'"]),
        ("G(a -> X F b)", "vacuous-goal", ["'b'"]),
        ("GF a & GF b", "merged-goals", ["'a' and 'b'"]),
        ("G(F a & F b & !c) & !FG !d", "merged-goals", ["'a', 'b' and 'd'"]),
        ("GF(a & F b)", "merged-goals", ["'a' and 'b'"]),
        ("F c -> (GF a & GF b)", "merged-goals", ["'a' and 'b'"]),
    ],
)
def test_lint_finds_what_finite_traces_make_vacuous_or_merge(cli, text, kind, goals):
    result = cli("lint", "--ltlf", "spot", text, "--json")
    messages = [finding["message"] for finding in json.loads(result.stdout)["findings"] if finding["kind"] == kind]
    assert result.exit_code == 1
    assert [message.partition(" need never" if kind == "vacuous-goal" else " must")[0] for message in messages] == goals


@pytest.mark.parametrize(
    "text",
    [
        "F(a & F[0:5!] b)",
        "F(a & X[!] F b)",
        "G(a -> X b)",
        "G(a -> F b) & G(c -> F d)",
        "G[0:5] safe",
        "F(a & X G safe)",
        "F(a & X !lava)",
        "F(a & X(0))",
        "GF(a & b)",
        "GF a | GF b",
        "FG a & FG b",
        "G(c -> (F a & F b))",
    ],
)
def test_lint_passes_what_finite_traces_leave_as_it_is_meant(cli, text):
    assert cli("lint", "--ltlf", "spot", text).stdout.startswith("No problems found.")


def test_what_lint_says_of_finite_traces_is_true():
    rng, merged, weak = Random(0), 0, 0
    for _ in range(1000):
        formula, _ = normal_forms(Always(Eventually(random_ltlf(rng, 7, "abc"))))
        goals, strong = weakly_owed_goals(formula)
        weak += bool(goals)
        assert sattl.compare(strong, formula).only_first is None
        if " | " not in str(formula):
            for group in merged_recurrences(formula):
                merged += 1
                assert sattl.compare(formula, Eventually(And(END, *group))).only_first is None
    assert min(merged, weak) > 5
