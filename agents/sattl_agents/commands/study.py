"""`sattl study` and `sattl report`."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sattl.cli.arguments import Command, json_option
from sattl.cli.output import note, print_json, print_table
from sattl.display.words import count
from sattl.files import read_text, write_atomically

if TYPE_CHECKING:
    from sattl_agents.studies.design import Design, Job
    from sattl_agents.studies.folder import StudyFolder


@click.command(cls=Command)
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--out", type=click.Path(path_type=Path), help="The study's folder. Give it again to resume.")
@click.option("--slurm", is_flag=True, help="Submit job arrays to Slurm, and wait for them.")
@click.option("--jobs", "at_once", type=click.IntRange(1), help="Local runs at once. By default, one per core.")
@click.option("--dry-run", is_flag=True, help="List the runs and estimate their time. Starts nothing.")
@json_option
def study(file: Path, out: Path | None, slurm: bool, at_once: int | None, dry_run: bool, as_json: bool) -> None:
    """Train and score a grid of runs.

    Exits 1 if a run fails; the others still finish. Running it again repeats nothing that is finished.

    \b
    sattl study benchmarks/studies/quick.toml --out runs/quick
    """
    if not out and not dry_run:
        raise click.UsageError("Give the study a folder with --out DIR.")
    from sattl_agents.studies.design import read_design
    from sattl_agents.studies.folder import StudyFolder
    from sattl_agents.studies.local import room_for

    design = read_design(file)
    folder = StudyFolder(out or "")
    if out:
        design = design._replace(jobs=folder.recognised(design.jobs, is_local=not slurm))
    at_once = at_once or room_for(design.jobs.values())
    if dry_run:
        known = folder.merged(design.jobs) if out else {}
        states = {name: folder.status(name, known[name]) if out else "waiting" for name in design.jobs}
        _list_runs(design.jobs, design.home, states, design.slurm.parallel if slurm else at_once, as_json)
        return
    if slurm:
        from sattl_agents.studies.slurm import require_slurm

        require_slurm()
    with folder.claimed():
        states = _run_study(design, folder, None if slurm else at_once)
        failed = {name: read_text(folder.failure(name)) for name, state in states.items() if state == "failed"}
    if as_json:
        print_json({"runs": states, "failures": failed})
    else:
        click.echo(
            f"{len(states) - len(failed)} finished, {len(failed)} failed" + "".join(f"\n  {name}" for name in failed)
        )
        note(f"Write the report with: sattl report {shlex.quote(str(out))}")
    sys.exit(bool(failed))


@click.command(cls=Command)
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option("--title", help="By default, its networks and worlds.")
@json_option
def report(folder: Path, title: str | None, as_json: bool) -> None:
    """Write a study's tables, ANOVA and charts.

    Puts Markdown, LaTeX, CSV and one self-contained HTML page into DIR. The study need not be finished.
    """
    from sattl_agents.reports.report import write_report
    from sattl_agents.studies.folder import StudyFolder

    study = StudyFolder(folder)
    study.jobs()  # so that no lock is left in a folder that is no study's
    with study.locked(wait=True, name=".report.lock"):  # the study's own lock is held while it runs
        files = list(map(str, write_report(study, title)))
    if as_json:
        print_json({"files": files})
    else:
        click.echo("\n".join(files))


def _run_study(design: "Design", folder: "StudyFolder", at_once: int | None) -> dict[str, str]:
    """Run what is left, locally or, without `at_once`, on Slurm. Returns the state in which each run is left."""
    from sattl_agents.studies.local import run_locally
    from sattl_agents.training.loop import Stopped

    folder.adopt(design.jobs)
    jobs = {name: job for name, job in folder.jobs().items() if name in design.jobs}
    states = {name: folder.status(name, jobs[name]) for name in design.jobs}
    left = {name: jobs[name] for name, state in states.items() if state != "finished"}

    def on_end(name: str, clue: str) -> None:
        if folder.status(name, jobs[name]) not in ("finished", "failed"):
            write_atomically(folder.failure(name), clue.encode())
        states[name] = folder.status(name, jobs[name])
        note(f"{name}: {states[name]}" + (f": {read_text(folder.failure(name))}" if states[name] == "failed" else ""))

    note(f"{count(len(jobs), 'run')}, of which {len(left)} to do, in {folder.path}")
    for name in left:
        folder.failure(name).unlink(missing_ok=True)
    try:
        if at_once:
            run_locally(folder, left, design.home, at_once, on_end)
        elif left:
            from sattl_agents.studies.slurm import run_on_slurm

            run_on_slurm(folder, left, design.home, design.slurm, on_end)
    except Stopped as stop:
        note(f"{stop} The same command goes on with them.")
        sys.exit(stop.exit_code)
    return states


def _list_runs(jobs: "dict[str, Job]", home: Path, states: dict[str, str], at_once: int, as_json: bool) -> None:
    """Print each run with an estimate of its training time, for `--dry-run`."""
    from sattl_agents.studies.estimates import training_seconds

    note("Timing a few updates of each network on this machine")
    seconds = {
        name: 0.0 if states[name] == "finished" else training_seconds(job.recipe, job.code(home))
        for name, job in jobs.items()
    }
    total = sum(seconds.values())
    wall = max(total / at_once, *seconds.values())
    if as_json:
        runs = [{"name": name, "state": states[name], "seconds": seconds[name]} for name in jobs]
        print_json({"runs": runs, "total_seconds": total, "wall_seconds": wall})
        return
    print_table(
        ["run", "state", "training time"], [[name, states[name], _duration(seconds[name])] for name in jobs], left=2
    )
    click.echo(
        f"{count(len(jobs), 'run')}: about {_duration(total)} of training here, "
        f"or {_duration(wall)} with {at_once} at once."
    )


def _duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.1f} {unit}"
    return f"{seconds:.0f} s"
