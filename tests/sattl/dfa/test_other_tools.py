"""Our DFAs and exports against Spot and MONA. `-m slow` runs 1,200 formulas in place of 120."""

import importlib.util
import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from random import Random

import pytest

import sattl
from sattl.formats.export import to_hoa
from sattl.logic import ltlf
from sattl.logic.dialects import c_string, renaming
from sattl.logic.generation import random_formula, random_ltlf
from sattl.logic.semantics import READINGS
from sattl.logic.syntax import quote
from tests.support import reference
from tests.support.strategies import AWKWARD_NAMES, OF_THE_PAST

SPOT_PYTHON = os.environ.get("SATTL_SPOT_PYTHON")
needs_spot = pytest.mark.skipif(not SPOT_PYTHON, reason="set SATTL_SPOT_PYTHON to a Python that has Spot")
needs_mona = pytest.mark.skipif(
    not (shutil.which("mona") and importlib.util.find_spec("ltlf2dfa")), reason="MONA or LTLf2DFA is not installed"
)
counts = pytest.mark.parametrize("count", [120, pytest.param(1200, marks=pytest.mark.slow)])
AWKWARD = sattl.to_ltlf(" ; ".join(f"F {quote(name)}" for name in AWKWARD_NAMES))


def stream(count):
    rng = Random(0)
    for index in range(count):
        if index % 2:
            yield random_ltlf(rng, rng.randint(3, 14))
        else:
            yield sattl.to_ltlf(random_formula(rng, rng.randint(1, 4)), READINGS[index % 3])


def unbracketed(count, unary, binary, leaves):
    """Text that only the dialect's own precedence can group."""
    rng = Random(1)
    for _ in range(count):
        operands = [" ".join([*rng.choices(unary, k=rng.randint(0, 1)), rng.choice(leaves)]) for _ in range(4)]
        yield " ".join(word for operand in operands for word in (rng.choice(binary), operand)).split(" ", 1)[1]


