import json

import pytest

import sattl

TEXT = "# rules\r\nG(ask -> F reply)\r\n\r\n!door U key\r\n"


@pytest.fixture
def each(cli, tmp_path):
    def run(command, *options, text=TEXT, encoding="utf-8"):
        (tmp_path / "rules.ltl").write_bytes(text.encode(encoding))
        return cli(command, f"@{tmp_path}/rules.ltl", "--ltlf", "spot", "--each-line", *options)

    return run


def records(result):
    return list(map(json.loads, result.stdout.splitlines()))


@pytest.mark.parametrize("command", [["parse"], ["compile"], ["lint"], ["check", "--trace", "{key}"]], ids=str)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_each_line_gets_the_result_that_it_would_alone(cli, each, command, encoding):
    assert records(each(*command, "--json", encoding=encoding)) == [
        {"line": line, "text": text} | records(cli(command[0], text, "--ltlf", "spot", "--json", *command[1:]))[0]
        for line, text in ((2, "G(ask -> F reply)"), (4, "!door U key"))
    ]


def test_the_worst_exit_code_counts_and_an_error_stops_no_other_line(each):
    result = each("check", "--trace", "{ask, key}", "--summary")
    assert (result.exit_code, result.stdout.splitlines()[::2]) == (
        1,
        ["Line 2: G(ask -> F reply)", "Line 4: !door U key"],
    )
    result = each("compile", text="F a\n@other\nF b")
    assert (result.exit_code, ["error" in record for record in records(result)]) == (2, [False, True, False])
    assert "line 2, column 1" in result.stderr


def test_files_are_named_by_line(each, tmp_path):
    each("compile", "--out", tmp_path / "dfa.json")
    assert [sattl.load_automaton(tmp_path / f"dfa-{line}.json").atoms[0] for line in (2, 4)] == ["ask", "door"]
    assert each("compile", "--format", "hoa").stdout.count("--END--\nHOA") == 1


def test_what_cannot_be_repeated_is_refused(each):
    assert "save - as a file" in each("check", "-").stderr
    assert "no formula" in each("parse", text="# nothing\n").stderr
