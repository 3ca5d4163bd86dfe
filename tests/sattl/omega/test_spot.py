"""Our automata for LTL against Spot's. `-m slow` runs 1,000 random formulas and all of its patterns."""

import json
import os
import subprocess
from pathlib import Path
from random import Random

import pytest

import sattl
from sattl.formats.export import ldba_to_hoa
from tests.support.ltl import LABELS, best_chance, random_lasso, random_ltl
from tests.support.mdps import random_env
from tests.support.reference import holds_for_ever

SPOT_PYTHON = os.environ.get("SATTL_SPOT_PYTHON")
pytestmark = pytest.mark.skipif(not SPOT_PYTHON, reason="set SATTL_SPOT_PYTHON to a Python that has Spot")
WITH_JUMPS = ["FG a", "FG a | FG b", "GF a -> GF b", "G(a -> F(b & G c))", "FG(a <-> X b) & GF c", "F(a & X G(b U c))"]


def ask(questions):
    script = Path(__file__).parents[2] / "support/spot_ltl.py"
    done = subprocess.run([SPOT_PYTHON, script], input=json.dumps(list(questions)), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def hoa(text):
    return ldba_to_hoa(sattl.compile_ldba(sattl.parse_ltl(text)), 10**7)


@pytest.mark.parametrize(("count", "stride"), [(100, 6), pytest.param(1000, 1, marks=pytest.mark.slow)])
def test_the_language_is_right_and_a_jump_is_there_only_if_needed(count, stride):
    rng = Random(0)
    texts = [*WITH_JUMPS, *(str(random_ltl(rng, 18)) for _ in range(count)), *ask([["patterns"]])[0][::stride]]
    *found, wrong = ask([*(["judge", text, hoa(text)] for text in texts), ["judge", "GF a", hoa("FG a")]])
    assert [(text, one) for text, one in zip(texts, found, strict=True) if not all(one)] == []
    assert wrong == [False, True, False]


@pytest.mark.parametrize("options", [["deterministic", "generic"], ["deterministic", "parity", "sbacc"], ["buchi"], []])
def test_spots_automata_load_or_are_refused(tmp_path, options):
    rng = Random(1)
    formulas = [*map(sattl.parse_ltl, WITH_JUMPS), *(random_ltl(rng, 12) for _ in range(25))]
    refused = 0
    for formula, text in zip(formulas, ask(["translate", str(one), *options] for one in formulas), strict=True):
        (tmp_path / "spot.hoa").write_text(text)
        try:
            loaded = sattl.load_automaton(tmp_path / "spot.hoa")
        except sattl.SattlError as error:
            assert "not limit-deterministic" in str(error)
            refused += 1
            continue
        for lasso in (random_lasso(rng) for _ in range(10)):
            assert loaded.accepts(*lasso) == holds_for_ever(formula, *lasso), formula
    assert refused <= (0 if "deterministic" in options else 10)


@pytest.mark.parametrize("count", [60, pytest.param(600, marks=pytest.mark.slow)])
def test_the_best_chance_in_a_random_mdp_is_that_of_a_deterministic_automaton(count):
    rng = Random(2)
    texts = [rng.choice(WITH_JUMPS) if index % 3 else str(random_ltl(rng, 12)) for index in range(count)]
    chances = []
    for text, (start, edges) in zip(
        texts, ask(["parity_table", text, list(map(list, LABELS))] for text in texts), strict=True
    ):
        env = random_env(rng, ending=0)
        chances.append(best_chance((0, start), under_spot(env, edges)))
        machine = sattl.Monitor(sattl.parse_ltl(text)).machine
        assert best_chance((0, machine.start), under_ours(env, machine)) == pytest.approx(chances[-1], abs=1e-6), text
    assert sum(0.01 < chance < 0.99 for chance in chances) > count // 15


def under_spot(env, edges):
    def outcome(state, chance, place):
        after, colour = edges[state][LABELS.index(env.labels[place])]
        return chance, (place, after), colour

    return lambda at: [[outcome(at[1], *one[:2]) for one in action] for action in env.P[at[0]]]


def under_ours(env, machine):
    """The agent guesses before it sees the label."""

    def outcome(state, guess, chance, place):
        after, step = machine.step(state, env.labels[place], guess=guess)
        return chance, (place, after), 2 if step.accepting or step.finished else 1

    guesses = range(1 + machine.guesses)
    return lambda at: [[outcome(at[1], g, *one[:2]) for one in action] for action in env.P[at[0]] for g in guesses]
