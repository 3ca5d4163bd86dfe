"""Large inputs, in a process with 4 GB of address space. How long they take is in benchmarks/."""

import json
import pickle
import subprocess
import sys

import pytest

import sattl

resource = pytest.importorskip("resource")

DEPTH = 2000  # twice Python's limit on recursion


def capped(*args):
    cap = lambda: resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))  # noqa: E731
    return subprocess.run([sys.executable, "-m", "sattl", *args], capture_output=True, text=True, preexec_fn=cap)


def chain(length):
    return " ; ".join(f"-h{i} U g{i}" for i in range(length))


def test_nine_thousand_tasks_are_checked(tmp_path):
    (tmp_path / "formula").write_text(chain(9000))
    (tmp_path / "trace").write_text("".join(f"g{i}\n" for i in range(9000)))
    done = capped("check", f"@{tmp_path}/formula", tmp_path / "trace", "--json")
    assert (done.returncode, json.loads(done.stdout)["traces"][0]["return"]) == (0, 9000)


def test_an_exponential_dfa_is_refused():
    done = capped("compile", chain(40))
    assert done.returncode == 2
    assert "--max-states" in done.stderr


@pytest.mark.parametrize("command", [["compile"], ["lint"], ["verify"], ["equiv", "F g0"]], ids=lambda words: words[0])
def test_a_refusal_says_what_to_use_instead(cli, command):
    arguments = [*command, chain(12), "--max-states", 1000]
    refusal = cli(*arguments)
    assert refusal.exit_code == 2
    assert all(way in refusal.stderr for way in ("sattl check", "--task-automaton", "--semantics chop"))
    assert cli(*arguments, "--semantics", "chop").exit_code < 2
    assert cli("compile", chain(12), "--max-states", 1000, "--task-automaton").exit_code == 0
    assert "chop" not in cli(*command, chain(12).replace(";", "||"), "--max-states", 1000).stderr


@pytest.mark.parametrize(
    "text",
    [
        "".join(f"(F a{i} {'||' if i % 2 else ';'} " for i in range(DEPTH)) + "F z" + ")" * DEPTH,
        "F " + "".join(f"-(a{i} {'&|'[i % 2]} " for i in range(DEPTH)) + "z" + ")" * DEPTH,
    ],
    ids=["tasks", "conditions"],
)
def test_deep_nesting_needs_no_recursion(cli, text):
    formula, trace = sattl.parse(text), [{"a0"}, {"a1"}]
    assert pickle.loads(pickle.dumps(formula)) == sattl.parse(str(formula))
    assert (
        sattl.satisfies(formula, trace) == sattl.satisfies(sattl.parse_ltlf(str(sattl.to_ltlf(formula))), trace) is True
    )
    assert cli("check", text, "--trace", "{a0} {a1}").exit_code == 0
    assert cli("parse", text).exit_code == cli("parse", text, "--json").exit_code == 0


def test_exponential_text_is_refused_and_the_limits_can_be_raised(cli):
    text = " ; ".join(["(F a || F b)"] * 11)
    assert "--max-length" in cli("translate", " ; ".join([text] * 9)).stderr
    assert "--max-sequences" in cli("parse", text, "--sequences").stderr
    assert (
        len(json.loads(cli("parse", text, "--sequences", "--max-sequences", 2048, "--json").stdout)["sequence_list"])
        == 2048
    )
    assert cli("compile", chain(5), "--max-states", 20).exit_code == 2
    assert cli("compile", chain(5), "--max-states", 200).exit_code == 0
    assert "--max-length" in cli("compile", chain(5), "--format", "dot", "--max-length", 50).stderr
