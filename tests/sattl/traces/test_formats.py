"""Parquet, XES, gzip and tables in memory give what the same rows give as CSV."""

import gzip
import io
import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import sattl

FORMULA = "-lava U key ; F door"
ROWS = pd.DataFrame(
    {
        "episode": [7, 8, 7, 8, 7],
        "time": pd.date_range("2024-01-02", periods=5, freq="s", tz="Europe/Paris"),
        "lava": [False, True, False, False, False],
        "key": [0, 0, 1, 1, 0],
        "door": [0.0, 0.0, 0.0, 1.0, 1.0],
    }
)
VERDICTS = [(3, True), (2, False)]


def parquet(table, **options):
    buffer = io.BytesIO()
    pq.write_table(pa.table(table), buffer, **options)
    return buffer.getvalue()


def xes(*traces, head="", start="<log>"):
    return f'<?xml version="1.0"?>\n{head}{start}\n' + "\n".join(traces) + "\n</log>"


def trace(name, *events, more=""):
    attribute = '<string key="concept:name" value="{}"/>'.format
    steps = "\n".join(f"<event>{one if '<' in one else attribute(one)}</event>" for one in events)
    return f"<trace>{attribute(name) if name else ''}{more}\n{steps}</trace>"


def verdicts(results):
    return [(result["steps"], result["satisfied"]) for result in results]


