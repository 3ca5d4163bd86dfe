"""The result of checking a trace, in words."""

from collections.abc import Iterator

import click

from sattl.automata.outcomes import PAPER_REWARDS
from sattl.cli.output import clip, count
from sattl.logic.labels import format_trace
from sattl.traces.checking import Result


def verdict(result: Result, semantics: str) -> str:
    word = click.style("satisfied", "green") if result["satisfied"] else click.style("not satisfied", "red")
    reading = f" under {semantics}" if "readings" in result else ""
    decided = f", decided at step {result['decided_at']:,}" if result["decided_at"] else ""
    return f"{result['name']}: {word}{reading} ({count(result['steps'], 'step')}{decided})"


def explain(result: Result) -> Iterator[str]:
    """What the task automaton did at each step. Runs of uneventful steps share a line."""
    if "events" not in result:
        return
    done = 0
    for event in result["events"]:
        yield from _quiet(done, event["step"] - 1)
        what = "completes" if event["event"] == "completed" else "violates"
        label = clip(format_trace([event["label"]]))
        yield _line(f"step {event['step']:,}", event["reward"], f"{label} {what} {clip(event['task'])}")
        done = event["step"]
    if hidden := result["completed"] + result["violations"] - len(result["events"]):
        yield f"  ... and {count(hidden, 'more event')}; --max-events shows more"
    else:
        yield from _quiet(done, result["finished_at"] or result["steps"])
    run = f"finished at step {result['finished_at']:,}" if result["finished"] else "did not finish"
    violations = f"with {count(result['violations'], 'violation')}" if result["violations"] else "with no violation"
    yield f"  The task automaton {run}, {violations}; return {result['return']:+.2f}."
    if not result["finished"]:
        yield f"  Still owed: {clip(result['task'])}" + (
            f"; in all, as LTLf: {clip(result['owed'])}" if result["owed"] else ""
        )


def disagreement(result: Result) -> str | None:
    readings = result.get("readings", {})
    if len({reading["satisfied"] for reading in readings.values()}) < 2:
        return None
    parts = (
        f"{name} {'is satisfied' if reading['satisfied'] else 'fails' if reading['step'] else 'is still waiting'} "
        f"at step {reading['step'] or result['steps']:,}"
        for name, reading in readings.items()
    )
    return f"Note: the readings of ';' disagree on {result['name']}: {', '.join(parts)}."


def _quiet(after: int, last: int) -> Iterator[str]:
    if last > after:
        steps = f"steps {after + 1:,}-{last:,}" if last > after + 1 else f"step {last:,}"
        yield _line(steps, (last - after) * PAPER_REWARDS.step, "safe")


def _line(steps: str, reward: float, text: str) -> str:
    return f"  {steps:<12} {reward:+.2f}  {text}"
