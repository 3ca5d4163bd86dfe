"""`sattl eval`."""

from typing import Any

import click

from sattl.cli.arguments import Command, json_option, load_either, ltlf_option
from sattl.cli.output import note, print_json, print_table
from sattl.display.words import count
from sattl.logic.languages import LTL
from sattl_agents.evaluation.table import tabulate_results
from sattl_agents.evaluation.tasks import controls_to_score, named_by_formula, tasks_to_score


@click.command("eval", cls=Command)
@click.argument("agent")
@click.option("--split", "splits", multiple=True, help="Whose objects. Repeatable. By default, validation.")
@click.option("--size", "sizes", multiple=True, type=int, help="The maps' side. Repeatable. By default, 7, 14 and 22.")
@click.option("--walls", help="Within the maps: none, rooms or maze. By default, the run's first kind.")
@click.option("--episodes", default=500, show_default=True, help="Per split and size.")
@click.option("--seed", default=0, show_default=True, help="Fixes the episodes and the sampled actions.")
@click.option("--deterministic", is_flag=True, help="Take the likeliest action, in place of sampling one.")
@click.option(
    "--formula", "formulas", multiple=True, help="Score this formula, in place of the usual tasks. Repeatable."
)
@ltlf_option
@click.option("--levels", type=click.Path(), help="Score a folder of levels, in place of drawn maps.")
@click.option("--each", is_flag=True, help="Score each formula, or each level, apart.")
@click.option("--generated", type=int, help="Score this many generated formulas: LTLf, or with --ltl, LTL.")
@click.option("--depth", type=int, help="Score sampled formulas with this many tasks in sequence.")
@click.option("--branching", type=int, help="With --depth: the options at each stage.")
@click.option("--control", is_flag=True, help="Reward -c U +p, but show the true, occluded and deceptive task.")
@click.option("--swapped", is_flag=True, help="Reward -c U +p, but show the true task and -p U +c.")
@click.option("--by-family", is_flag=True, help="Add a row for each family of tasks.")
@click.option("--save-failures", type=click.Path(), help="A new folder, for the failures. sattl run replays them.")
@click.option("--save-traces", type=click.Path(), help="A new .jsonl file, for every trace. sattl check reads it.")
@click.option("--world", help="For planner and random. By default, minecraft.")
@click.option("--env", help="Your own environment, as it was given to sattl train.")
@click.option("--labeller", help="Its labeller, likewise.")
@click.option(
    "--device",
    type=click.Choice(["auto", "cpu", "cuda"]),
    default="auto",
    help="auto, the default, means CUDA if there is such a GPU, and otherwise the CPU.",
)
@json_option
def evaluate(
    agent: str,
    splits: tuple[str, ...],
    sizes: tuple[int, ...],
    walls: str | None,
    formulas: tuple[str, ...],
    ltlf: str | None,
    levels: str | None,
    each: bool,
    generated: int | None,
    depth: int | None,
    branching: int | None,
    control: bool,
    swapped: bool,
    by_family: bool,
    device: str,
    as_json: bool,
    save_failures: str | None,
    save_traces: str | None,
    env: str | None,
    labeller: str | None,
    episodes: int,
    seed: int,
    deterministic: bool,
    world: str | None,
) -> None:
    """Score an agent beside the random walker and the planner.

    AGENT is a run's folder, a world's name for the agent that comes with sattl, `planner` or `random`. Choose
    settings on the validation split, and keep `--split test` for results that you report.

    \b
    sattl eval minecraft --split test --size 14 --by-family
    sattl eval minecraft --levels my-maps --each
    sattl eval letters --formula "F a & F b & G !c" --ltlf spot
    sattl eval letters --formula "GF a & GF b & G !c" --ltl
    """
    if ltlf and not formulas and not (generated and ltlf == LTL):
        raise click.UsageError("--ltlf and --ltl say how to read --formula, but none is given.")
    trees = [load_either(formula, ltlf) for formula in formulas]
    formula = trees[0] if len(trees) == 1 else trees or None
    by_formula = each and (levels is None or bool(trees))
    controls = controls_to_score(control, swapped)
    variants = tasks_to_score(formula, depth, branching, controls, generated, by_formula, infinite=ltlf == LTL)

    from sattl_agents.evaluation.archive import Archive
    from sattl_agents.evaluation.evaluate import Scoring, load_unless_baseline
    from sattl_agents.evaluation.levels import levels_to_score
    from sattl_agents.sources.source import Request
    from sattl_agents.sources.user_code import UserCode

    loaded = load_unless_baseline(agent, device)
    scoring = Scoring(loaded, UserCode(env, labeller), deterministic, world, episodes, seed, {})
    archive = Archive.of(save_failures, save_traces, deterministic)
    results = []
    for tasks in variants:
        request = Request(splits or None, sizes or None, tasks, walls)
        named = [] if levels is None else levels_to_score(levels, tasks)
        if named and each:
            scores = [{"level": name} | scoring.results(request, [level], archive)[0] for name, level in named]
        else:
            scores = scoring.results(request, [level for _, level in named], archive)
        results += named_by_formula(scores, tasks, by_formula)
    if archive and archive.failures:
        note(f"Saved {archive.saved:,} of {count(archive.failed, 'failure')} in {archive.failures}")
    if as_json:
        print_json({"results": results})
    else:
        print_results(results, by_family)


def print_results(results: list[dict[str, Any]], by_family: bool = False) -> None:
    """Print an evaluation's results as a table."""
    if results:
        header, rows = tabulate_results(results, by_family)
        print_table(header, rows, left=not header[0].startswith("success"))  # on a user's environment, no row is named
