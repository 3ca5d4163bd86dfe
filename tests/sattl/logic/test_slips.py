"""LTLf that its dialect can read, but not as it is likely to be meant."""

import re
from random import Random

import pytest

import sattl
from sattl.formats.migrations import spell_out_slips
from sattl.logic import ltlf
from sattl.logic.generation import random_ltlf
from tests.support.strategies import OF_BOTH

pytestmark = pytest.mark.filterwarnings("error::sattl.SattlWarning")


def refusal(text, dialect):
    with pytest.raises(sattl.ParseError) as caught:
        sattl.parse_ltlf(text, dialect)
    return caught.value


def rewrites(text):
    return dict(re.findall(r"at (.*) step: +(.*)", refusal(text, "ltlf2dfa").cause))


@pytest.mark.parametrize(
    ("word", "spaced"),
    [
        ("Fire", "F ire"),
        ("Go", "G o"),
        ("GOAL", "G OAL"),
        ("XRay", "X Ray"),
        ("F_max", "F _max"),
        ("GFping", "G F ping"),
        ("Gate.open", "G ate.open"),
    ],
)
def test_a_name_that_spot_would_split_is_refused_with_both_rewrites(word, spaced):
    error = refusal(f'"{word}" U !{word}', "spot")
    assert f'"{word}"' in error.cause and spaced in error.cause
    assert error.column == len(word) + 7
    assert sattl.parse_ltlf(f'G !"{word}"').atoms == (word,)
    assert sattl.parse_ltlf(f"G !{spaced}").atoms == (spaced.split()[-1],)


@pytest.mark.parametrize(
    "text",
    [
        "GFa & Fp1 & XB & Xtrue",
        "G(ack -> Xack)",
        "G Home & F F1 & GF2",
        "False | GFALSE",
        "GF(a) /* Go */",
        "GF[0:2] a",
    ],
)
def test_spots_own_shorthand_is_read(text):
    assert not {"ome", "alse", "ALSE", "o"} & set(sattl.parse_ltlf(text).atoms)


def test_a_past_operator_that_sees_only_the_first_step_is_refused_with_rewrites():
    trace = [set(), {"lava"}, {"key"}]
    verdicts = {
        where: sattl.satisfies(sattl.parse_ltlf(text, "ltlf2dfa"), trace)
        for where, text in rewrites("H !lava & F key").items()
    }
    assert verdicts == {"the last": False, "every": False, "the first": True}


@pytest.mark.parametrize("text", ["F a -> !Y b", "O(a & F b)", "G(a -> O b) & (c S d)", "O(a & last)", "last S b"])
def test_every_such_operator_is_refused(text):
    assert len(rewrites(text)) == 3


def test_equivalent_formulas_are_refused_alike_and_their_rewrites_agree():
    weak, strong = rewrites("WX(false) S b"), rewrites("!X(true) S b")
    for where in weak:
        assert sattl.compare(*(sattl.parse_ltlf(one[where], "ltlf2dfa") for one in (weak, strong))).equivalent


def test_a_long_formula_gets_the_pattern_of_each_rewrite():
    assert rewrites(" & ".join(["F key", *(f"H a{i}" for i in range(100))]))["the last"] == "F(last & ...)"


def test_the_rewrite_for_the_first_step_keeps_the_meaning():
    rng, refused = Random(0), 0
    for _ in range(300):
        formula = ltlf.And(random_ltlf(rng, 6, "ab", OF_BOTH), ltlf.Eventually(ltlf.Atom("c")))
        text = sattl.format_ltlf(formula, "ltlf2dfa")
        try:
            again = sattl.parse_ltlf(text, "ltlf2dfa")
        except sattl.ParseError:
            refused += 1
            again = sattl.parse_ltlf(rewrites(text)["the first"], "ltlf2dfa")
        assert sattl.compare(formula, again).equivalent
    assert 30 < refused < 270


def test_once_the_first_step_is_refused_since_it_always_holds():
    assert '"start"' in refusal("H(stop -> O start)", "ltlf2dfa").cause
    assert not sattl.satisfies(sattl.parse_ltlf('H(stop -> O "start")', "ltlf2dfa"), [{"stop"}])


@pytest.mark.parametrize(
    ("dialect", "text", "quoted"),
    [("spot", "G(b -> Oa)", '"Oa"'), ("spot", "F last", '"last"'), ("ltlf2dfa", "Y start", '"start"')],
)
def test_a_word_that_is_also_written_on_purpose_is_warned_of(dialect, text, quoted):
    with pytest.warns(sattl.SattlWarning, match=quoted):
        sattl.parse_ltlf(text, dialect)


@pytest.mark.parametrize(
    ("source", "text", "target"),
    [
        (None, "-Fire U GOAL ; F Oa ; G last", "spot"),
        ("spot", 'G !"Fire" & G F ping & F ire', "spot"),
        ("ltlf2dfa", "F(WY false & H !lava) & F key", "ltlf2dfa"),
        ("ltlf2dfa", "H(stop -> O WY false)", "ltlf2dfa"),
        ("ltlf2dfa", "G(stop -> O start)", "ltlf2dfa"),
    ],
)
def test_what_translate_prints_parses_back(cli, source, text, target):
    printed = cli("translate", text, "--dialect", target, *(["--ltlf", source] if source else [])).stdout
    meant = sattl.parse_ltlf(text, source) if source else text
    assert sattl.compare(meant, sattl.parse_ltlf(printed, target)).equivalent


@pytest.mark.parametrize(
    ("dialect", "stored", "meaning"),
    [
        ("spot", "Gsafe & Fgoal", "G safe & F goal"),
        ("ltlf2dfa", "H !start & F key", "!start & F key"),
        ("ltlf2dfa", "last S b", "F(b & WX last)"),
        ("ltlf2dfa", "O start & O a", "F a"),
    ],
)
def test_a_stored_text_with_a_slip_keeps_its_meaning(dialect, stored, meaning):
    migrated = sattl.parse_ltlf(spell_out_slips(stored, dialect), dialect)
    assert sattl.compare(migrated, sattl.parse_ltlf(meaning, dialect)).equivalent
    assert spell_out_slips(meaning, dialect) == meaning