def spot_agrees(pairs):
    script = Path(__file__).parents[2] / "support/spot_oracle.py"
    done = subprocess.run([SPOT_PYTHON, script], input=json.dumps(pairs), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def hoa(formula):
    return to_hoa(sattl.compile_dfa(formula), 10**7)


@needs_spot
@counts
def test_spot(count):
    unary = ["!", "F", "G", "X", "X[!]", "X[2]", "F[1:2!]", "G[0..1]", "<>", "[]", "F[0,2]", "F[1:]", "G[2..!]"]
    binary = ["&", "|", "->", "<->", "xor", "U", "R", "W", "M", "V"]
    pairs = [(str(formula), hoa(formula)) for formula in stream(count)]
    pairs += [
        (text, hoa(sattl.parse_ltlf(text))) for text in unbracketed(count // 2, unary, binary, [*"abc", "Fa", "b=0"])
    ]
    assert [text for (text, _), same in zip(pairs, spot_agrees(pairs), strict=True) if not same] == []


@needs_spot
def test_spot_reads_awkward_names_and_notices_a_difference():
    names = renaming(AWKWARD_NAMES, "spot")
    assert names == {"x\ny": "x_y"}
    by_hand = " & X[!]".join(f"F({c_string(names.get(name, name))}" for name in AWKWARD_NAMES) + ")" * len(
        AWKWARD_NAMES
    )
    wrong = hoa(sattl.parse_ltlf("X[!] a"))
    assert spot_agrees([(by_hand, str(AWKWARD)), (by_hand, hoa(AWKWARD)), ("X a", wrong)]) == [True, True, False]


def mona_agrees(text, dfa, tmp_path, names=None, past=False):
    """Walks both automata over every letter. MONA's state 0 is a dummy step, and it may accept the empty trace."""
    from ltlf2dfa.base import MonaProgram
    from ltlf2dfa.parser.ltlf import LTLfParser
    from ltlf2dfa.parser.ppltl import PPLTLParser

    (tmp_path / "f.mona").write_text(MonaProgram((PPLTLParser if past else LTLfParser)()(text)).mona_program())
    output = subprocess.run(
        ["mona", "-q", "-u", "-w", tmp_path / "f.mona"], capture_output=True, text=True, check=True
    ).stdout
    variables = re.search(r"free variables:(.*)", output)[1].lower().split()
    accepting = re.search(r"Accepting states:(.*)", output)[1].split()
    edges = re.findall(r"State (\d+): (\w*) -> state (\d+)", output)

    def follow(state, letter):
        true = {(names or {}).get(atom, atom) for atom in letter}
        bits = "".join("[1X]" if variable in true else "[0X]" for variable in variables)
        return next(target for source, guard, target in edges if source == state and re.fullmatch(bits, guard))

    letters = reference.letters(dfa.atoms) if len(dfa.atoms) < 6 else [{atom} for atom in dfa.atoms]
    pending, seen = [(follow("0", ()), 0)], set()
    while pending:
        theirs, ours = pending.pop()
        pairs = {(follow(theirs, letter), dfa.successor(ours, letter)) for letter in letters}
        pending += pairs - seen
        seen |= pairs
    return all((theirs in accepting) == dfa.is_accepting(ours) for theirs, ours in seen)


@needs_mona
@counts
def test_mona(count, tmp_path):
    pairs = [(sattl.format_ltlf(formula, "ltlf2dfa"), formula) for formula in stream(count)]
    texts = unbracketed(count // 3, ["!", "F", "G", "X", "WX"], ["&", "|", "->", "<->", "U", "R"], [*"abc", "last"])
    pairs += [(text, sattl.parse_ltlf(text, "ltlf2dfa")) for text in texts]
    assert [text for text, formula in pairs if not mona_agrees(text, sattl.compile_dfa(formula), tmp_path)] == []


@needs_mona
@counts
@pytest.mark.filterwarnings("ignore:in a purely past formula")
def test_mona_on_purely_past_formulas(count, tmp_path):
    """That tool's own rewriting of `->` and `<->` over past operators can recurse for ever, so they are left out."""
    rng, operators = Random(2), OF_THE_PAST._replace(binary=(ltlf.And, ltlf.Or, ltlf.Since, ltlf.PastRelease))
    trees = (ltlf.Or(ltlf.Atom("c"), random_ltlf(rng, rng.randint(3, 14), "ab", operators)) for _ in range(count // 2))
    texts = [sattl.format_ltlf(tree, "ltlf2dfa").replace("last", "start") for tree in trees]
    texts = [text.replace("O start", "O WY false") for text in texts]  # the former is refused as a slip
    for binary in "SP":  # that tool cannot read both without brackets
        texts += unbracketed(count // 6, ["!", "Y", "WY", "O", "H"], ["&", "|", binary], ["a", "b", "Y c"])
    texts = [text for text in texts if not re.search(r"P[^&|()]*P", text)]  # it takes a P b P c for a P (b S c)
    formulas = {text: sattl.parse_ltlf(text, "ltlf2dfa") for text in texts}
    dfas = {text: sattl.compile_dfa(tree) for text, tree in formulas.items() if isinstance(tree, ltlf.AtEnd)}
    assert len(dfas) > count // 2
    assert [text for text, dfa in dfas.items() if not mona_agrees(text, dfa, tmp_path, past=True)] == []


@needs_mona
def test_mona_reads_renamed_atoms_and_notices_a_difference(tmp_path):
    formula = sattl.to_ltlf(" || ".join(f"F {quote(name)}" for name in AWKWARD_NAMES))
    names = renaming(AWKWARD_NAMES, "ltlf2dfa")
    assert len({names.get(name, name) for name in AWKWARD_NAMES}) == len(AWKWARD_NAMES)
    assert mona_agrees(sattl.format_ltlf(formula, "ltlf2dfa"), sattl.compile_dfa(formula), tmp_path, names)
    assert not mona_agrees("WX a", sattl.compile_dfa(sattl.parse_ltlf("X[!] a")), tmp_path)
