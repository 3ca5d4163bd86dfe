"""When an LTLf task is finished: only with a goal met and nothing owed, or else by the way its episode ends."""

import json
from random import Random

import pytest

import sattl
from sattl import parse_ltlf
from sattl.formats.storage import dfa_record
from sattl.logic.generation import OF_THE_FUTURE, random_ltlf
from tests.support import reference
from tests.support.machines import reward_machine
from tests.support.strategies import OF_BOTH

GOES_ON = {}
TIME_OUT = {"truncated": True}
DEATH = {"end": True}


def verdict(task, steps, ending=GOES_ON, **rules):
    """Whether a run is finished, failed or open after steps such as "a _ bc". No earlier step may end it."""
    monitor = sattl.Monitor(parse_ltlf(task) if isinstance(task, str) else task, **rules)
    *earlier, last = (set(step) - {"_"} for step in steps.split())
    for label in earlier:
        monitor.step(label)
        assert not monitor.finished and not monitor.failed
    step = monitor.step(last, **ending)
    return "finished" if step.finished else "failed" if step.failed else "open"


def stored(formula, tmp_path):
    (tmp_path / "dfa.json").write_text(json.dumps(dfa_record(sattl.compile_dfa(formula))))
    return sattl.load_automaton(tmp_path / "dfa.json")


MET = [  # each is finished at the last of its steps, and no sooner
    ("F a", "_ a"),
    ("!c U a", "_ a"),
    ("!c W a", "_ a"),
    ("a R !c", "_ a"),
    ("F a & F b & G !c", "b _ a"),
    ("F a & G b", "b ab"),
    ("F a | G !b", "_ a"),
    ("F a & (!b W c)", "_ a"),
    ("F a & G(a -> G !b)", "b a"),
    ("F(a & X F b)", "ab _ b"),
    ("F(a & X b)", "a _ a b"),
    ("F(a & F[0:5] b)", "a _ b"),
    ("F(a & F[0:5] b)", "_ ab"),
    ("F[0:10] a", "_ _ a"),
    ("F[1:2] a", "a a"),
    ("G[0:2] a", "a a a"),
    ("F G[0:1] a", "a _ a a"),
    ("F a & G[0:2] !b", "a _ _"),
    ("F a & G(a -> X b)", "a b"),
    ("F a & G(a -> X !b)", "a _"),
    ("F a & G(b -> X c)", "b ac"),
    ("F a & G(b -> X !b)", "b a"),
    ("F a & G(b -> X !b)", "ab _"),
]
MET_BY_ITS_TEXT = [  # a DFA alone does not tell these from recurrence
    ("F a & G(b -> F c)", "_ a"),
    ("F a & G(b -> F c)", "b a c"),
    ("F a & G(b -> F[0:2] c)", "b a c"),
    ("F a & G(b -> F !b)", "b ab _"),
    ("F a & G(b -> X G !b)", "b a"),
    ("F a & G(b -> (!a U c))", "b c a"),
    ("F a & G(b -> G F c)", "_ a"),
    ("(F a -> F b) & F c", "a c b"),
    ("F a & ((F b) W c)", "a b bc"),
    ("F(a & F b & G !c)", "a _ b"),
]
JUDGED_AT_THE_END = [  # each holds on its steps, and is not finished by them
    ("G a", "a a"),
    ("F G a", "_ a a"),
    ("G F a", "_ a a"),
    ("a U G b", "a b b"),
    ("G(a -> F b)", "a b"),
    ("G F a & G F b", "ab ab"),
    ("F a & G F b", "a b b"),
    ("F a & F G b", "a b b"),
    ("F a & G F[0:2] b", "a b b"),
    ("F a & G(b | X b)", "a b b"),
    ("F(a & G !b)", "a _"),
    ("F(a & X G b)", "a b b"),
    ("F(a & X(0))", "_ a"),
    ("F a | G b", "b b"),
    ("a W b", "a a"),
]
OWING = [  # each holds on its steps only by a weak next
    ("F[0:10] a", "_ _"),
    ("G[0:3] a", "a a"),
    ("X a", "_"),
    ("F(a & X b)", "a"),
    ("F(a & X F b)", "_ a"),
    ("F(a & F[0:5] b)", "a _"),
    ("G(a -> X b)", "_ a"),
    ("G(a -> X !b)", "_ a"),
    ("G(a -> !X[!] b)", "_ a"),
    ("G(a -> F[0:3] b)", "a _"),
    ("F a & G(a -> X b)", "_ a"),
    ("F a & G[0:5] !b", "a _"),
]


@pytest.mark.parametrize(("text", "steps"), MET + MET_BY_ITS_TEXT)
def test_a_goal_finishes_it_once_nothing_is_owed(text, steps):
    for task in (parse_ltlf(text), sattl.compile_dfa(parse_ltlf(text))):
        assert [verdict(task, steps, ending) for ending in (GOES_ON, TIME_OUT, DEATH)] == ["finished"] * 3


@pytest.mark.parametrize(("text", "steps"), JUDGED_AT_THE_END)
def test_invariants_staying_and_recurrence_are_judged_at_the_end(text, steps):
    assert [verdict(text, steps, ending) for ending in (GOES_ON, TIME_OUT, DEATH)] == ["open", "finished", "finished"]


@pytest.mark.parametrize(("text", "steps"), OWING)
def test_only_a_time_out_discharges_a_weak_next(text, steps, tmp_path):
    formula = parse_ltlf(text)
    for task in (formula, sattl.compile_dfa(formula), stored(formula, tmp_path)):
        assert [verdict(task, steps, ending) for ending in (GOES_ON, TIME_OUT, DEATH)] == ["open", "finished", "failed"]


def test_a_stored_dfa_finishes_as_its_formula_does(tmp_path):
    for text, steps in MET:
        assert verdict(stored(parse_ltlf(text), tmp_path), steps) == "finished", text
    for text, steps in JUDGED_AT_THE_END:
        task = stored(parse_ltlf(text), tmp_path)
        assert [verdict(task, steps, ending) for ending in (GOES_ON, TIME_OUT)] == ["open", "finished"], text
    for text, steps in JUDGED_AT_THE_END[:6]:
        assert verdict(stored(parse_ltlf(text), tmp_path), steps, DEATH) == "finished", text


@pytest.mark.parametrize(
    ("text", "steps", "expected"),
    [
        ("O a & H !b", "_ a", "finished"),
        ("O(b & Y O a)", "a _ b", "finished"),
        ("F(b & O a)", "b a b", "finished"),
        ("F c & G(b -> O a)", "a b c", "finished"),
        ("F c & G(b -> O a)", "b", "failed"),
        ("H !b", "_ _", "open"),
        ("b & O a", "a b", "open"),
        ("F a & G(a -> WX b)", "a", "open"),
    ],
)
def test_past_operators(text, steps, expected):
    assert verdict(parse_ltlf(text, "ltlf2dfa"), steps) == expected


@pytest.mark.parametrize(
    "text", ["-c U a ; -c U b", "(F a || F b) ; F c", "F a ; G -b", "F a || G -b", "-c U (a | end)"]
)
def test_a_translation_is_finished_when_its_sattl_is(text):
    translation = sattl.to_ltlf(text)
    for trace in reference.all_traces("abc", 3):
        task = sattl.Monitor(text, stop_at_violation=True)
        ltlf = sattl.Monitor(translation)
        for length, label in enumerate(trace, 1):
            ours, theirs = (monitor.step(label, truncated=length == 3) for monitor in (task, ltlf))
            if ours.failed or (ours.finished and not ours.completed):
                break
            assert ours.finished == theirs.finished, trace


def test_the_rule_can_be_chosen():
    assert verdict("F G a", "_ a", finish="first") == verdict("F[0:10] a", "_", finish="first") == "finished"
    assert verdict("F a & G !b", "a _", finish="end") == "open"
    assert verdict("F a & G !b", "a b", finish="end") == verdict("F[0:10] a", "_", DEATH, finish="end") == "failed"
    assert verdict("F a", "_ a", finish="end") == "finished"  # nothing can change the verdict


@pytest.mark.parametrize("operators", [OF_THE_FUTURE, OF_BOTH], ids=["future", "past too"])
def test_whatever_is_finished_satisfies_the_formula_and_owes_nothing(operators, tmp_path):
    rng = Random(0)
    stopped = owing = 0
    for _ in range(150):
        formula = random_ltlf(rng, rng.randint(2, 10), "ab", operators)
        machine, loaded = (sattl.Monitor(task).machine for task in (formula, stored(formula, tmp_path)))
        for _ in range(6):
            state, loaded_state, trace = machine.start, loaded.start, []
            for label in rng.choices(reference.letters("ab"), k=5):
                trace.append(label)
                satisfied = reference.holds(formula, trace, 0)
                owes_nothing = reference.holds(formula, trace, 0, past_the_end=False)
                assert machine.step(state, label, truncated=True)[1].finished == satisfied
                assert machine.step(state, label, end=True)[1].finished == owes_nothing
                assert loaded.step(loaded_state, label, truncated=True)[1].finished == satisfied
                assert satisfied or not loaded.step(loaded_state, label, end=True)[1].finished
                state, step = machine.step(state, label)
                loaded_state, loaded_step = loaded.step(loaded_state, label)
                assert (owes_nothing or not step.finished) and (satisfied or not loaded_step.finished)
                stopped += step.finished
                owing += satisfied and not owes_nothing
                if step.finished or step.failed or loaded_step.finished:
                    break
    assert stopped > 100 and owing > 20


@pytest.mark.parametrize("text", ["F(a & X F b)", "F[0:2] a", "F a & G(a -> X b)", "F a & G(b -> X !b)"])
def test_a_written_reward_machine_finishes_when_the_formula_does(cli, text):
    written = reward_machine(cli("compile", "--ltlf", "spot", text, "--format", "rm").stdout)
    for trace in reference.all_traces("ab", 3):
        ours, theirs = sattl.Monitor(parse_ltlf(text)), sattl.Monitor(written)
        for label in trace:
            one, other = ours.step(label), theirs.step(label)
            assert (one.reward, one.finished, one.failed) == (other.reward, other.finished, other.failed)


@pytest.mark.parametrize("text", ["G a", "F G a", "G F a", "F a | G !b"])
def test_what_is_judged_at_the_end_is_not_written_as_a_reward_machine(cli, text):
    assert "judged at the end" in cli("compile", "--ltlf", "spot", text, "--format", "rm").stderr
    assert cli("compile", "--ltlf", "spot", text, "--format", "rm", "--finish", "first").exit_code == 0


@pytest.mark.parametrize(
    ("text", "trace", "satisfied", "finished_at"),
    [
        ("F G a", "{} {a} {}", False, None),
        ("F G a", "{} {a} {a}", True, 3),
        ("F(a & X F b)", "{a} {b} {}", True, 2),
        ("G(a -> X b)", "{} {a}", True, 2),
    ],
)
def test_check_counts_a_traces_end_as_a_time_out(cli, text, trace, satisfied, finished_at):
    (result,) = json.loads(cli("check", "--ltlf", "spot", text, "--trace", trace, "--json").stdout)["traces"]
    assert (result["satisfied"], result["finished_at"]) == (satisfied, finished_at)
