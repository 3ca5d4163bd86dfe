import json
import shutil
from pathlib import Path
from random import Random
from xml.etree import ElementTree

import pytest

import sattl
from benchmarks.parts import formulas
from sattl.dfa.algebra import product
from sattl.dfa.budget import Budget
from sattl.dfa.composition import Composition
from sattl.dfa.graph import ONLY_ONE
from sattl.logic.generation import random_formula, random_ltlf
from sattl.logic.semantics import READINGS
from sattl.logic.syntax import quote
from tests.support import reference
from tests.support.strategies import AWKWARD_NAMES

DATA = Path(__file__).parents[2] / "data"


def distinguishable_states(dfa, letters):
    """Moore's algorithm over explicit letters, on the reachable states."""
    states = [0]
    for state in states:
        states += {dfa.successor(state, letter) for letter in letters} - set(states)
    classes = {state: dfa.is_accepting(state) for state in states}
    for _ in states:
        classes = {s: hash((classes[s], *(classes[dfa.successor(s, letter)] for letter in letters))) for s in states}
    return len(set(classes.values()))


@pytest.mark.parametrize("in_pieces", [True, False])
def test_dfas_are_right_and_minimal(in_pieces, monkeypatch):
    if not in_pieces:
        monkeypatch.setattr(Composition, "in_pieces", Composition.whole)
    rng, traces = Random(0), reference.all_traces("ab", 3)
    for index in range(300):
        formula = random_ltlf(rng, 12, "ab") if index % 2 else random_formula(rng, 4, "ab")
        semantics = READINGS[index % 3]
        dfa = sattl.compile_dfa(formula, semantics)
        accepted = [trace for trace in traces if sattl.satisfies(formula, trace, semantics)]
        assert [trace for trace in traces if dfa.accepts(trace)] == accepted
        assert dfa.num_states == distinguishable_states(dfa, reference.letters("ab"))
        if accepted:
            assert len(dfa.shortest_trace()) == len(accepted[0])
            assert dfa.accepts(dfa.shortest_trace())


@pytest.mark.parametrize(
    ("text", "semantics", "states"),
    [
        ("F a", "chop", 2),
        ("-a U b", "chop", 3),
        ("G a ; F b", "chop", 1),
        (" ; ".join(f"-h{i} U g{i}" for i in range(300)), "chop", 302),
        (" ; ".join(f"-h{i} U g{i}" for i in range(8)), "next-step", 2**8 + 1),
        ("F " + " | ".join(f"a{i}" for i in range(3000)), "chop", 2),
    ],
    ids=range(6),
)
def test_sinks_are_counted_and_letters_never_listed(text, semantics, states):
    assert sattl.compile_dfa(text, semantics).num_states == states


@pytest.mark.parametrize(("operator", "states"), [("U", 102), ("R", 103), ("W", 103), ("M", 102)])
def test_nested_operators_never_make_states_that_would_merge(operator, states):
    assert sattl.compile_dfa(sattl.parse_ltlf(formulas.nested(operator, 100))).num_states == states


def test_atoms_are_reordered_only_if_they_must_be():
    def paired(count):
        wide, pairs = (formulas.some(form.format(i) for i in range(count)) for form in ("a{0}", "a{0} & b{0}"))
        return sattl.parse_ltlf(f"G{wide} & G{pairs}")

    assert sattl.compile_dfa(paired(3)).atoms == paired(3).atoms
    dfa = sattl.compile_dfa(paired(30), max_states=100)
    assert (dfa.atoms[:3], dfa.accepts([{"a7", "b7"}]), dfa.accepts([{"a7", "b8"}])) == (
        ("a0", "b0", "a1"),
        True,
        False,
    )
    assert sattl.Monitor(paired(30), max_states=100).step({"a7", "b8"}).failed


@pytest.mark.parametrize(
    ("text", "states"),
    [
        (formulas.nim(1, 20), 64),  # its rules are small only among the labels that have one of each kind
        ("G !c & F c & " + formulas.goals(40), 1),  # an empty product ends it
        ("G !a & F(a & X[40] b)", 1),  # a piece that is large alone
        ("X G" + formulas.every(f"a{i} -> F b{i}" for i in range(9)), 513),
    ],
    ids=range(4),
)
def test_what_is_small_in_the_end_is_small_on_the_way(text, states):
    assert sattl.compile_dfa(sattl.parse_ltlf(text), max_states=2000).num_states == states


def test_the_benchmarks_formulas_mean_the_same_whole_and_in_pieces(monkeypatch):
    trees = [sattl.parse_ltlf(next(iter(cases.values()))) for cases in formulas.families().values()]
    in_pieces = list(map(sattl.compile_dfa, trees))
    monkeypatch.setattr(Composition, "in_pieces", Composition.whole)
    for tree, dfa in zip(trees, in_pieces, strict=True):
        assert not product(dfa.graph, sattl.compile_dfa(tree).graph, ONLY_ONE, Budget()).accepting.any()
        assert dfa.shortest_trace() is None or sattl.satisfies(tree, dfa.shortest_trace())


def test_json_loads_back(cli, tmp_path):
    text = " ; ".join(f"F {quote(name)}" for name in AWKWARD_NAMES)
    trace = [{name} for name in AWKWARD_NAMES]
    cli("compile", text, "--out", tmp_path / "dfa.json")
    dfa = sattl.load_automaton(tmp_path / "dfa.json")
    assert (dfa.atoms, dfa.accepts(trace), dfa.accepts(trace[:-1])) == (tuple(AWKWARD_NAMES), True, False)
    cli("compile", text, "--task-automaton", "--out", tmp_path / "tasks.json")
    assert sattl.load_automaton(tmp_path / "tasks.json").formula == sattl.parse(text)


def test_version_1_files_open():
    dfa = sattl.load_automaton(DATA / "dfa-v1.json")
    assert dfa.accepts([{"key"}, {"door"}])
    assert not dfa.accepts([{"lava"}, {"key"}, {"door"}])
    assert sattl.load_automaton(DATA / "task-automaton-v1.json").step({"lava"}).reward == -1


def rewards_on_edges(states, trace):
    """What a stored task automaton pays by its own edges."""
    state = 0
    for step in range(len(trace)):
        edges = states[state]["edges"]
        (edge,) = (e for e in edges if reference.holds(sattl.parse(f"F {e['guard']}").goal, trace, step))
        state = edge["target"]
        yield edge["reward"]


@pytest.mark.parametrize(
    ("name", "for_a_last_hole"), [("task-automaton-with-end-v1.json", 1), ("task-automaton-v2.json", -1)]
)
def test_a_stored_task_automaton_pays_what_its_edges_say(name, for_a_last_hole):
    monitor, states = sattl.load_automaton(DATA / name), json.loads((DATA / name).read_text())["states"]

    def rewards(trace):
        monitor.reset()
        return [monitor.step(label, truncated=step == len(trace)).reward for step, label in enumerate(trace, 1)]

    assert rewards([{"key"}, {"hole"}]) == [1, for_a_last_hole]
    rng = Random(0)
    for _ in range(200):
        trace = rng.choices(reference.letters(monitor.formula.atoms), k=rng.randint(1, 4))
        assert rewards(trace) == list(rewards_on_edges(states, trace))


def test_a_task_automaton_is_written_so_that_it_loads_as_it_was(cli, tmp_path):
    cli("compile", "G -hole", "--task-automaton", "--out", tmp_path / "tasks.json")
    assert sattl.load_automaton(tmp_path / "tasks.json").step({"hole"}, truncated=True).violation


@pytest.mark.parametrize(
    "damage",
    [
        {"version": 2},
        {"version": "1"},
        {"format": []},
        {"format": "x"},
        {"roots": [99]},
        {"nodes": [[0, 0, 0]] * 9},
        {"atoms": []},
        {"accepting": 1},
    ],
)
def test_a_damaged_file_is_refused(tmp_path, damage):
    (tmp_path / "dfa.json").write_text(json.dumps(json.loads((DATA / "dfa-v1.json").read_text()) | damage))
    with pytest.raises(sattl.SattlError, match=r"dfa\.json"):
        sattl.load_automaton(tmp_path / "dfa.json")


def test_the_exported_task_automaton_pays_what_the_kernel_pays(cli):
    rng = Random(2)
    for _ in range(40):
        formula, trace = random_formula(rng, 4), rng.choices(reference.letters("abcd"), k=6)
        states = json.loads(cli("compile", formula, "--task-automaton").stdout)["states"]
        assert list(rewards_on_edges(states, trace)) == [reward for reward, _ in reference.run(formula, trace)]


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
@pytest.mark.parametrize("options", [[], ["--task-automaton"]])
def test_names_stay_text_in_pictures(cli, tmp_path, options):
    cli("compile", " ; ".join(f"F {quote(name)}" for name in AWKWARD_NAMES), "--out", tmp_path / "a.svg", *options)
    drawn = " ".join(ElementTree.parse(tmp_path / "a.svg").getroot().itertext())
    assert [name for name in AWKWARD_NAMES if "+" + quote(name) not in drawn.replace("\u2212", "-")] == []
