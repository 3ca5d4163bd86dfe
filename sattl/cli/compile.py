"""`sattl compile`: writes a task's automaton as JSON, DOT, HOA, a reward machine or a picture."""

import json
import shutil
import subprocess
from pathlib import Path
from typing import Any

import click

from sattl.cli import arguments
from sattl.cli.lines import each_line_option
from sattl.cli.output import note, note_renaming, print_json
from sattl.dfa.budget import Budget
from sattl.dfa.compiler import compile_dfa
from sattl.dfa.dfa import Dfa
from sattl.display.words import count
from sattl.errors import SattlError
from sattl.files import write_atomically
from sattl.formats import export, storage
from sattl.formats.reward_machine_writer import format_reward_machine, portable, to_reward_machine
from sattl.logic.dialects import renaming
from sattl.logic.ltl import Ltl
from sattl.logic.semantics import Semantics
from sattl.logic.syntax import Formula
from sattl.machines.catalogue import build_machine
from sattl.machines.graphs.reward_machine import MissingEdge, RewardMachine
from sattl.machines.rules import Finish, Rules
from sattl.omega.compiler import compile_ldba
from sattl.omega.ldba import Ldba

_PICTURES = ("svg", "png", "pdf")
_FORMATS = ("json", "dot", "hoa", "rm", *_PICTURES)
_LAYOUT_SECONDS = 60


@click.command("compile", cls=arguments.Command)
@click.argument("formula")
@arguments.semantics_option
@click.option(
    "--format",
    "kind",
    type=click.Choice(_FORMATS),
    help="By default the suffix of --out, or json. rm is a reward machine. Pictures need Graphviz.",
)
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="Write to this file.")
@click.option("--task-automaton", is_flag=True, help="The automaton that pays the rewards, in place of the DFA.")
@arguments.ltlf_option
@arguments.reward_machine_option
@arguments.missing_edge_option
@arguments.finish_option
@arguments.max_states_option
@arguments.max_length_option
@arguments.json_option
@each_line_option
def command(
    formula: str,
    semantics: Semantics,
    kind: str | None,
    out: Path | None,
    task_automaton: bool,
    ltlf: str | None,
    reward_machine: bool,
    missing_edge: MissingEdge | None,
    finish: Finish,
    max_states: int,
    max_length: int,
    as_json: bool,
) -> None:
    """Compile a formula to its minimal DFA, its Büchi automaton or a reward machine.

    \b
    sattl compile "-lava U +key ; F door" --format hoa
    sattl compile --ltlf spot "G(a -> F b)" --out dfa.svg
    sattl compile --ltlf spot "F a & F b & G !c" --format rm
    sattl compile --ltl "GF a & FG !c" --format hoa
    sattl compile --reward-machine office.txt --out office.svg
    """
    kind = _choose_format(kind, as_json, out, default="dot" if reward_machine else "json")
    task = arguments.load_task(formula, ltlf, reward_machine, to_run=False, missing_edge=missing_edge)
    if task_automaton and (not isinstance(task, Formula) or kind == "hoa"):
        raise click.UsageError("--task-automaton needs SATTL, and a format that holds rewards: any but hoa.")
    if isinstance(task, Ltl) and (kind == "rm" or finish != "auto"):
        raise click.UsageError("LTL takes no --finish, and a reward machine cannot hold its rewards. Use --format hoa.")
    if finish != "auto" and kind != "rm":
        raise click.UsageError("--finish decides rewards, and a DFA has none. Add --format rm.")

    result: str | dict[str, Any]  # text, which is DOT for a picture; or what is to become JSON
    if kind == "rm":
        if not isinstance(task, RewardMachine):
            task = to_reward_machine(build_machine(task, Rules(finish=finish, max_states=max_states)), max_length)
        machine = portable(task, Budget(max_states))
        result = format_reward_machine(machine)
        size = len(machine.states)
    elif isinstance(task, RewardMachine):
        if kind in ("json", "hoa"):
            raise click.UsageError("A reward machine can be written as rm, as dot or as a picture.")
        result = export.to_dot(task.drawing())
        size = len(task.states)
    elif task_automaton and isinstance(task, Formula):
        states = export.list_task_states(task, Budget(max_states), max_length)
        result = storage.task_record(task, states) if kind == "json" else export.task_states_to_dot(states)
        size = len(states)
    elif isinstance(task, Ltl):
        ldba = compile_ldba(task, max_states=max_states)
        write = export.ldba_to_hoa if kind == "hoa" else _to_dot
        result = storage.ldba_record(ldba) if kind == "json" else write(ldba, max_length)
        size = ldba.num_states
    else:
        dfa = compile_dfa(task, semantics, max_states=max_states)
        write_dfa = export.to_hoa if kind == "hoa" else _to_dot
        result = storage.dfa_record(dfa) if kind == "json" else write_dfa(dfa, max_length)
        size = dfa.num_states
    if kind == "hoa":
        note_renaming(renaming(task.atoms, "spot"))

    if out:
        text = result if isinstance(result, str) else json.dumps(result)
        write_atomically(out, _draw(text, kind) if kind in _PICTURES else f"{text}\n".encode())
        note(f"Wrote {count(size, 'state')} to {out}")
    elif isinstance(result, str):
        click.echo(result.encode())  # as UTF-8, whatever the terminal's encoding
    else:
        print_json(result)


def _choose_format(kind: str | None, as_json: bool, out: Path | None, default: str) -> str:
    """The format that `--format` or `--json` names, or else the suffix of `--out`, or else `default`."""
    if as_json and kind not in (None, "json"):
        raise click.UsageError(f"Give --json or --format {kind}, not both.")
    suffix = out.suffix[1:].lower() if out else ""
    kind = "json" if as_json else kind or suffix or default
    if kind not in _FORMATS:
        raise click.UsageError(f"The suffix of {out} names no format. Add --format.")
    if kind in _PICTURES and not out:
        raise click.UsageError(f"A picture needs a file. Add --out FILE.{kind}.")
    return kind


def _to_dot(automaton: Dfa | Ldba, max_length: int) -> str:
    return export.to_dot(automaton.drawing(max_length))


def _draw(dot: str, kind: str) -> bytes:
    """The picture that Graphviz makes of `dot`, in the format `kind`."""
    if not (program := shutil.which("dot")):
        raise SattlError("a picture needs Graphviz's `dot` on the PATH. Install Graphviz, or use --format dot.")
    try:
        done = subprocess.run([program, f"-T{kind}"], input=dot.encode(), capture_output=True, timeout=_LAYOUT_SECONDS)
    except subprocess.TimeoutExpired:
        raise SattlError(f"Graphviz found no layout within {_LAYOUT_SECONDS} s. Use --format dot.") from None
    if done.returncode:
        raise SattlError(f"Graphviz failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout
