import json
import tracemalloc
from random import Random

import pytest

import sattl
from sattl.logic.generation import random_ltlf
from sattl.logic.labels import format_trace
from tests.support import reference
from tests.support.strategies import AWKWARD_NAMES

FORMULA = "-lava U key ; F door"
REWARDS = [-0.05, -1, 1, 1]  # of {} {lava} {key, wood} {door}
CLEAN = {
    "braces.txt": "{}\n{lava}\n{key, wood}\n{door}\n",
    "bare.txt": "\n# a comment\n{}\n lava \nkey wood\ndoor,\n\n\n",
    "one-line.txt": "{} {lava} {key,wood} {door}",
    "python.txt": "set()\n{'lava'}\n['key', 'wood']\n{\"door\"}\n",
    "lists.json": '[[], ["lava"], ["key", "wood"], ["door"]]',
    "lists.jsonl": '[]\n["lava"]\n["key", "wood"]\n\n["door"]\n',
    "objects.json": '[{}, {"lava": true, "key": false}, {"key": 1.0}, {"door": 1, "reward": 0.5}]',
    "objects-without-suffix": '{"lava": 0}\n{"lava": 1}\n{"key": true}\n{"door": "TRUE"}',
    "records.json": '[{"t":0,"event":null},{"t":1,"event":"lava"},{"t":2,"event":["key"]},{"t":3,"event":"door"}]',
    "truths.csv": "step,lava,key,door\n0,0,0,0\n1,1,0,0\n2,0,1,0\n3,0,0,1\n",
    "excel.csv": "My trace;;\n;;\nlava; key ;door\nFALSE;FALSE;FALSE\n"
    "TRUE;FALSE;FALSE\n;;\nFALSE;TRUE;FALSE\n0,0;0;1,0\n;;\n",
    "capitals.csv": "LAVA,Key,info/Door\nN,n,F\nY,n,F\nN,y,F\nN,n,T\n",
    "declared.csv": "sep=|\nlava|key|door\n0|0|0\n1|0|0\n0|1|0\n0|0|1\n",
    "pandas.csv": ",lava,key,door,reward\n0,0.0,False,0,0.5\n1,1.0,False,0,2\n2,0.0,True,0,3\n3,0.0,False,1,4\n",
    "unicode-text.txt": "lava\tkey\tdoor\n0\t0\t0\n1\t0\t0\n0\t1\t0\n0\t0\t1\n",
    "events.csv": 'time,event\n0.5,\n1.0,lava\n1.5,"key, wood"\n2.0,door\n',
    "events.tsv": "step\tseen\n1\t\n2\tlava\n3\tkey,wood\n4\tdoor\n",
    "column.csv": "Events\nEvent\n{}\nlava\nkey,wood\ndoor\n",
    "column.txt": "event\n{}\nlava\nkey\ndoor\n",
    "headerless.csv": "{}\nlava\nkey\ndoor\n",
}


@pytest.mark.parametrize("name", CLEAN)
def test_every_format_however_it_is_encoded(check, name):
    for encoding, newline in [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-16-be", "\r")]:
        result = check(name, CLEAN[name].replace("\n", newline).encode(encoding))
        assert (result.exit_code, result.stderr) == (1, "")
        assert [trace["rewards"] for trace in result.traces] == [REWARDS]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "episode,step,event\n7,0,key\n7.0,1,door\n8,0,lava\n"),
        ("a.csv", "lava,key,door,Episode\n0,1,0,a\n0,0,1,a\n1,0,0,b\n"),
        ("a.json", '[[{"t": 0, "key": 1}, {"t": 1, "door": 1}], [{"t": 0, "lava": 1}]]'),
        ("a.json", '[[["key"], ["door"]], [["lava"]]]'),
        ("a.jsonl", '[["key"], ["door"]]\n[{"lava": true}]\n'),
        ("a.jsonl", '{"episode": 0, "key": 1}\n{"episode": 0, "door": 1}\n{"episode": 1, "lava": 1}\n'),
    ],
)
def test_many_traces_in_a_file(check, name, content):
    assert [(trace["steps"], trace["satisfied"]) for trace in check(name, content).traces] == [(2, True), (1, False)]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "lvaa,key,door\n0,1,0\n", "no column for the atom 'lava'. Did you mean 'lvaa'"),
        ("a.csv", "lava,key,door\n0,1,0\n,0,1\n", "line 3: the column 'lava' has ''"),
        ("a.csv", "lava,key,door\n0,1,0\n0.5,0,1\n", "'0.5'"),
        ("a.csv", "lava,key,door\n0,1,0\n0,0,0,1\n", "more cells"),
        ("a.csv", "lava,key,lava,door\n0,0,1,0\n0,1,0,0\n0,0,0,1\n", "disagrees"),
        ("a.csv", "episode,event\n1,key\nNaN,door\n", "has no value"),
        ("a.csv", "episode,event\n1,key\n#REF!,door\n", "only '#REF!'"),
        ("a.csv", "time,event\ns,name\n0,key\n", "'s' is not a time"),
        ("a.csv", "step,event\n1,door\n0,key\n", "goes back"),
        ("a.csv", "step,lava,key,door\n1,0,1,0\nTotal,0,1,1\n", "'Total'"),
        ("a.csv", "event\nkey\nevent\ndoor\n", "header appears again"),
        ("a.csv", "thing\nkey\ndoor\n", "--column"),
        ("a.csv", "step,seen,heard\n1,key,lava\n", "--column"),
        ("a.csv", "0,1,0\n0,0,1\n", "no column"),
        ("a.txt", "key\n-lava\n", "line 2: '-lava'"),
        ("a.txt", "key\nlava=0\n", "'lava=0'"),
        ("a.txt", '"key,lava"\n', "one name or a list"),
        ("a.txt", "{key\n", "never closed"),
        ("a.json", '["key", ["door"]]', "not a name"),
        ("a.json", '["key", "door"]', "one step or several"),
        ("a.json", '[["key"], ["door"]', "not valid JSON"),
        ("a.json", '{"lava": {"0": false}, "key": {"0": true}}', "orient='records'"),
        ("a.json", '{"trace": [["key"]]}', "no column"),
        ("a.json", '[{"lava": null}]', "true or false"),
        ("a.json", '[{"lava": true, "lava": false}, {"key": 1}, {"door": 1}]', "disagrees"),
        ("a.json", '[["key"], [["door"]]]', "mixed"),
        ("a.txt", "café\n".encode("cp1252"), "UTF-8"),
        ("a.xlsx", b"PK\3\4\x14\0\0\0\0\0", "not a text file"),
    ],
)
def test_what_could_be_misread_is_refused(check, name, content, cause):
    result = check(name, content)
    assert result.exit_code == 2
    assert cause in result.stderr
    assert name in result.stderr


