"""Brings whatever users have stored up to the present version of its format, with the meaning that it was stored with.

A migration is a function from one version's record to the next one's. To change a format, append one to its list
in `MIGRATIONS`, and put a file of the old version in tests/data.
"""

import math
from collections.abc import Callable
from itertools import cycle, islice
from typing import Any

from sattl.errors import ParseError
from sattl.logic.dialects import write_ltlf
from sattl.logic.endings import excused_tasks
from sattl.logic.ltlf import END, TRUE, And, Atom, Eventually, Or, all_of
from sattl.logic.ltlf_parser import parse_ltlf, parse_unchecked
from sattl.logic.parser import parse
from sattl.logic.past import FIRST_STEP, START, is_purely_past
from sattl.logic.syntax import Task
from sattl.logic.tree import substitute

Record = dict[str, Any]  # a file's JSON

DFA = "sattl-dfa"
LDBA = "sattl-ldba"
TASK_AUTOMATON = "sattl-task-automaton"
LEVEL = "level"
FAILURE = "sattl-failure"
RUN = "run"
CHECKPOINT = "checkpoint"
SCORES = "scores"
STUDY = "study"

# What a run of version 1 did, for each setting that its run.json may lack.
_SETTINGS_1: Record = {
    **dict.fromkeys(["env", "labeller", "atoms", "labels", "time_limit", "ltlf", "formula_object", "window"]),
    **dict.fromkeys(["envs", "largest", "teacher", "state_module", "patience"]),
    **dict.fromkeys(["atomic", "generated", "curiosity", "bump_cost", "overshoot", "atom_bonus"], 0.0),
    **dict.fromkeys(["spread", "gentle"], False),
    "net": "match-lg",
    "algorithm": "a2c",
    "precision": "float32",
    **dict.fromkeys(["maps", "mix", "rewards", "cnn", "starting_weights"], "default"),
    "bottleneck_relu": False,
    "recurrent": True,
    "features": 64,
    "hold": 1,
    "finish": "auto",
    "max_states": 100_000,
    "novelty_bonus": 0.005,
    **dict.fromkeys(["init", "action_range"]),
    "read_as": [],
    "walls": ["none"],
    **dict.fromkeys(["lasting_memory", "shield", "foresight", "combinations", "curriculum"], False),
    "risk": 0.0,
    "staying_reward": 0.0,
}


def _excuse_the_last_step(record: Record) -> Record:
    """Task automata, from version 1 to 2.

    In version 1, `end` completed a task even at a step that broke its safety condition. The formula is rewritten to
    say so itself: `c U g` becomes `(c | (g & end)) U g`, whose automaton has the stored edges.
    """
    formula = parse(record.get("formula", ""))
    excusing = {task: Task(Or(task.safety, all_of([task.goal, END])), task.goal) for task in excused_tasks(formula)}
    return record | {"formula": str(substitute(formula, excusing))}


def _settings_2(settings: Record) -> Record:
    """A run's flat settings, from version 1 to 2.

    Version 1 left out those that had not been invented yet, and could leave the number of environments open.
    """
    filled = _SETTINGS_1 | settings
    is_rn = "rn" in (str(filled["net"]).removesuffix("-lg"), filled["state_module"])
    return filled | _spelled_out(filled) | {"envs": filled["envs"] or (32 if is_rn else 512)}


def _spelled_out(table: Record) -> Record:
    """The `formula` of some settings or of an evaluation, if it is LTLf, without slips."""
    formula, dialect = table.get("formula"), table.get("ltlf")
    if not formula or not dialect:
        return {}
    if isinstance(formula, str):
        return {"formula": spell_out_slips(formula, dialect)}
    return {"formula": [spell_out_slips(one, dialect) for one in formula]}


def _run_2(record: Record) -> Record:
    """run.json, from version 1 to 2."""
    settings = _settings_2(record["settings"])
    if settings["env"]:
        settings |= _readings_1(record["spaces"])
    return {"spaces": {}} | record | {"settings": settings}


