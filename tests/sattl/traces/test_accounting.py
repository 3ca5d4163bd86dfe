"""Before any verdict, the reader accounts for every atom and every row."""

import csv
import io
import json
from collections import Counter
from random import Random

import pytest

SAFE = "-lava U key"


@pytest.fixture
def log(check):
    """Checks a log whose rows are given with ` / ` between them."""

    def log(rows, *options, formula=SAFE):
        name = "a.jsonl" if rows.startswith("{") else "a.csv"
        return check(name, rows.replace(" / ", "\n") + "\n", *options, formula=formula)

    return log


def verdicts(result):
    return [satisfied for _, satisfied in result.verdicts]


@pytest.mark.parametrize(
    "rows",
    [
        "event,lava / start, / move,1 / key,0",
        "event,lava / move,Y / key,N",
        "event,Lava / start,1 / key,0",
        "event,info/lava / start,1 / key,0",
        "event / LAVA / Key.",
        "activity,event / walk,lava / key,",
        "event,event.1 / walk,lava / key,",
        '{"key": false, "info": {"lava": true}} / {"key": true, "info": {"lava": false}}',
        '{"event": "walk", "next": {"info": {"events": ["lava"]}}} / {"event": "key"}',
        '{"event": {"type": "lava"}} / {"event": {"type": "key"}}',
    ],
)
def test_an_atom_is_read_wherever_it_is_stated(log, rows):
    result = log(rows)
    assert (verdicts(result), result.files[0]["never_held"]) == ([False], [])


def test_naming_the_events_leaves_the_flags_bound(log):
    assert verdicts(log("what,lava / move,1 / key,0", "--column", "what")) == [False]


def test_spelling_is_free_unless_the_formula_has_both_spellings(log):
    assert verdicts(log("OrangeLava,key / 1,0 / 0,1", formula='-"orange lava" U key')) == [False]
    assert verdicts(log("a,A / 1,0", formula="F (a & -A)")) == [True]
    assert log("activity / p1_11 / p11_1", formula="F p11_1").traces[0]["decided_at"] == 2


