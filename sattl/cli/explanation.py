"""The result of checking a trace, in words."""

from collections.abc import Iterator

import click

from sattl.display.words import clip, count
from sattl.logic.labels import format_trace
from sattl.traces.checking import Result

# The verb for each kind of event: before a SATTL task, and before the state of any other machine.
_TO_TASKS = {"completed": "completes", "violation": "violates"}
_TO_STATES = {
    "completed": "makes progress from",
    "violation": "fails in",
    "failed": "ends the trace unfinished, from",
    "paid": "is paid in",
}


def verdict(result: Result, semantics: str) -> str:
    """The line that says whether a trace satisfies the formula."""
    word = click.style("satisfied", "green") if result["satisfied"] else click.style("not satisfied", "red")
    if "open" in result and not result["satisfied"]:
        word = click.style("still open", "yellow") if result["open"] else click.style("violated", "red")
    steps = count(result["steps"], "step") + (f", then {result['cycle']:,} for ever" if "cycle" in result else "")
    reading = f" under {semantics}" if "readings" in result else ""
    decided = f", decided at step {result['decided_at']:,}" if result["decided_at"] else ""
    return f"{result['name']}: {word}{reading} ({steps}{decided})"


def explain(result: Result) -> Iterator[str]:
    """The lines below the verdict: why an LTLf or LTL formula fails, and what the machine paid."""
    if "failures" in result:
        yield from _reasons(result)
    if result.get("decided_by") is not None:
        yield f"  Step {result['decided_at']:,}, {clip(format_trace([result['decided_by']]))}, settles it."
    for conjunct in result.get("broken", ()):
        yield f"  Fails {clip(conjunct)}"
    if "events" in result:
        yield from _events(result)


def _reasons(result: Result) -> Iterator[str]:
    """Two lines for each conjunct that fails."""
    for failure in result["failures"]:
        if failure["broken_at"] is None:
            outcome = "and the trace ended without that"
        elif failure["broken_at"] == failure["arose_at"]:
            outcome = "which does not hold there"
        else:
            outcome = f"which step {failure['broken_at']:,}, {clip(format_trace([failure['broken_by']]))}, ruled out"
        yield f"  Fails {clip(failure['conjunct'])}"
        label = clip(format_trace([failure["arose_on"]]))
        yield f"    At step {failure['arose_at']:,}, {label}, it owed {clip(failure['owed'])}, {outcome}."
    if result["more_failures"]:
        yield "  ... and more parts fail; --max-events shows more"


def _events(result: Result) -> Iterator[str]:
    """What the machine did at each step. Runs of uneventful steps share a line."""
    is_sattl = "readings" in result
    done = 0  # the steps told so far
    for event in result["events"]:
        yield from _quiet(result, done, event["step"] - 1)
        what = (_TO_TASKS if is_sattl else _TO_STATES)[event["event"]]
        label = clip(format_trace([event["label"]]))
        yield _line(f"step {event['step']:,}", event["reward"], f"{label} {what} {clip(event['task'])}")
        done = event["step"]
    if result["more_events"]:
        yield f"  ... and {count(result['more_events'], 'more event')}; --max-events shows more"
    else:
        yield from _quiet(result, done, result["finished_at"] or result["failed_at"] or result["steps"])
    run = "did not finish"
    if over_at := result["finished_at"] or result["failed_at"]:
        run = f"{'finished' if result['finished'] else 'failed'} at step {over_at:,}"
    if not is_sattl:
        yield f"  The machine {run}; return {result['return']:+.2f}."
        return
    violations = f"with {count(result['violations'], 'violation')}" if result["violations"] else "with no violation"
    yield f"  The task automaton {run}, {violations}; return {result['return']:+.2f}."
    if not result["finished"]:
        yield f"  Still owed: {clip(result['task'])}" + (
            f"; in all, as LTLf: {clip(result['owed'])}" if result["owed"] else ""
        )


def remarks(result: Result) -> list[str]:
    """The notes on a result, for standard error."""
    remark = disagreement(result)
    return [remark] if remark else []


def disagreement(result: Result) -> str | None:
    """A note of where each reading is settled, if they do not all give one verdict."""
    readings = result.get("readings", {})
    if len({reading["satisfied"] for reading in readings.values()}) < 2:
        return None
    parts = (
        f"{name} {'is satisfied' if reading['satisfied'] else 'fails' if reading['step'] else 'is still waiting'} "
        f"at step {reading['step'] or result['steps']:,}"
        for name, reading in readings.items()
    )
    return f"Note: the readings disagree on {result['name']}: {', '.join(parts)}."


def _quiet(result: Result, after: int, last: int) -> Iterator[str]:
    """One line for the uneventful steps after step `after`, up to step `last`, if there are any."""
    if last > after:
        steps = f"steps {after + 1:,}-{last:,}" if last > after + 1 else f"step {last:,}"
        yield _line(steps, (last - after) * result["step_reward"], "safe")


def _line(steps: str, reward: float, text: str) -> str:
    return f"  {steps:<12} {reward:+.2f}  {text}"