@pytest.mark.parametrize(("name", "content"), [("a.txt", "soil\n\nkey\n"), ("a.csv", "event\nsoil\n  \nkey\n")])
def test_a_blank_line_is_an_error_only_if_it_matters(check, name, content):
    matters, harmless = check(name, content, formula="soil U key"), check(name, content, formula="F key")
    assert (matters.exit_code, harmless.exit_code) == (2, 0)
    assert "{}" in matters.stderr


def test_an_empty_cell_in_a_lone_column_is_a_step(check):
    assert check("a.csv", 'event\n""\nsoil\n""\nkey\n', formula="F key").verdicts == [(4, True)]
    assert "line 3" in check("a.csv", 'lava\n0\n""\n0\n', formula="G -lava").stderr


def test_an_empty_list_is_a_trace_in_json_and_a_step_in_json_lines(check):
    assert [check(name, "[]\n", formula="F -a").exit_code for name in ("a.json", "a.jsonl")] == [1, 0]


def test_a_named_column_and_names_with_spaces(check):
    table = "seen,heard\norange lava,key\nkey,key\n"
    assert check("a.csv", table, "--column", "seen", formula='-"orange lava" U key').traces[0]["rewards"] == [-1, 1]


def test_printed_traces_read_back(cli):
    formula = " ; ".join(f"false U {json.dumps(name)}" for name in AWKWARD_NAMES)
    assert cli("check", formula, "--trace", format_trace([{name} for name in AWKWARD_NAMES])).exit_code == 0


def test_ltlf_is_checked_without_its_dfa(cli):
    rng = Random(0)
    for _ in range(150):
        formula, trace = random_ltlf(rng, 10), rng.choices(reference.letters("abcd"), k=rng.randint(1, 6))
        result = cli("check", "--ltlf", "spot", formula, "--trace", format_trace(trace))
        assert result.exit_code == (not reference.holds(formula, trace, 0))
    huge = sattl.to_ltlf(" ; ".join(f"-h{i} U g{i}" for i in range(40)), "next-step")
    assert cli("check", "--ltlf", "spot", huge, "--trace", format_trace([{f"g{i}"} for i in range(40)])).exit_code == 0


@pytest.mark.parametrize(
    ("name", "head", "line"), [("a.txt", "", "lava\n"), ("a.csv", "event\n", "lava\n"), ("a.jsonl", "", '["lava"]\n')]
)
def test_memory_does_not_grow_with_the_trace(cli, tmp_path, name, head, line):
    peaks = []
    for steps in (15_000, 15_000, 60_000):
        (tmp_path / name).write_text(head + line * steps)
        tracemalloc.start()
        assert f"{steps:,} violations" in cli("check", FORMULA, tmp_path / name).stdout
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 200_000


def test_fuzzed_files_are_read_or_refused(check):
    rng, codes = Random(0), set()
    for _ in range(1200):
        name = rng.choice(list(CLEAN))
        content = bytearray(CLEAN[name].encode())
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(content) + 1)
            content[at : at + rng.choice([0, 1, 3, 40])] = rng.choices(
                b"{}[]\",;\t\n\r\\#'01: a\0\xff", k=rng.randint(0, 2)
            )
        result = check(name, bytes(content))
        assert (result.exit_code == 2) == ("Error: " in result.stderr)
        codes.add(result.exit_code)
    assert codes == {0, 1, 2}