@pytest.mark.parametrize(
    ("rows", "cause", "options", "then"),
    [
        ("key,label / 0,train / 1,train", "no column for the atom 'lava'", ["--absent", "lava"], [True]),
        ("key,label / 0,train / 1,train", "--column", ["--column", "label"], [True]),
        ("key,event / 0,3 / 1,4", "no column for the atom 'lava'", ["--absent", "lava"], [True]),
        ('{"key": false} / {"key": true}', "no column for the atom 'lava'", ["--absent", "lava"], [True]),
        ("event,tile / walk,lava / key,floor", "'tile'", ["--column", "event", "--column", "tile"], [False]),
        ("event,info / walk,{'lava': True} / key,{}", "'info'", ["--ignore", "info"], [True]),
        ('{"near": ["mud", "lava"]} / {"key": true}', "'near'", ["--column", "near"], [False]),
        ("event,inLava / walk,1 / key,0", "'inLava'", ["--ignore", "inLava"], [True]),
        ("event,lvaa / walk,1 / key,0", "'lvaa'", ["--ignore", "lvaa"], [True]),
        ("event,lava / walk, / key,0", "an empty cell", ["--ignore", "lava"], [True]),
        ("event,lava / walk,x / key,", "no truth value", ["--ignore", "lava"], [True]),
        ("event,lava,key / lava,0,0 / key,0,1", "disagrees", ["--ignore", "lava"], [False]),
        ("lava,key,lava.1 / 0,0,1 / 0,1,0", "disagrees", ["--ignore", "lava.1"], [True]),
        ("event / larva / key", "'larva' means 'lava'", ["--absent", "lava"], [True]),
        ("activity / hit lava / key", "'hit lava'", ["--cells", "list"], [False]),
        ("seed,episode,lava,key / 0,0,0,1 / 1,0,1,0", "'seed'", ["--episode", "seed"], [True, False]),
        ("patient,activity / ann,key / bob,lava", "'patient'", ["--episode", "patient"], [True, False]),
        ("SR Number,lava,key / 1,0,1 / 2,1,0", "'SR Number'", ["--episode", ""], [True]),
        ("id,lava,key / 1,0,0 / 1,0,1 / 2,1,0", "'id'", ["--episode", "id"], [True, False]),
        ('{"gameId": 1, "key": true} / {"gameId": 2, "lava": true}', "'gameId'", ["--ignore", "gameId"], [True]),
        (",lava,key / 0,0,0 / 1,0,1 / 0,1,0", "another trace", ["--ignore", ""], [True]),
        ("date,step,lava,key / 5,0,0,0 / 6,1,0,1 / 7,0,1,0", "'step'", ["--time", "date"], [True]),
        ("lava,key,game_over / 0,1,1 / 1,0,0", "'game_over'", ["--done", "game_over"], [True, False]),
        ("lava,key,is_first / 0,1,1 / 1,0,1", "'is_first'", ["--ignore", "is_first"], [True]),
        ('{"key": 1, "info": {"done": 1}} / {"lava": 1}', "'info.done'", ["--done", "info.done"], [True, False]),
        ('{"key": 1} / {"lava": 1, "is_first": true}', "'is_first'", ["--done", ""], [True]),
        ("lava,key,done / 0,1,end / 1,0,", "--done", ["--done", ""], [True]),
        ("episode,lava,key,done / 0,0,1,1 / 0,1,0,1", "joined", ["--done", "done"], [True, False]),
        ("ep,lava,key / 0,0,0 / 0,0,1 / 1,0,0 / 1,0,1 / 0,1,0 / 0,0,1", "joined", ["--episode", "ep"], [True, True]),
        ("lava,key,terminals,timeouts / 0,0,0,0 / 0,1,1,0 / 0,1,1,1", "--done", ["--done", "timeouts"], [True]),
        ("lava,key,done / 0,0,0 / 0,1,1 / 0,1,1 / 0,1,1", "stays true", ["--done", ""], [True]),
    ],
)
def test_what_cannot_be_accounted_for_is_refused_until_an_option_settles_it(log, rows, cause, options, then):
    refused = log(rows)
    assert (refused.exit_code, refused.verdicts) == (2, []) and cause in refused.stderr
    assert verdicts(log(rows, *options)) == then


@pytest.mark.parametrize(
    ("rows", "formula", "cause"),
    [
        ("step,action / 0,left", "G -lava", "no column"),
        ('{"x": 1} / {"x": 2, "done": true}', "G -lava", "no column"),
        ("lava,done / 0,1 / 1,0 / 0,1", "-lava U done", "--done"),
        ("event,tile / walk,a|b / walk,", "G (-a | -b)", "'tile'"),
        ("event / lava / event,x / key,1", SAFE, "line 2 may belong to a trace"),
        ("lava,key / 1,0 / lava,key,x / 0,1,3", SAFE, "line 1 may belong to a trace"),
        ("event / key / Event / lava", SAFE, "header appears again"),
        ("case,activity,time,cost / 1,key,1,5 / Total,,,5", SAFE, "line 3: the row has neither"),
        ("key,done / 1,1 / 0,0 / oops,0", "F key", "line 4"),
    ],
)
def test_a_file_that_is_refused_gets_no_verdict(log, rows, formula, cause):
    result = log(rows, formula=formula)
    assert (result.exit_code, result.verdicts) == (2, []) and cause in result.stderr


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("episode,lava,key,done / 0,0,1,1 / 1,0,1,1 / 0,1,0,1 / 1,1,0,1", [True, True, False, False]),
        ("episode,t,lava,key,done / 0,0,0,0,0 / 0,1,0,1,1 / 0,0,1,0,1", [True, False]),
        ("env,lava,key,done / 0,0,1,T / 0,1,0,F / 0,0,0,T", [True, False]),
        ("ep,lava,key / 0,0,1 / 1,1,0", [True, False]),
        ('{"key": true, "meta": {"episode": 0}} / {"lava": true, "meta": {"episode": 1}}', [True, False]),
    ],
)
def test_each_row_goes_to_its_own_trace(log, rows, expected):
    assert verdicts(log(rows)) == expected


