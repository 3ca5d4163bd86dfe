import json
import subprocess
import sys
from timeit import timeit

import pytest


def test_parse_loads_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "sattl", "parse", "-a U b"], capture_output=True, text=True
    )
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert (done.returncode, "lark" in loaded, loaded & {"torch", "gymnasium", "numpy", "rich"}) == (0, True, set())


def test_a_missing_extra_is_named():
    hide = "import sys; sys.modules.update(torch=None, pydantic=None, scipy=None); from sattl.cli import main; main()"
    run = lambda *args: subprocess.run([sys.executable, "-c", hide, *args], capture_output=True, text=True)  # noqa: E731
    for refused in (run("train"), run("eval", "somewhere")):
        assert refused.returncode == 2
        assert 'pip install ".[train]"' in refused.stderr
    assert "needs the extra 'train'" in run("--help").stdout
    assert run("run", "planner", "F axe").returncode == 0


@pytest.mark.parametrize("text", ["-lava U +key", "-hazard U +key", "-(+a | +b) U +c"])
def test_a_formula_may_start_with_a_dash_or_come_from_elsewhere(cli, tmp_path, text):
    (tmp_path / "f").write_text(f"# comment\r\n{text}\r\n", encoding="utf-16")
    results = [
        cli("parse", text, "--json"),
        cli("parse", "--json", f"@{tmp_path}/f"),
        cli("parse", "-", "--json", input=text),
    ]
    assert [json.loads(result.stdout)["formula"] for result in results] == [text] * 3


def test_translate_prints_one_line_and_reports_renaming(cli):
    assert cli("translate", "-lava U +key ; G door").stdout == "!lava U (key & X[!] G door)\n"
    assert cli("translate", "F key ; G door", "--semantics", "chop").stdout == "F(key & X[!] F(door U X(0)))\n"
    result = cli("translate", 'F Gold ; F "a b"', "--dialect", "ltlf2dfa")
    assert result.stdout == "F(gold & X F a_b)\n"
    assert '{"Gold": "gold", "a b": "a_b"}' in result.stderr
    assert cli("translate", "X a", "--ltlf", "spot", "--dialect", "ltlf2dfa").stdout == "WX a\n"


def test_check_explains_and_names_the_step_where_readings_part(cli):
    result = cli("check", "-lava U +key ; -water U +door", "--trace", "{key} {water} {} {} {door}")
    assert result.exit_code == 1
    assert result.stdout.splitlines()[2:4] == [
        "  step 2       -1.00  {water} violates -water U +door",
        "  steps 3-4    -0.10  safe",
    ]
    assert "next-step fails at step 2" in result.stderr


def test_finished_and_satisfied_are_different_things(cli):
    formula = "(F a ; F b) || (F c ; F d)"
    result = cli("check", formula, "--trace", "{a} {c} {d}", "--trace", "{a} {b}", "--summary")
    assert result.stdout.splitlines()[-1] == "2 traces: 2 satisfied, 1 finished, 1 finished without violation"
    assert "Still owed: true U +b" in cli("check", formula, "-", input="a\nc\nd\n").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["parse", "a U"], "line 1, column 4"),
        (["parse", "@missing"], "cannot read missing"),
        (["prase"], "Did you mean 'parse'"),
        (["translate", "F a", "--sematics", "chop"], "--semantics"),
        (["check", "F a"], "no trace"),
        (["check", "F a", "missing.txt"], "cannot read missing.txt"),
        (["check", "F a", "--trace", "a b"], "one step or several"),
        (["check", "-", "-"], "only once"),
        (["compile", "F a", "--out", "missing/a.json"], "cannot write"),
        (["compile", "F a", "--format", "png"], "--out"),
        (["compile", "F a", "--task-automaton", "--format", "hoa"], "rewards"),
        (["lint", "Fa", "--ltlf", "ltlf2dfa"], "write F a"),
    ],
)
def test_bad_input_exits_2_with_the_cause(cli, arguments, cause):
    result = cli(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


@pytest.mark.trained
def test_bench_measures_what_it_can_and_says_what_it_cannot(cli, monkeypatch):
    monkeypatch.setattr("sattl_envs.bench.STEPS", 1)
    monkeypatch.setattr("sattl_agents.bench.seconds_per_call", lambda call, budget: timeit(call, number=1))

    def stages(*args):
        rows = json.loads(cli("bench", "--seconds", 0.001, "--json", *args).stdout)["results"]
        return {row["stage"]: row["value"] for row in rows}

    own = stages("-lava U key")
    assert {"parse", "translate", "compile DFA", "step", "step as LTLf in a batch", "check"} <= own.keys()
    assert all(value > 0 for value in own.values())
    assert stages("--ltlf", "ltlf2dfa", "G(a -> X b)").keys() == {
        "parse",
        "step",
        "step in a batch",
        "compile DFA",
        "check",
    }
    rest = stages("--only", "worlds", "--only", "training")
    assert rest["1,024 in tiles"] > 0 < rest["train predinet-lg on cpu"]
    assert (rest["train match-lg on cuda"] is None) != pytest.importorskip("torch").cuda.is_available()


@pytest.mark.parametrize(
    "arguments",
    [
        ["check", "-lava U key ; -water U door", "--trace", "{key} {water} {door}"],
        ["check", "G -crash", "--trace", "{} {} {crash}"],
        ["equiv", "F key ; -water U door", "F key ; F door"],
    ],
    ids=["a later task", "the last step", "equiv"],
)
def test_every_safety_condition_counts_unless_chop_is_asked_for(cli, arguments):
    assert cli(*arguments).exit_code == 1
    assert cli(*arguments, "--semantics", "chop").exit_code == 0


@pytest.mark.parametrize("command", ["parse", "lint"])
def test_an_invariant_needs_no_note(cli, command):
    result = cli(command, "F key ; G -hole")
    assert (result.exit_code, result.stderr) == (0, "")
