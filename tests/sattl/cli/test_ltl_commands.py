"""The commands under --ltl."""

import json

import pytest

import sattl


@pytest.mark.parametrize(
    ("formula", "arguments", "code", "words"),
    [
        ("GF a & G !c", ["--trace", "{b}", "--cycle", "{a} {}"], 0, "satisfied (1 step, then 2 for ever)"),
        ("GF a & G !c", ["--cycle", "{b}"], 1, "violated (0 steps, then 1 for ever)\n  Fails G F a\n"),
        ("GF a & G !c", ["--trace", "{a} {a}"], 3, "still open"),
        ("GF a & G !c", ["--trace", "{a} {c} {}", "--trace", "{a}"], 1, "{c}, settles it.\n  Fails G !c\n"),
        ("F a", ["--trace", "{} {a} {}"], 0, "satisfied (3 steps, decided at step 2)"),
        ("F a", ["--trace", "{} {}"], 3, "still open"),
        ("G(a -> F b) & G !b", ["--trace", "{a}"], 1, "violated (1 step, decided at step 1)"),
        ("GF a", ["--cycle", ""], 2, "needs a step"),
        ("GF a", ["--trace", "{a}", "--ltlf", "spot"], 2, "not both"),
    ],
)
def test_check_says_no_more_than_a_trace_shows(cli, formula, arguments, code, words):
    done = cli("check", "--ltl", formula, *arguments)
    assert (done.exit_code, words in done.output) == (code, True), done.output


def test_check_reads_a_log_and_each_line(cli, tmp_path):
    (tmp_path / "log.csv").write_text("episode,ask,reply\n1,1,0\n1,0,1\n2,1,0\n")
    (tmp_path / "rules").write_text("F reply\nG !reply\n")
    done = cli("check", "--ltl", "F reply", tmp_path / "log.csv", "--json")
    assert json.loads(done.stdout)["summary"] == {"traces": 2, "satisfied": 1, "violated": 0, "open": 1}
    assert cli("check", "--ltl", f"@{tmp_path}/rules", tmp_path / "log.csv", "--each-line").exit_code == 1
    assert cli("check", "F a", "--cycle", "{a}").exit_code == 2


def test_equiv_gives_a_lasso(cli):
    first, second = "GF a & GF b", "GF(a & b)"
    lasso = json.loads(cli("equiv", "--ltl", first, second, "--json").stdout)["only_first"]
    verdicts = [sattl.satisfies(sattl.parse_ltl(one), lasso["prefix"], cycle=lasso["cycle"]) for one in (first, second)]
    assert verdicts == [True, False]
    assert cli("equiv", "--ltl", first, "GF(a & F b)").exit_code == 0
    assert [cli("equiv", "--ltl", second, "false", *flag).exit_code for flag in ([], ["--exclusive"])] == [1, 0]


def test_lint_parse_translate_and_bench(cli):
    assert "'F a' in 'G F a & F a' changes no verdict" in cli("lint", "--ltl", "GF a & F a").stdout
    assert "unsatisfiable" in cli("lint", "--ltl", "FG a & GF !a").stdout
    assert cli("lint", "--ltl", "GF a & GF b").stdout.endswith("satisfies it: {a} {b} for ever\n")
    assert [row["type"] for row in json.loads(cli("parse", "--ltl", "X a", "--json").stdout)["tree"]][1] == "next"
    assert cli("translate", "--ltl", "a -> b U c").stdout == "a -> (b U c)\n"
    assert cli("translate", "--ltl", "GF a", "--dialect", "ltlf2dfa").exit_code == 2
    assert "Büchi" in cli("bench", "--ltl", "GF a", "--seconds", 0.001).stdout


def test_compile_writes_what_loads_back(cli, tmp_path):
    for name in ("stay.hoa", "stay.json"):
        cli("compile", "--ltl", 'FG "in zone"', "--out", tmp_path / name)
        assert sattl.load_automaton(tmp_path / name).accepts([set()], [{"in zone"}])
    assert '0 -> 1 [style=dashed, label="jump"]' in cli("compile", "--ltl", "FG a", "--format", "dot").stdout
    assert cli("compile", "--ltl", "FG a", "--format", "rm").exit_code == 2