@pytest.mark.parametrize(
    "rows",
    [
        "action,reward,lava,key / 2,0,0,0 / 2,0,0,0 / 1,1,0,1",
        "id,seed,level,room_id,lava,key / 1,7,1,4,0,0 / 2,7,2,5,0,1 / 3,7,2,5,1,0",
        "case,activity,worker,order_id,done / 1,walk,ann,3,1 / 2,key,ann,4,1 / 1,key,bob,5,1",
        "event / Java / leave / lava_check / key",
        "time,event,note / 1,walk,no lava here / 2,key,found the key",
        "event,target / walk,key / key,key",
        "event,tile / key,floor / walk,lava",
        "event,lava / walk,0 / key,",
        "event,key / walk,k1 / key,k2",
        "event,dist_to_lava / walk,3 / walk,1 / key,2",
        "event,near_lava,lava / walk,1,0 / key,0,0",
        "event / larva / key / lava",
        "event,task / walk,!(lava | mud) U key / key,-lava U +key",
        "label,lava,key,timeout / train,0,0,30 / train,0,1,30",
        "episode,lava,key,done / 0,0,1,1 / 0,0,1,1 / 1,0,1,1",
        "episode,step,lava,key,done / 0,0,0,0,1 / 0,1,0,1,0",
        "episode,lava,key / 0,0,0 / 1,0,0 / 0,0,1 / 1,0,1",
        "lava,key,done / 0,0,0 / 0,1,1 / 0,1,1",
        '{"t": 0, "obs": [1, 2], "info": {"lives": 3}} / {"t": 1, "key": true}',
        '{"lava": false, "key": true, "distance": {"lava": 3.5}, "info": {"episode": {"r": 1, "t": 0.1}}}',
    ],
)
def test_what_cannot_change_a_verdict_is_no_reason_to_refuse(log, rows):
    result = log(rows)
    assert (result.exit_code, result.stderr) == (0, "")


def test_doubts_are_weighed_for_every_kind_of_task(cli, tmp_path):
    (path := tmp_path / "a.csv").write_text("event,tile\nwalk,\nwalk,lava\nkey,\n")
    (machine := tmp_path / "rm.txt").write_text(
        cli("compile", "--ltlf", "spot", "!lava U key", "--format", "rm").stdout
    )
    for task in (["--ltlf", "spot", "!lava U key"], ["--reward-machine", machine]):
        assert "from step 2 of a trace, the verdict depends on the column 'tile'" in cli("check", *task, path).stderr
        assert cli("check", *task, path, "--ignore", "tile").exit_code == 0


def test_check_says_how_it_read_a_file(cli, check, tmp_path):
    table = "ep,t,event,info.Lava,x,done\n0,0,key,0,5,1\n"
    columns = {"atoms": ["info.Lava"], "events": ["event"], "episodes": ["ep"], "ends": ["done"], "time": ["t"]}
    path = tmp_path / "a.csv"
    account = {"name": str(path), "columns": columns, "has_cases": False, "never_held": ["door", "lava"]}
    assert check("a.csv", table).files == [account]
    result = cli("check", SAFE, path, "--summary")
    assert result.stderr.splitlines() == [
        f"Read {path}: atoms from info.Lava; events from event; traces by ep; traces ended by done; time from t.",
        "Never held: lava.",
    ]
    assert len(result.stdout.splitlines()) == 1


def test_a_reward_machine_may_stay_put(cli, tmp_path):
    (path := tmp_path / "rm.txt").write_text("0\n[1]\n(0,1,'key',ConstantRewardFunction(1))\n")
    runs = [
        cli("check", "--reward-machine", path, "--trace", "{} {key}", "--missing-edge", x) for x in ("stay", "fail")
    ]
    assert [run.exit_code for run in runs] == [0, 1]


def episodes_of(rng, is_safe):
    """Lists of the one thing at each step. All fetch the key, and unless `is_safe` one crosses lava first."""
    episodes = [[*["floor"] * rng.randint(1, 3), "key"] for _ in range(rng.randint(1, 4))]
    if not is_safe:
        rng.choice(episodes)[0] = "lava"
    return episodes


def disguise(rng, name):
    """The name, perhaps capitalised, and perhaps nested."""
    return rng.choice(["", "", "info.", "next.info."]) + rng.choice([str, str, str.upper, str.title])(name)


def cells_of(rng, is_plain):
    """A function from the thing at a step to its cells. Unless `is_plain`, the hazard may be renamed or split off."""
    false, true = rng.choice([(0, 1), (False, True), ("N", "Y"), ("F", "T"), ("0.0", "1.0")])
    events, key = disguise(rng, rng.choice(["event", "activity", "labels"])), disguise(rng, "key")
    renamed = [] if is_plain else ["in_lava", "isLava", "lava_hit", "lvaa"]
    flag, copy = disguise(rng, rng.choice(["lava", *renamed])), "obs.lava"
    second = disguise(rng, rng.choice(["event2", "event_type", *([] if is_plain else ["tile", "hazards", "note"])]))
    lava = rng.choice(["lava", "Lava", "LAVA"])
    layouts = [
        lambda thing: {flag: true if thing == "lava" else false, key: true if thing == "key" else false},
        lambda thing: {events: thing.replace("lava", "walk"), flag: true if thing == "lava" else false},
        lambda thing: {events: thing.replace("lava", "walk"), second: lava if thing == "lava" else ""},
        lambda thing: {events: thing.replace("lava", lava)},
        lambda thing: {"lava": false, key: true if thing == "key" else false, copy: true if thing == "lava" else false},
    ]
    return rng.choice(layouts)


def rows_of(rng, episodes, is_plain):
    """The episodes as rows, told apart in one of many ways, and perhaps as two logs that each number theirs from 0."""
    cells = cells_of(rng, is_plain)
    numbers = ["episode", "ep", "Episode ID", "trace_no", *([] if is_plain else ["seed", "rollout", "game_id", "id"])]
    flags = ["done", "Terminated", "is_last", *([] if is_plain else ["game_over", "info.done", "end"])]
    number, flag = rng.choice(numbers), rng.choice(flags)
    period = rng.choice([1, 2, 9])
    marks = [{number}, {flag}, {number, "step"}]
    if not is_plain:
        marks += [{"step"}, {"index"}]
    kept = rng.choice([*marks, None])
    if kept is None:  # joined logs
        number, flag = "episode", "done"
        kept = {number, flag, "step"} if is_plain else rng.choice([{number, flag}, {number, "step"}, {number, "seed"}])
    else:
        period = 9
    for count, episode in enumerate(episodes):
        for step, thing in enumerate(episode):
            marked = {"seed": count // period, number: count % period, "step": step, "index": step}
            marked[flag] = int(step == len(episode) - 1)
            ordinary = {"action": rng.randrange(3), "reward": rng.choice([0, 1, 0.5]), "mode": "train"}
            yield {name: cell for name, cell in marked.items() if name in kept} | ordinary | cells(thing)


def written(rng, rows):
    """A file's name and text: CSV, or JSON Lines with real nesting, with the columns in any order."""
    columns = rng.sample(list(rows[0]), len(rows[0]))
    if rng.random() < 0.5:
        writer = csv.DictWriter(text := io.StringIO(), columns, delimiter=rng.choice(",;\t"))
        writer.writeheader()
        writer.writerows(rows)
        return "a.csv", text.getvalue()
    records = [{} for _ in rows]
    for record, row in zip(records, rows, strict=True):
        for column in columns:
            *path, last = column.split(".")
            inner = record
            for part in path:
                inner = inner.setdefault(part, {})
            inner[last] = row[column]
    return "a.jsonl", "\n".join(map(json.dumps, records))


def test_a_log_with_a_violation_never_exits_0(check):
    rng, codes = Random(0), Counter()
    for _ in range(600):
        name, text = written(rng, list(rows_of(rng, episodes_of(rng, is_safe=False), is_plain=False)))
        code = check(name, text, formula=SAFE).exit_code
        assert code != 0, text
        codes[code] += 1
    assert min(codes[1], codes[2]) > 100


def test_a_log_with_no_violation_is_read_as_its_episodes(check):
    rng = Random(0)
    for _ in range(300):
        episodes = episodes_of(rng, is_safe=True)
        name, text = written(rng, list(rows_of(rng, episodes, is_plain=True)))
        assert check(name, text, formula=SAFE).verdicts == [(len(episode), True) for episode in episodes], text
