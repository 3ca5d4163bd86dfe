import json
from random import Random

import pytest

from benchmarks.parts.formulas import some
from sattl.logic import steps
from sattl.logic.blame import decided_at, failures
from sattl.logic.generation import random_ltlf
from sattl.logic.labels import format_trace
from tests.support import reference
from tests.support.strategies import OF_BOTH


def check(cli, formula, trace, dialect="spot"):
    return json.loads(cli("check", "--ltlf", dialect, formula, "--trace", trace, "--json").stdout)["traces"][0]


@pytest.mark.parametrize(
    ("formula", "trace", "reasons"),
    [
        ("G(a -> F b)", "{a} {b} {} {a} {a}", [("G(a -> F b)", "F b", 4, None)]),
        ("G(!a | X b)", "{a} {b} {a} {}", [("G(!a | X b)", "X b", 3, 4)]),
        (
            "F c & (G !b & !a U c)",
            "{} {a} {b}",
            [("F c", "F c", 1, None), ("G !b", "!b", 3, 3), ("!a U c", "!a U c", 1, 2)],
        ),
        ("F(a & X[!] F(b & F c))", "{} {a} {} {b} {}", [("F(a & X[!] F(b & F c))", "X[!] F(b & F c)", 2, None)]),
        ("F(a & F(b & F c))", "{} {a} {} {b} {}", [("F(a & F(b & F c))", "F c", 4, None)]),
        ("G((a -> F b) & (b -> G !a))", "{b} {} {a} {b}", [("G((a -> F b) & (b -> G !a))", "!a", 3, 3)]),
        ("G X[!] a", "{a} {a}", [("G X[!] a", "X[!] a", 2, None)]),
        ("F a", "{} {a}", []),
    ],
)
def test_a_failure_says_what_was_owed_and_since_when(cli, formula, trace, reasons):
    found = check(cli, formula, trace)["failures"]
    assert [(one["conjunct"], one["owed"], one["arose_at"], one["broken_at"]) for one in found] == reasons


def test_in_words_and_in_the_users_dialect(cli):
    formula = "G(ask -> F reply) & G(door -> O key) & G(ask -> WX !door)"
    lines = cli("check", "--ltlf", "ltlf2dfa", formula, "--trace", "{} {ask} {door}").stdout.splitlines()
    assert lines[:7] == [
        "trace: not satisfied (3 steps, decided at step 3)",
        "  Fails G(ask -> F reply)",
        "    At step 2, {ask}, it owed F reply, and the trace ended without that.",
        "  Fails G(door -> O key)",
        "    At step 3, {door}, it owed O key, which does not hold there.",
        "  Fails G(ask -> WX !door)",
        "    At step 2, {ask}, it owed WX !door, which step 3, {door}, ruled out.",
    ]
    assert check(cli, "H !lava & O key", "{} {lava} {}", "ltlf2dfa")["failures"][0]["arose_at"] == 2
    assert "more parts fail" in cli("check", "--ltlf", "spot", "F a & F b", "--trace", "{}", "--max-events", 1).stdout


@pytest.mark.parametrize("kept_bits", [0, 1 << 29])
def test_what_is_blamed_fails_and_what_is_decided_stays_so(kept_bits, monkeypatch):
    monkeypatch.setattr(steps, "_KEPT_BITS", kept_bits)
    rng, endings, decided = Random(0), reference.all_traces("ab", 2), 0
    for _ in range(400):
        formula, trace = random_ltlf(rng, 8, "ab", OF_BOTH), rng.choices(reference.letters("ab"), k=4)
        seen, verdict = steps.GrowingTrace(trace).steps(), reference.holds(formula, trace, 0)
        claims = [(formula, 0, verdict, decided_at(formula, verdict, seen))]
        claims += [(one.owed, one.arose_at - 1, False, one.broken_at) for one in failures(formula, seen)]
        assert (len(claims) == 1) == verdict
        for part, step, holds, length in claims:
            assert reference.holds(part, trace, step) == holds
            assert not length or all(reference.holds(part, trace[:length] + rest, step) == holds for rest in endings)
            decided += bool(length)
    assert decided > 300


def test_a_check_needs_no_diagram(cli):
    for atom in ("a{}", "X[!] a{}"):
        wide, pairs = some(map(atom.format, range(30))), some(f"{atom.format(i)} & X b{i}" for i in range(30))
        assert check(cli, f"{wide} & F{pairs}", "{a0} {a0, b0}")["satisfied"]
    rng = Random(0)
    trace = [rng.choice([{"a", "b"}, {"b"}]) for _ in range(5000)] + [{"a"}] + [set()] * 60
    assert check(cli, "c | G(a -> X[60] b)", format_trace(trace))["failures"][0]["arose_at"] > 4940
