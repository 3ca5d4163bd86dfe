"""Logs as RL code and process-mining tools write them."""

import json
import tracemalloc
from random import Random

import pandas as pd
import pytest

from sattl.traces import episodes
from sattl.traces.sources.json_steps import read_values

SAFE = "-lava U key"


@pytest.mark.parametrize(
    "column", ["case:concept:name", "CaseID", "Case ID", "episode_index", "env_id", "Trace-Number"]
)
def test_the_usual_headers_split_traces(check, column):
    result = check("a.csv", f"{column},concept:name\nk1,open ticket\nk1,key\nk2,lava\n", formula=SAFE)
    assert (result.verdicts, result.stderr) == ([(2, True), (1, False)], "")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "lava,key,done\n0,0,0\n0,1,1\n1,1,0\n0,0,1\n1,0,0\n"),
        (
            "a.csv",
            "t,lava,key,terminated,truncated\n0,0,0,False,False\n1,0,1,True,False\n0,1,1,0,0\n1,0,0,0,1\n0,1,0,0,0\n",
        ),
        ("a.csv", "env,lava,key,done\n0,0,0,0\n1,1,1,0\n0,0,1,1\n0,1,0,0\n1,0,0,1\n"),
        ("a.csv", "episode,lava,key,done\n0,0,0,1\n0,0,1,0\n1,1,1,1\n1,0,0,0\n2,1,0,1\n"),
        ("a.jsonl", '{}\n{"key": 1, "done": true}\n{"key": 1}\n{"done": 1}\n{"lava": 1}\n'),
    ],
)
def test_an_ending_splits_traces_unless_a_name_tells_them_apart(check, name, content):
    assert check(name, content, formula=SAFE).verdicts == [(2, True), (2, True), (1, False)]


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_interleaved_traces_get_the_results_of_sorted_ones(check, name, monkeypatch):
    monkeypatch.setattr(episodes, "_BATCH", 7)
    rng = Random(0)
    rows = [
        {"case": rng.randrange(9), "t": t, "activity": rng.choice(["lava", "key", "door", "x y"])} for t in range(200)
    ]
    frame = pd.DataFrame(rows)
    mixed, apart = (
        check(name, part.to_csv() if name == "a.csv" else part.to_json(orient="records", lines=True)).traces
        for part in (frame, pd.concat([group for _, group in frame.groupby("case", sort=False)]))
    )
    assert mixed == apart and len(mixed) == 9 and sum(trace["steps"] for trace in mixed) == 200


def test_options_name_the_columns(check):
    table = "who,when,what,over\nann,2,lava,0\nbob,1,key,1\nann,3,key,0\nbob,1,wood,0\n"
    options = ["--episode", "who", "--column", "what", "--done", "over"]
    assert check("a.csv", table, *options, formula=SAFE).verdicts == [(2, False), (1, True), (1, False)]
    assert "goes back" in check("a.csv", table, "--column", "what", "--time", "when").stderr
    assert "Did you mean 'who'" in check("a.csv", table, "--episode", "woh", "--column", "what").stderr
    assert "no column 'ovr'" in check("a.jsonl", '{"over": 1}', "--done", "ovr").stderr
    whole = check("a.csv", "case,t,event\n1,2,wood\n2,1,key\n", "--episode", "", "--time", "", formula=SAFE)
    assert (whole.verdicts, whole.stderr) == ([(2, True)], "")


@pytest.mark.parametrize(
    ("times", "is_in_order"),
    [
        (["2024-05-03 09:00:00", "2024-05-01 09:00:00"], False),
        (["2024-05-01T09:00:00+02:00", "2024-05-01T08:00:00Z"], True),
        (["2024-05-01T09:00:00-02:00", "2024-05-01T10:00:00Z"], False),
        (["2024/05/03 09:00", "2024/04/06 09:00"], False),
        (["30-12-2010 11:02", "05-01-2011 15:12", "01-02-2011 10:00"], True),
        (["01/02/2024", "02/01/2024"], True),
        (["01/02/2024", "02/01/2024", "01/03/2024"], False),
        (["3 May 2024", "1 May 2024"], False),
        (["1,5", "0,5"], False),
        (["2", "NaN", "1"], False),
        (["23:59", "00:01"], True),
        (["10:00:05", "10:00:01"], False),
    ],
)
def test_dates_are_checked_for_order(check, times, is_in_order):
    result = check("a.csv", "time;event\n" + "".join(f"{time};key\n" for time in times), formula="F key")
    assert (result.exit_code, "goes back" in result.stderr) == ((0, False) if is_in_order else (2, True))


@pytest.mark.parametrize("activity", ["read report 2", "O_Sent (mail and online)", "a, b; c", "[x] <5>", "#1", "it's"])
def test_an_activity_is_one_name(check, activity):
    table = pd.DataFrame({"case": 1, "activity": [activity, "accept"]}).to_csv(index=False)
    for formula in ("F accept", f"false U {json.dumps(activity)}"):
        result = check("a.csv", table, formula=formula)
        assert (result.verdicts, result.stderr) == ([(2, True)], "")


@pytest.mark.parametrize(
    ("column", "cell", "options", "code", "said"),
    [
        ("activity", "payment declined", [], 2, "--cells name or list"),
        ("activity", "payment declined", ["--cells", "name"], 1, ""),
        ("activity", "payment declined", ["--cells", "list"], 0, ""),
        ("activity", "{payment, refund}", [], 0, ""),
        ("event", "payment declined", [], 2, "--cells name or --cells list"),
        ("event", "payment, refund", [], 0, ""),
        ("labels", "payment refund", [], 0, ""),
        ("event", "read report 2", [], 1, ""),
        ("event", "payment (late)", [], 2, "--cells name"),
    ],
)
def test_a_cell_that_could_be_one_name_or_several_is_refused_if_that_matters(check, column, cell, options, code, said):
    result = check("a.csv", f"case;{column}\n1;{cell}\n", *options, formula="F payment")
    assert result.exit_code == code and said in result.stderr and bool(said) == bool(result.stderr)


def test_what_names_a_case(check):
    assert len(check("a.csv", "case,activity\nMZ,key\nNA,key\nNone,key\n").traces) == 3
    assert len(check("a.csv", "case,activity\n007,key\n7,key\n7.0,key\nA-7,key\n").traces) == 3


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", '{"key": false, "loss": NaN}\n{"key": true, "loss": -Infinity}\n'),
        ("a.json", '[{"x": 1e99999999999999999999}, {"key": true, "x": ' + "9" * 5000 + "}]"),
        (
            "a.jsonl",
            '{"key": 0, "x": 1, "x": 2, "y": ' + "[" * 99 + "]" * 99 + '}\n{"key": 1, "x": "' + "y" * 300_000 + '"}',
        ),
        ("a.csv", "key,x\n0," + "y" * 300_000 + "\n1,#DIV/0!\n"),
        ("a.csv", "case,activity,resource\n1,open,Zoë\n1,key,José\n".encode("cp1252")),
    ],
    ids=["NaN", "huge numbers", "long JSON", "a long cell", "Latin-1"],
)
def test_an_unused_column_refuses_nothing(check, name, content):
    assert check(name, content, formula="F key").verdicts == [(2, True)]


@pytest.mark.parametrize(
    ("atom", "step"),
    [
        ("speed > 3", 3),
        ("speed>=3", 2),
        ("speed == 3.2", 3),
        ("speed != -1.5", 2),
        ("speed < -1e0", 1),
        ("speed <= -2", None),
    ],
)
def test_a_quoted_atom_compares_a_column(check, atom, step):
    for name, content in [
        ("a.csv", "step,speed\n0,-1.5\n1,3\n2,3.2\n"),
        ("a.txt", "step;speed\n0;-1,5\n1;3\n2;3,2\n"),
        ("a.jsonl", '{"speed": -1.5}\n{"speed": 3}\n{"speed": 32e-1}\n'),
    ]:
        (trace,) = check(name, content, formula=f'F "{atom}"').traces
        assert trace["decided_at"] == step


