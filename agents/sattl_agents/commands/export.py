"""`sattl export`."""

from pathlib import Path

import click

from sattl.cli import arguments
from sattl.cli.output import note
from sattl.machines.graphs.reward_machine import MissingEdge
from sattl.machines.rules import Finish


@click.command(cls=arguments.Command)
@click.argument("agent")
@click.argument("formula")
@click.option("--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The file to write.")
@arguments.ltlf_option
@arguments.reward_machine_option
@arguments.missing_edge_option
@arguments.finish_option
def export(
    agent: str,
    formula: str,
    out: Path,
    ltlf: str | None,
    reward_machine: bool,
    missing_edge: MissingEdge | None,
    finish: Finish,
) -> None:
    """Write an agent and a formula as one ONNX file.

    AGENT is a run's folder, or a world's name for the agent that comes with sattl. The file has the network, the
    formula's automaton and the choice of route, so ONNX Runtime runs it alone.

    \b
    sattl export minecraft "-lava U +axe ; F sword" --out policy.onnx
    sattl export zones "GF red & GF green" --ltl --out patrol.onnx
    """
    task = arguments.load_task(formula, ltlf, reward_machine, to_run=True, missing_edge=missing_edge)

    from sattl_agents.exporting.export import export

    export(agent, task, out, finish=finish)
    note(f"Wrote {out}.")
