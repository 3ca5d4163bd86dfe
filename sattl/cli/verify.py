"""`sattl verify`: proves the translation and the task automaton right, for one formula or for many."""

import sys
from collections.abc import Iterable
from itertools import chain
from random import Random

import click

from sattl.cli import arguments
from sattl.cli.output import print_json, steps_of
from sattl.display.words import clip, count
from sattl.logic.generation import random_formula, small_formulas
from sattl.logic.labels import format_trace
from sattl.logic.semantics import READINGS, Semantics, satisfies
from sattl.logic.syntax import Formula
from sattl.proofs.verification import run_reading, verify


@click.command("verify", cls=arguments.Command)
@click.argument("formula", required=False)
@arguments.semantics_option
@click.option("--translation", type=click.Choice(READINGS), help="Translate by this reading. By default, --semantics.")
@click.option(
    "--count", "extra", type=click.IntRange(0), default=500, show_default=True, help="Without FORMULA: random formulas."
)
@click.option("--seed", default=0, show_default=True, help="Seeds those formulas.")
@arguments.max_states_option
@arguments.json_option
def command(
    formula: str | None,
    semantics: Semantics,
    translation: Semantics | None,
    extra: int,
    seed: int,
    max_states: int,
    as_json: bool,
) -> None:
    """Prove that the translation agrees with the semantics.

    The proof covers traces of every length. It also shows that a run of the task automaton that finishes
    without a violation satisfies the formula. Without FORMULA it covers every small formula, then random
    ones of 3 to 8 tasks.

    \b
    sattl verify "-lava U +key ; -water U +door"
    sattl verify --semantics chop --translation same-step
    """
    translation = translation or semantics
    if formula is None:
        rng = Random(seed)
        small = list(small_formulas())
        formulas: Iterable[Formula] = chain(small, (random_formula(rng, rng.randint(3, 8)) for _ in range(extra)))
        scope = f"all {len(small):,} small formulas and {count(extra, 'random one')} (seed {seed})"
    else:
        formulas = [arguments.load_formula(formula)]
        scope = "this formula"
    checked = 0
    for current in formulas:
        found = verify(current, semantics, translation=translation, max_states=max_states)
        checked += 1
        if not found.holds:
            break

    trace = found.translation or found.task_automaton
    if as_json:
        claim = "translation" if found.translation else "task_automaton"
        example = trace and {"formula": str(current), "trace": steps_of(trace), "claim": claim}
        readings = {"semantics": semantics, "translation": translation}
        print_json({"verified": found.holds, **readings, "formulas": checked, "counterexample": example})
    elif trace is None:
        click.echo(f"Proved for {scope}, on traces of every length:")
        click.echo(f"  the {translation} translation has exactly the traces of the {semantics} semantics;")
        click.echo(f"  a run that finishes without a violation satisfies the formula under {run_reading(semantics)}.")
    else:
        click.echo(f"Counterexample, after {count(checked, 'formula')}:\n  formula: {clip(str(current), 1000)}")
        click.echo(f"  trace:   {format_trace(trace)}")
        if found.translation:
            says, other = ("yes", "no") if satisfies(current, trace, semantics) else ("no", "yes")
            click.echo(f"  The {semantics} semantics says {says}, and the {translation} translation says {other}.")
        else:
            click.echo("  The task automaton finishes without a violation, but the formula is not satisfied.")
    sys.exit(not found.holds)
