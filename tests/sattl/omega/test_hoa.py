"""Automata from other tools, in HOA."""

import pytest

import sattl
from tests.support.mdps import TableEnv, table_labeller

HEADER = 'HOA: v1\nStart: 0\nAP: 1 "a"\nAcceptance: 1 Inf(0)\n--BODY--\n'
RECURS = f"{HEADER}State: 0\n[0] 0 {{0}}\n[!0] 0\n--END--\n"  # GF a


@pytest.fixture
def load(tmp_path):
    def from_text(text, **writing):
        (tmp_path / "task.hoa").write_text(text, **writing)
        return sattl.load_automaton(tmp_path / "task.hoa")

    return from_text


def verdicts(automaton):
    return [automaton.accepts([], cycle) for cycle in ([set()], [{"a"}], [{"a"}, set()])]


@pytest.mark.parametrize(
    "text",
    [
        RECURS.replace("[0] 0 {0}\n[!0] 0", "0 0 {0}"),
        RECURS.replace("Inf(0)", "Inf(!0)").replace("0 {0}\n[!0] 0", "0\n[!0] 0 {0}"),
        "/* a comment */ "
        + RECURS.replace("--BODY--", 'Alias: @x 0 | f\ntool: "t" "1"\n--BODY--').replace("[0]", "[@x & t]"),
        f"{HEADER}State: 0 [0] 1 [!0] 0 State: 1 {{0}} [0] 1 [!0] 0 --END--",
    ],
    ids=["implicit labels", "negated set", "aliases", "marks on states"],
)
def test_the_ways_to_write_one_language(load, text):
    assert verdicts(load(text)) == [False, True, True]


def test_labels_on_states_and_several_starts(load):
    text = HEADER.replace("Start: 0", "Start: 5 Start: 9") + 'State: [0] 5 "a" {0} 5 State: [!0] 9 {0} 9 --END--'
    assert verdicts(load(text)) == [True, True, False]


def test_any_encoding_and_line_ending(load):
    assert verdicts(load(RECURS, encoding="utf-16", newline="\r\n")) == [False, True, True]
    assert verdicts(load(RECURS, encoding="utf-8-sig")) == [False, True, True]


def test_any_acceptance_of_a_deterministic_automaton(load):
    assert verdicts(load(RECURS.replace("Inf(0)", "Fin(0)"))) == [True, False, False]
    assert verdicts(load(RECURS.replace("Inf(0)", "t").replace("[!0] 0\n", ""))) == [False, True, False]
    assert verdicts(load(RECURS.replace("Start: 0\n", ""))) == [False] * 3


def test_an_automaton_that_guesses_too_early_caps_no_agent(load):
    """It accepts every trace, but must guess the second label at the first."""
    guessing = load(f"{HEADER}State: 0 [t] 1 [t] 2 State: 1 [0] 3 State: 2 [!0] 3 State: 3 [t] 3 {{0}} --END--")
    coin = TableEnv([[[(0.5, 0, 0, False), (0.5, 1, 0, False)]]] * 2, [set(), {"a"}])
    assert sattl.solve(coin, guessing, table_labeller).probability == pytest.approx(1)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("[!0] 0", "[t] 0", "not limit-deterministic"),
        ("Inf(0)\n--BODY--\nState: 0\n[0]", "Fin(0)\n--BODY--\nState: 0\n[t]", "not generalised Büchi"),
        ("[!0] 0", "[!0] 0&1", "alternating"),
        ("[!0] 0", "1", "ε-edges"),
        ("[!0] 0", "[!1] 0", "declares no 1"),
        ("{0}", "{1}", "1 acceptance sets"),
        ("Inf(0)", "Inf(3)", "declares no 3"),
        ("Start: 0", "States: 1 Start: 1", "1 states"),
        ('1 "a"', '2 "a" "a"', "distinct names"),
        ("Acceptance: 1 Inf(0)", "", "Acceptance"),
        ("--END--", "State: 0 --END--", "listed twice"),
        ("--END--\n", "", "stops before"),
        ("--END--\n", f"--END--\n{RECURS}", "one automaton"),
        pytest.param(RECURS, "", "stops before", id="empty"),
        ("v1", "v2", "version"),
        ("Start", "Stop: 3 Start", "not known"),
        ("[0]", "[a]", "written as its number"),
        ("[0]", "[0", "line 7"),
    ],
)
def test_what_cannot_be_used_is_refused_with_the_reason(load, old, new, cause):
    with pytest.raises(sattl.SattlError, match=cause):
        load(RECURS.replace(old, new))
