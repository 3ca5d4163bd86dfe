"""LTL's meaning and its automata, against a plain reference on lassos."""

import json
import pickle
from pathlib import Path
from random import Random

import pytest

import sattl
from sattl.formats.export import ldba_to_hoa
from sattl.formats.storage import ldba_record
from tests.support.ltl import LABELS, random_lasso, random_ltl
from tests.support.reference import holds_for_ever

DATA = Path(__file__).parents[2] / "data"


def compiled(text):
    return sattl.compile_ldba(sattl.parse_ltl(text))


def test_satisfies_and_the_automaton_agree_with_the_definitions():
    rng = Random(0)
    verdicts = []
    for _ in range(400):
        formula = random_ltl(rng, 22)
        automaton = sattl.compile_ldba(formula)
        for prefix, cycle in (random_lasso(rng) for _ in range(5)):
            verdicts.append(holds_for_ever(formula, prefix, cycle))
            assert sattl.satisfies(formula, prefix, cycle=cycle) == verdicts[-1], formula
            assert automaton.accepts(prefix, cycle) == verdicts[-1], formula
            assert automaton.verdict_after(prefix) in (None, verdicts[-1]), formula
        lasso = automaton.accepted_lasso()
        assert holds_for_ever(formula, *lasso) if lasso else not any(verdicts[-5:])
    assert 0.3 < sum(verdicts) / len(verdicts) < 0.7


def test_a_prefix_is_left_open_only_if_it_can_go_both_ways():
    rng = Random(1)
    for _ in range(150):
        formula = random_ltl(rng)
        prefix = rng.choices(LABELS, k=2)
        steps = (" & ".join(f"{'' if atom in label else '!'}{atom}" for atom in "abc") for label in prefix)
        begins = " & ".join(f"X[{time}]({step})" for time, step in enumerate(steps))
        can = [compiled(f"{begins} & {sign}({formula})").accepted_lasso() is not None for sign in ("", "!")]
        assert sattl.compile_ldba(formula).verdict_after(prefix) == (None if all(can) else can[0]), formula


@pytest.mark.parametrize(
    ("text", "states", "sets", "is_deterministic"),
    [
        ("GF a & GF b & G !c", 2, 2, True),
        ("G(ask -> F reply)", 2, 1, True),
        ("GF a | GF b & GF c", 1, 2, True),
        ("F a | F !a", 1, 1, True),
        ("FG a | GF !a", 1, 1, True),
        ("(FG a & FG !a) | GF b", 1, 1, True),
        ("F a & F b & F c", 8, 1, True),
        ("FG a", 3, 1, False),
        ("FG a & FG b & GF c", 3, 1, False),
    ],
)
def test_automata_are_small_and_jump_only_where_they_must(text, states, sets, is_deterministic):
    automaton = compiled(text)
    assert (automaton.num_states, automaton.num_sets, automaton.is_deterministic) == (states, sets, is_deterministic)


def test_text_and_pickles_give_the_same_formula():
    formula = sattl.parse_ltl("G(a -> X[!] b W c) & F[1:2!] d")
    assert formula is sattl.parse_ltl("G(a -> X b W c) & F[1:2] d") is sattl.parse_ltl(str(formula))
    assert pickle.loads(pickle.dumps(formula)) is formula is not sattl.parse_ltlf(str(formula))
    assert sorted(formula.atoms) == list("abcd")


def test_finite_and_infinite_are_not_mixed_up():
    patrol = sattl.parse_ltl("GF a")
    for wrong, cause in [
        (lambda: sattl.satisfies(patrol, [{"a"}]), "cycle="),
        (lambda: sattl.satisfies("F a", [], cycle=[{"a"}]), "parse_ltl"),
        (lambda: sattl.compile_dfa(patrol), "finite traces"),
        (lambda: sattl.compile_ldba(sattl.parse_ltlf("F a")), "parse_ltl"),
        (lambda: sattl.compare(patrol, "F a"), "two of a kind"),
        (lambda: sattl.parse_ltl("a S b"), "no past operators"),
        (lambda: sattl.parse("GF a & GF b"), "pass --ltl"),
    ]:
        with pytest.raises(sattl.SattlError, match=cause):
            wrong()


@pytest.mark.parametrize(
    "text",
    [
        " & ".join(f"GF a{i}" for i in range(30)),
        " & ".join(f"(GF a{i} -> GF b{i})" for i in range(7)),
        "GF(a <-> X[30] a)",
        "G(a -> F(b & " * 100 + "G c" + "))" * 100,
    ],
    ids=["patrol", "fairness", "memory", "nesting"],
)
def test_a_formula_past_the_limit_is_refused(text):
    with pytest.raises(sattl.LimitError, match="max-states"):
        sattl.compile_ldba(sattl.parse_ltl(text), max_states=2000)


def test_depth_needs_no_stack():
    assert compiled("X[3000] G a & " + "a U (" * 1500 + "FG b" + ")" * 1500).num_states > 3000


def test_hoa_and_json_load_back(tmp_path):
    rng = Random(2)
    for _ in range(60):
        formula = random_ltl(rng)
        automaton = sattl.compile_ldba(formula)
        for name, text in ("a.hoa", ldba_to_hoa(automaton, 10**7)), ("a.json", json.dumps(ldba_record(automaton))):
            (tmp_path / name).write_text(text)
            loaded = sattl.load_automaton(tmp_path / name)
            assert loaded.is_deterministic == automaton.is_deterministic
            for lasso in (random_lasso(rng) for _ in range(5)):
                assert loaded.accepts(*lasso) == holds_for_ever(formula, *lasso), formula


def test_the_stored_format_opens():
    stored = sattl.load_automaton(DATA / "ldba-v1.json")
    assert [stored.accepts([{"c"}], cycle) for cycle in ([{"a"}, {"b"}], [{"a"}], [{"a"}, {"b", "c"}])] == [1, 0, 0]


@pytest.mark.parametrize(
    "damage",
    [{"jumps": [[1], [0], []]}, {"jumps": [[7], [], []]}, {"num_sets": 1}, {"targets": [0]}, {"sets": None}],
    ids=str,
)
def test_a_damaged_file_is_refused(tmp_path, damage):
    (tmp_path / "a.json").write_text(json.dumps(json.loads((DATA / "ldba-v1.json").read_text()) | damage))
    with pytest.raises(sattl.SattlError, match="damaged"):
        sattl.load_automaton(tmp_path / "a.json")
