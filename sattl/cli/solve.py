"""`sattl solve`: the greatest chance of a clean success in an environment that has a finite model."""

from contextlib import closing

import click

import sattl
from sattl.cli import arguments
from sattl.cli.output import note, print_fields, print_json
from sattl.machines.graphs.reward_machine import MissingEdge
from sattl.machines.rules import Finish


@click.command("solve", cls=arguments.Command)
@click.argument("formula")
@click.option("--env", required=True, help="A Gymnasium id, or module:function that makes the environment.")
@click.option("--labeller", required=True, help="Its labeller, as module:function.")
@click.option("--horizon", type=click.IntRange(1), help="The steps after which time is up. By default it never is.")
@arguments.ltlf_option
@arguments.reward_machine_option
@arguments.missing_edge_option
@arguments.finish_option
@arguments.max_states_option
@arguments.json_option
def command(
    formula: str,
    env: str,
    labeller: str,
    horizon: int | None,
    ltlf: str | None,
    reward_machine: bool,
    missing_edge: MissingEdge | None,
    finish: Finish,
    max_states: int,
    as_json: bool,
) -> None:
    """Find the best chance that any policy has at a task.

    \b
    sattl solve "-hole U goal" --env FrozenLake-v1 --labeller lake:labeller
    """
    from sattl.episodes.layers import time_limit_of  # these load Gymnasium, which the list of commands does not need
    from sattl.episodes.named_code import find_code, running

    task = arguments.load_task(formula, ltlf, reward_machine, False, missing_edge)
    make, label = find_code(env, labeller)
    assert label
    with running("the environment"):
        made = make()
    solution = sattl.solve(made, task, running("the labeller")(label), horizon, finish=finish, max_states=max_states)
    with closing(made):
        limit = time_limit_of(made)
    if as_json:
        found = {"probability": solution.probability, "error": solution.error, "states": solution.states}
        print_json(found | {"horizon": horizon, "time_limit": limit})
        return
    print_fields(
        {"best chance": f"{solution.probability:.6f}", "horizon": horizon or "none", "states": f"{solution.states:,}"}
    )
    if limit and not horizon and not isinstance(task, sattl.Ltl):
        note(f"The environment's own time limit is not counted. For that, add --horizon {limit}.")
