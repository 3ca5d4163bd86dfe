import json
from random import Random

import pytest

import sattl
from sattl.dfa.composition import Composition
from sattl.logic import ltlf
from sattl.logic.generation import random_ltlf
from sattl.logic.past import anchored
from tests.support import reference
from tests.support.strategies import OF_BOTH, OF_THE_PAST


def parse(text):
    return sattl.parse_ltlf(text, "ltlf2dfa")


def stream(count):
    rng = Random(0)
    for index in range(count):
        formula = random_ltlf(rng, rng.randint(2, 11), "ab", OF_BOTH if index % 4 else OF_THE_PAST)
        yield anchored([formula, formula, ltlf.Always(formula), ltlf.Next(ltlf.Next(formula))][index % 4])


@pytest.mark.parametrize("in_pieces", [True, False])
def test_verdicts_and_dfas_follow_the_definitions(in_pieces, monkeypatch):
    if not in_pieces:
        monkeypatch.setattr(Composition, "in_pieces", Composition.whole)
    rng = Random(1)
    traces = reference.all_traces("ab", 2)[1:] + [rng.choices(reference.letters("ab"), k=3 + i % 4) for i in range(40)]
    for formula in stream(300):
        dfa, expected = sattl.compile_dfa(formula), [reference.holds(formula, trace, 0) for trace in traces]
        assert [sattl.satisfies(formula, trace) for trace in traces] == expected, formula
        assert [dfa.accepts(trace) for trace in traces] == expected, formula
        assert not dfa.accepts([]) and not sattl.satisfies(formula, [])


def test_the_text_reads_back():
    for formula in stream(200):
        if not isinstance(formula, ltlf.AtEnd):
            formula = ltlf.Eventually(formula)  # so that no past operator sees only the first step
        assert sattl.compare(formula, parse(sattl.format_ltlf(formula, "ltlf2dfa"))).equivalent
    tree = parse('"start" S "speed > 3"')
    assert (str(tree), sattl.format_ltlf(tree, "ltlf2dfa")) == ('"start" S "speed > 3"', "p0_start S speed_3")
    with pytest.raises(sattl.SattlError, match="Spot has no past"):
        sattl.format_ltlf(tree)


@pytest.mark.filterwarnings("ignore::sattl.SattlWarning")
@pytest.mark.parametrize(
    ("past", "future"),
    [
        ("O a", "F a"),
        ("H a", "G a"),
        ("b & Y a", "F(a & X(b & last))"),
        ("Y start", "X last"),
        ("F(WY false & O a) & F b", "a & F b"),
        ("G(door -> O key)", "key R (key | !door)"),
        ("G(stop -> Y start)", "!stop & G(X stop -> start)"),
        ("F(a & Y(b & X X c))", "F(b & X(a & X c))"),
    ],
)
def test_only_a_purely_past_formula_is_read_at_the_last_step(past, future):
    assert sattl.compare(parse(past), parse(future)).equivalent


def test_a_long_history_has_few_states():
    chain = "".join(f"O(p{index} & " for index in range(40)) + "true" + ")" * 40
    assert sattl.compile_dfa(parse(chain)).num_states == 41


def test_rewards_and_commands(cli):
    monitor = sattl.Monitor(parse("F(door & Y O key)"))
    assert [monitor.step(label).reward for label in ({"door"}, {"key"}, {"door"})] == [0, 0, 1]
    past = ("--ltlf", "ltlf2dfa")
    assert cli("equiv", *past, "O(b & O a)", "F(a & F b)").stdout == "Equivalent.\n"
    assert cli("lint", *past, "O a").exit_code == 0
    assert "option 2, 'Y a'" in cli("lint", *past, "O a | Y a").stdout
    assert json.loads(cli("compile", *past, "Y Y a").stdout)["num_states"] == 8
    assert cli("parse", *past, "O a").stdout.startswith("Formula: O a")
    assert "Spot has no past" in cli("translate", *past, "O a").stderr


@pytest.mark.trained
def test_a_run_stores_a_past_formula_as_text():
    from sattl_agents.sources.user_code import split_settings

    values, _ = split_settings({"formula": parse("F(door & O key)")})
    assert (values["formula"], values["ltlf"]) == ("F(door & O key)", "ltlf2dfa")