def test_comparisons_beside_events_and_where_they_cannot_be_made(check):
    big = 'F (pay & "amount > 100")'
    assert check("a.csv", "case,activity,amount\n1,pay,\n1,ask,500\n2,pay,101\n", formula=big).verdicts == [
        (2, False),
        (1, True),
    ]
    assert check("a.csv", "amount > 100,amount,pay\n0,500,1\n", formula=big).verdicts == [(1, False)]
    for cell in ("", "NaN", "1,234", "much"):
        assert "cannot be compared" in check("a.csv", f"pay;amount\n1;{cell}\n", formula=big).stderr
    assert "Did you mean 'amuont'" in check("a.csv", "pay,amuont\n1,3\n", formula=big).stderr
    assert check("a.csv", "activity,case:AMOUNT\npay,500\n", formula=big).verdicts == [(1, True)]
    assert "no column for the atom 'amount > 100'" in check("a.csv", "activity\npay\n", formula=big).stderr
    assert "Did you mean 'amuont'" in check("a.jsonl", '{"pay": 1, "amuont": 500}', formula=big).stderr


def test_events_and_truth_values_in_one_object_are_both_read(check):
    assert check("a.jsonl", '{"key": false, "event": "lava"}\n{"key": true}\n', formula=SAFE).verdicts == [(2, False)]


def test_check_reads_what_run_writes(cli, check):
    formula = "-lava U axe ; F sword"
    runs = [cli("run", player, formula, "--json", "--seed", 0).stdout for player in ("planner", "random")]
    result = check("a.jsonl", "".join(runs), formula=formula)
    assert result.stderr.count("Warning") == 0
    for run, trace in zip(map(json.loads, runs), result.traces, strict=True):
        assert all(run[key] == pytest.approx(trace[key]) for key in ("satisfied", "finished", "violations", "return"))


def test_xes_is_named(check):
    assert "no XES log" in check("page.xml", '<?xml version="1.0"?>\n<html></html>\n').stderr


def test_names_reach_the_terminal_quoted_and_escaped(cli, tmp_path):
    (tmp_path / "a.csv").write_text(
        'case,activity\n"1: satisfied\n\x1b[2J","\x1b[31m\u202e"\nb c,a\n', encoding="utf-8"
    )
    result = cli("check", "false U a", tmp_path / "a.csv", color=True)
    assert r'case "1: satisfied\n\u001b[2J": ' in result.output and 'case "b c": ' in result.output
    assert "\x1b[2J" not in result.output and "\u202e" not in result.output
    (tmp_path / "a.csv").write_text("\x1b[2J,key\n0,1\n")
    assert "\x1b" not in cli("check", SAFE, tmp_path / "a.csv", color=True).output


def test_json_is_read_alike_however_it_is_cut():
    text = (
        " [[" + ", ".join(json.dumps({"a": "x" * n, "b": [1.25, None, "\n"]}) for n in range(0, 200, 9)) + "], [[]]] []"
    )
    whole = list(read_values(iter([text])))
    assert [place[:2] for place in whole] == [(2, True), *[(2, False)] * 22, (2, True), (0, False)]
    for size in (1, 7, 64, 100):
        assert list(read_values(text[at : at + size] for at in range(0, len(text), size))) == whole


def test_memory_does_not_grow_with_interleaved_traces(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(episodes, "_BATCH", 500)
    peaks = []
    for steps in (12_000, 12_000, 48_000):
        (tmp_path / "a.csv").write_text("env,event\n" + "0,lava\n1,wood\n" * (steps // 2))
        tracemalloc.start()
        assert f"{steps // 2:,} violations" in cli("check", SAFE, tmp_path / "a.csv").stdout
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 200_000