def _readings_1(spaces: Record) -> Record:
    """The settings that say how version 1 read the spaces of a user's environment, which was by their records alone."""

    def kind(space: Record) -> str:
        if space["kind"] != "Box":
            return "bits" if space["kind"] == "MultiBinary" else "codes"
        shape = space["shape"]
        is_grey = len(shape) == 2 and space["dtype"] == "uint8" and min(shape) >= 16
        has_channels = len(shape) == 3 and min(shape[::2]) <= 16 <= min(max(shape[::2]), shape[1])
        return "picture" if is_grey or has_channels else "numbers"

    settings: Record = {"read_as": [f"{key}={kind(space)}" for key, space in spaces["observation"].items()]}
    if (action := spaces["action"])["kind"] == "Box":
        lows, highs = (islice(cycle(map(float, action[end])), math.prod(action["shape"])) for end in ("low", "high"))
        ranges = zip(lows, highs, strict=True)
        settings["action_range"] = [[low, high] if high - low < math.inf else [-1.0, 1.0] for low, high in ranges]
    return settings


def _study_2(record: Record) -> Record:
    """study.json, from version 1 to 2."""
    jobs = {
        name: job
        | {"settings": _settings_2(job["settings"])}
        | {"evaluations": [one | _spelled_out(one) for one in job.get("evaluations", [])]}
        for name, job in record["jobs"].items()
    }
    return record | {"jobs": jobs}


def _scores_2(record: Record) -> Record:
    """An evaluation's results, from version 1 to 2. In LetterWorld, the one planner was that of the fewest steps."""

    def completed(result: Record) -> Record:
        if "optimal_steps" not in result or "shortest_steps" in result:
            return result
        return result | {key.replace("optimal_", "shortest_"): result[key] for key in result if "optimal_" in key}

    evaluation = {"evaluation": one | _spelled_out(one)} if (one := record.get("evaluation")) is not None else {}
    return record | evaluation | {"results": list(map(completed, record["results"]))}


def _checkpoint_2(record: Record) -> Record:
    """A checkpoint or the final weights, with its arrays under "tensors", from version 1 to 2.

    A grid world's episodes under way are kept. A follower's elsewhere held its tasks in another form, so they are
    dropped, and the run goes on with fresh ones. The earliest checkpoints had no settings, and other totals.
    """
    tensors = {name.replace("/episodes/side", "/episodes/size"): value for name, value in record["tensors"].items()}
    if any(name.endswith("/draws") for name in tensors):
        tensors = {name: value for name, value in tensors.items() if not name.startswith("workers/")}
    for name in [name for name in tensors if name.startswith("workers/") and name.endswith("/returns")]:
        tensors.setdefault(name.replace("/returns", "/begun"), tensors[name] * 0 != 0)
    settings = _settings_2(record["settings"]) if "settings" in record else {}
    settings = {name: value for name, value in settings.items() if name not in ("read_as", "action_range")}  # the run's
    curves: Record = {} if "tallies" in record else {"totals": {}, "tallies": []}
    return record | curves | {"tensors": tensors, "settings": settings}


# By format, the migrations from version 1, from version 2, and so on.
MIGRATIONS: dict[str, list[Callable[[Record], Record]]] = {
    DFA: [],
    LDBA: [],
    TASK_AUTOMATON: [_excuse_the_last_step],
    LEVEL: [],
    FAILURE: [],
    RUN: [_run_2],
    CHECKPOINT: [_checkpoint_2],
    SCORES: [_scores_2],
    STUDY: [_study_2],
}
VERSIONS = {name: len(migrations) + 1 for name, migrations in MIGRATIONS.items()}


def migrate(kind: str, version: int, record: Record) -> Record:
    """A record of some version of a format, as the present version would have it."""
    for migration in MIGRATIONS[kind][version - 1 :]:
        record = migration(record)
    return record


def spell_out_slips(text: str, dialect: str) -> str:
    """For migrations of stored LTLf: a text that `parse_ltlf` takes, with the meaning that this one was stored with.

    It may date from before slips were refused, when `Gsafe` was read as `G safe`, `H a & F b` was read at the first
    step, and `last` did not count as a future operator. A text with no slip is returned as it is.
    """
    try:
        parse_ltlf(text, dialect)
    except ParseError:
        formula = parse_unchecked(text, dialect)
    else:
        return text
    if is_purely_past(substitute(formula, {END: TRUE})):
        formula = Eventually(And(END, substitute(formula, {START: FIRST_STEP})))
    elif dialect == "ltlf2dfa":
        formula = Eventually(And(FIRST_STEP, substitute(formula, {START: Atom("start")})))
    return write_ltlf(formula, dialect)
