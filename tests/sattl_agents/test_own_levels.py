"""A folder of levels as a benchmark."""

import json
from pathlib import Path

import pytest

import sattl_agents
from sattl_envs import load_level, parse_level


def level(row, formula="formula: -lava U axe"):
    return f"sattl level 1\nworld: minecraft\n{formula}\n#####\n#{row}#\n#####\na = axe\nl = lava\n"


@pytest.fixture
def maps(tmp_path):
    """Eastwards, one is solved in 2 steps and one in 1, and on the last that is a violation."""
    (tmp_path / "more").mkdir()
    (tmp_path / "far.level").write_text(level("@.a"))
    (tmp_path / "near.level").write_text(level("@la", "ltlf: F lava"))
    (tmp_path / "more/unfair.level").write_text(level("@la"))
    (tmp_path / "._far.level").write_bytes(b"\0\5")
    (tmp_path / "notes.txt").write_text("no level")
    return tmp_path


def test_each_level_of_a_folder_is_played_equally_often_under_its_own_formula(maps):
    (result,) = sattl_agents.evaluate(lambda _: 1, levels=maps, episodes=4)
    assert (result["levels"], result["episodes"], result["success"]) == (3, 6, 1)
    assert (result["clean_success"], result["mean_length"]) == pytest.approx((2 / 3, 5 / 3))
    listed = [maps / "near.level", load_level(maps / "more/unfair.level"), parse_level(level("@.a", ""))]
    (given,) = sattl_agents.evaluate("planner", levels=listed, formula="F axe", episodes=1)
    assert (given["clean_success"], given["mean_length"]) == (1, 2)


def test_eval_gives_each_level_a_row_and_saves_its_failures(cli, maps, tmp_path_factory):
    failed = tmp_path_factory.mktemp("failed")
    result = cli("eval", "planner", "--levels", maps, "--each", "--episodes", 1, "--save-failures", failed, "--json")
    rows = {Path(row["level"]).stem: row["clean_success"] for row in json.loads(result.stdout)["results"]}
    assert rows == {"far": 1, "unfair": 0, "near": 1}
    (saved,) = map(load_level, failed.iterdir())
    assert saved.objects == load_level(maps / "more/unfair.level").objects


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        (level("@.a", ""), ["planner"], "odd.level has no formula"),
        (level("@.a", "formula: F sord"), ["planner"], "odd.level: unknown minecraft"),
        ("sattl level 1\nworld: flatworld\nstart: 0 0", ["random"], "Score them apart"),
        (level("@.a"), ["letters"], "levels are of minecraft, but this is for letters"),
        (level("@.a"), ["planner", "--size", 7], "Leave out splits"),
        (level("@.a"), ["planner", "--depth", 2], "their own formulas"),
    ],
)
def test_levels_that_cannot_be_scored_are_refused(cli, maps, text, arguments, message):
    (maps / "odd.level").write_text(text)
    result = cli("eval", *arguments, "--levels", maps)
    assert result.exit_code == 2 and message in result.stderr
