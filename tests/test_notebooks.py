"""What a notebook shows of our objects, and the example notebook itself."""

import html
import json
import pickle
import random
import re
from pathlib import Path

import nbformat
import pytest
from IPython.core.formatters import DisplayFormatter
from nbclient import NotebookClient

import sattl
import sattl_agents
import sattl_envs
from tests.support.machines import KINDS

HOSTILE = "<b>$x$ & y</b>"


def shown(thing):
    bundle, _ = DisplayFormatter().format(thing)
    return bundle["text/html"]


def texts(thing):
    return [html.unescape(text) for text in re.findall(r">([^<>]*\S[^<>]*)<", shown(thing))]


@pytest.fixture(autouse=True)
def _without_graphviz(monkeypatch, request):
    if "example" not in request.node.name:
        monkeypatch.setenv("PATH", "")


def test_a_formula_shows_its_text_and_its_tree():
    assert texts(sattl.parse("-lava U key ; F door"))[:5] == [
        "Sequence: -lava U +key ; true U +door",
        *("Sequence", "Task", "Not", "lava"),
    ]
    assert "Until" in texts(sattl.parse_ltl("a U b")) and len(texts(sattl.parse(" ; ".join(["F a"] * 900)))) == 1


def test_a_small_automaton_is_a_picture_in_which_a_dead_end_is_a_warning():
    dfa = sattl.compile_dfa("-lava U key")
    assert "<svg" in shown(dfa) and {"+key", "-lava & -key", "✖\N{NO-BREAK SPACE}+lava & -key"} <= set(texts(dfa))
    assert {"jump", "+a {0}"} <= set(texts(sattl.compile_ldba(sattl.parse_ltl("FG a"))))


def test_a_larger_automaton_is_a_table_and_a_huge_one_is_named():
    larger, huge = (sattl.compile_dfa(sattl.parse_ltlf(" & ".join(f"F a{i}" for i in range(n)))) for n in (4, 12))
    assert "<svg" not in shown(larger) and "(accepts)" in shown(larger) and "more rows" in shown(larger)
    assert texts(huge) == ["Dfa of 4096 states over 12 atoms. It is too large to show."]


@pytest.mark.parametrize("kind", KINDS)
def test_every_machine_is_a_picture_with_its_rewards(kind):
    monitor = sattl.Monitor(KINDS[kind](random.Random(3)))
    assert "<svg" in shown(monitor.machine) and any(" / +" in text or text[0] == "+" for text in texts(monitor))
    assert "#fde272" in shown(monitor) and "#fde272" not in shown(monitor.machine)  # the present state is lit


def test_a_users_names_stay_text(tmp_path):
    formula = sattl.parse(f'F "{HOSTILE}"')
    (tmp_path / "log.csv").write_text(f"episode,{HOSTILE}\n<i>,1\n")
    for thing in (formula, sattl.compile_dfa(formula), sattl.Monitor(formula)):
        assert "<b>" not in shown(thing) and any("<b>$x$" in text for text in texts(thing))
    assert "episode <i>" in texts(sattl.check_log(formula, tmp_path / "log.csv"))


def test_levels_scores_and_audits_are_tables():
    level = sattl_envs.parse_level("sattl level 1\nworld: minecraft\n\n#####\n#@la#\n#####\n\nl = lava\na = axe\n")
    assert [text.strip() for text in texts(level)] == ["Level of minecraft", "●", "lava", "axe"]
    scores = sattl_agents.evaluate("planner", sizes=[7], episodes=4)
    assert {"validation 7", "100.0"} <= set(texts(scores))
    assert pickle.loads(pickle.dumps(scores)) == json.loads(json.dumps(scores))
    audit = sattl_agents.audit("random", "-lava U axe", episodes=20)
    assert texts(audit)[0].startswith("Played 20 episodes") and "lava" in texts(audit)


def test_the_example_goes_from_a_formula_to_an_agents_failures(tmp_path):
    notebook = nbformat.read(Path(__file__).parents[1] / "examples/from_formula_to_failures.ipynb", 4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    for cell in notebook.cells:
        cell.source = cell.source.replace("steps=30_000", "steps=2000").replace("episodes=500", "episodes=50")
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    page = "".join(output.get("data", {}).get("text/html", "") for output in outputs)
    assert all(part in page for part in ("<svg", '<progress value="1.000"', "clean success", "<img", "Step through it"))
    assert page.count("<progress") == 1 or "has played" in page
