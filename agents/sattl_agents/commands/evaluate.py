"""`sattl eval`."""

from typing import Any

import click

from sattl.cli.arguments import Command, json_option, load_formula
from sattl.cli.output import print_json, print_table
from sattl_envs.tasks.sampling import CONTROLS, Composite, Control, Tasks


@click.command("eval", cls=Command)
@click.argument("agent")
@click.option(
    "--split", "splits", multiple=True, default=["validation"], show_default=True, help="Whose objects. Repeatable."
)
@click.option(
    "--size", "sizes", multiple=True, default=[7, 14, 22], show_default=True, help="The side of the maps. Repeatable."
)
@click.option("--episodes", default=500, show_default=True, help="Maps per split and size.")
@click.option("--seed", default=0, show_default=True, help="Fixes the maps and the sampled actions.")
@click.option("--formula", help="Score this formula, in place of sampled atomic tasks.")
@click.option("--depth", type=int, help="Score sampled formulas with this many tasks in sequence.")
@click.option("--branching", type=int, help="With --depth: the options at each stage.")
@click.option("--control", is_flag=True, help="Reward -c U +p, but show the true, occluded and deceptive task.")
@click.option("--by-family", is_flag=True, help="Add a row for each family of tasks.")
@click.option(
    "--device",
    type=click.Choice(["auto", "cpu", "cuda"]),
    default="auto",
    help="auto, the default, takes a GPU if there is one.",
)
@json_option
def evaluate(
    agent: str,
    formula: str | None,
    depth: int | None,
    branching: int | None,
    control: bool,
    by_family: bool,
    device: str,
    as_json: bool,
    **maps: Any,
) -> None:
    """Score an agent beside the random walker and the planner.

    AGENT is a run's folder, or a world's name for the agent that comes with sattl. Choose settings on the
    validation split, and keep `--split test` for results that you report.

    \b
    sattl eval minecraft --split test --size 14 --by-family
    """
    if (formula is not None) + (depth is not None) + control > 1:
        raise click.UsageError("Give only one of --formula, --depth and --control.")
    if branching is not None and depth is None:
        raise click.UsageError("--branching needs --depth.")
    variants: list[Tasks] = [None if formula is None else load_formula(formula)]
    if depth is not None:
        variants = [Composite(depth=depth, branching=1 if branching is None else branching)]
    elif control:
        variants = list(map(Control, CONTROLS))

    import sattl_agents

    loaded = sattl_agents.load_agent(agent, device=device)
    results = [result for tasks in variants for result in sattl_agents.evaluate(loaded, formula=tasks, **maps)]
    if as_json:
        print_json({"results": results})
    else:
        print_results(results, by_family)


def print_results(results: list[dict[str, Any]], by_family: bool = False) -> None:
    rows = []
    for result in results:
        rows.append(_row(f"{result['split']} {result['size']} {result.get('control', '')}".strip(), result))
        rows += [_row(f"  {name}", part) for name, part in result["families"].items() if by_family]
    if rows:
        agent = ["success\n%", "clean success\n% (95% CI)", "viola-\ntions", "\nlength", "\nreturn"]
        print_table(["split,\nsize", *agent, "random\nclean%", "random\nreturn", "planner\nreturn"], rows)


def _row(name: str, result: dict[str, Any]) -> list[str]:
    low, high = result["clean_success_interval"]
    return [
        name,
        f"{100 * result['success']:.1f}",
        f"{100 * result['clean_success']:.1f} ({100 * low:.0f}-{100 * high:.0f})",
        f"{result['mean_violations']:.2f}",
        f"{result['mean_length']:.1f}",
        f"{result['mean_return']:.2f}",
        f"{100 * result['random_clean_success']:.1f}",
        f"{result['random_return']:.1f}",
        f"{result['optimal_return']:.2f}",
    ]