EVENT_LOG = xes(trace("a", "walk", "key", "door"), trace("b", "lava", "key"))
FILES = {
    "log.csv": ROWS.to_csv(index=False).encode(),
    "log.jsonl": ROWS.to_json(orient="records", lines=True, date_format="iso").encode(),
    "log.parquet": parquet(ROWS, row_group_size=2),
    "log.xes": EVENT_LOG.encode(),
    "wide.xes": EVENT_LOG.encode("utf-16"),
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_is_read_gzipped_or_not_and_under_any_name(name, check, cli):
    plain, zipped = FILES[name], gzip.compress(FILES[name])
    for title, content in ((name, plain), (f"{name.upper()}.GZ", zipped), ("log", plain), ("log.dat", zipped)):
        assert check(title, content).verdicts == VERDICTS
    assert "2 traces: 1 satisfied" in cli("check", FORMULA, "-", input=zipped).stdout


@pytest.mark.parametrize("name", FILES)
def test_a_file_that_is_cut_short_gets_no_verdict(name, check):
    result = check(f"{name}.gz", gzip.compress(FILES[name])[:-12])
    assert (result.exit_code, result.verdicts) == (2, []) and "cut short" in result.stderr
    if name.endswith((".parquet", ".xes")):
        result = check(name, FILES[name][:-12])
        assert (result.exit_code, result.verdicts) == (2, [])


@pytest.mark.parametrize(
    "table",
    [
        ROWS,
        pa.table(ROWS),
        pa.table(ROWS).to_reader(2),
        ROWS.set_index("episode"),
        ROWS.set_index(["episode", "time"]),
        ROWS.astype({"episode": "category", "lava": "boolean", "door": "float32"}),
        ROWS.assign(picture=b"\x89PNG\xff", observation=[np.zeros(3)] * 5, pause=pd.Timedelta(1), nothing=None),
        ROWS[["episode"]].assign(info=[{"is": row} for row in ROWS[["lava", "key", "door"]].to_dict("records")]),
        ROWS[["episode", "time"]].assign(events=[[], ["lava"], ["key", "wood"], ["key", "door"], ["door"]]),
    ],
    ids=range(9),
)
def test_a_table_gives_the_same_in_memory_and_as_parquet(table, check):
    if isinstance(table, pd.DataFrame) and "info" in table:
        table = table.assign(time=range(5))
    assert verdicts(results := sattl.check_log(FORMULA, table)) == VERDICTS
    assert [result["name"] for result in results] == ["episode 7", "episode 8"]
    assert isinstance(table, pa.RecordBatchReader) or check("log.parquet", parquet(table)).verdicts == VERDICTS


def test_an_index_that_pandas_stores_as_a_range_is_still_a_column():
    table = pd.DataFrame({"goal": [0, 1, 0]}, index=pd.RangeIndex(3, name="episode"))
    assert verdicts(sattl.check_log("F goal", table)) == [(1, False), (1, True), (1, False)]


def test_a_table_is_held_to_the_rules_of_a_file(tmp_path):
    seeded = ROWS.rename(columns={"episode": "seed"})
    with pytest.raises(sattl.TraceError, match="row 2: the column 'seed'"):
        sattl.check_log(FORMULA, seeded)
    assert verdicts(sattl.check_log(FORMULA, seeded, episode="seed")) == VERDICTS
    with pytest.raises(sattl.TraceError, match="row 3: the column 'key' has ''"):
        sattl.check_log(FORMULA, ROWS.assign(key=[0, 0, None, 1, 0]))
    for wrong, cause in ((ROWS.assign(key=[0, "a", 1, 1, 0]), "one type"), ([{"a": 1}], "not list")):
        with pytest.raises(sattl.TraceError, match=cause):
            sattl.check_log(FORMULA, wrong)
    ROWS.to_csv(tmp_path / "log.csv")
    assert verdicts(sattl.check_log(sattl.parse_ltlf("G !lava"), tmp_path / "log.csv")) == VERDICTS


def test_each_trace_of_an_event_log_gets_a_verdict_whatever_its_name_or_length(check):
    result = check("log.xes", xes(trace("a", "key", "door"), trace("a", "door"), trace("b"), trace("", "key", "door")))
    assert result.verdicts == [(2, True), (1, False), (0, False), (2, True)]
    assert [one["name"].split(", ")[1] for one in result.traces] == ["case a", "case a", "case b", "trace 4"]


def test_an_events_attributes_and_its_cases_are_columns_and_nothing_else_is(check):
    def event(name, amount, run):
        worker = '<string key="org:resource" value="x"><string key="concept:name" value="lava"/></string>'
        return f'<int key="amount" value="{amount}"/><string key="concept:name" value="{name}"/>{worker}' + run

    globally = '<log xmlns="http://www.xes-standard.org/"><global><string key="concept:name" value="lava"/></global>'
    events = event("Send Fine", 5, '<int key="run" value="1"/>'), event("pay", 50, "")
    log = xes(trace("a", *events, more='<boolean key="urgent" value="true"/>'), start=globally)
    formula = 'G(urgent & !lava) & send_fine & X("amount > 10")'
    assert check("log.xes", log, "--ltlf", "spot", formula=formula).verdicts == [(2, True)]


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        (xes(trace("a", "&e;"), head='<!DOCTYPE log [<!ENTITY e "key">]>'), "line 2: an XES log has no DOCTYPE"),
        (xes(trace("a", "&e;"), head='<!DOCTYPE log [<!ENTITY e SYSTEM "other.txt">]>'), "no DOCTYPE"),
        (xes(trace("a", "&e;")), "line 4: this is not valid XML: undefined entity"),
        (xes("<event/>"), "line 3: this event is in no trace"),
        (xes(trace("a", *(f'<date key="time:timestamp" value="2024-01-0{d}"/>' for d in "21"))), "line 5: 'time:time"),
        (EVENT_LOG.replace("?>", ' encoding="no-such"?>'), "not valid XML"),
    ],
)
def test_what_is_wrong_with_an_event_log_is_told_with_its_line(log, cause, check):
    result = check("log.xes", log)
    assert result.exit_code == 2 and cause in result.stderr


def test_the_memory_for_an_event_log_does_not_grow_with_a_trace(tmp_path):
    peaks = []
    for events in (3000, 3000, 12_000):
        (tmp_path / "log.xes").write_text(xes(trace("a", *["walk"] * events)))
        tracemalloc.start()
        assert verdicts(sattl.check_log(FORMULA, tmp_path / "log.xes")) == [(events, False)]
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]
