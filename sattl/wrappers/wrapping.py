"""What the single wrapper and the vector wrapper both make of their arguments."""

from collections.abc import Mapping, Sequence
from typing import Any

from gymnasium import Env, Space
from gymnasium.vector import VectorEnv

from sattl.episodes.labelling import Labeller, Labelling
from sattl.episodes.reward_checks import DeathWatch
from sattl.episodes.runner import Runner
from sattl.episodes.tasks import CompiledTask, Formulas, compiled_tasks
from sattl.logic.labels import as_label
from sattl.machines.rewards import Rewards
from sattl.machines.rules import Rules
from sattl.wrappers.compatibility import records_for, require_whole_resets
from sattl.wrappers.encodings import encoding_for
from sattl.wrappers.flattening import Flattening


class Wrapping:
    """The parts of a wrapper round `env`, which has `count` environments that each observe `space`.

    Attributes:
        tasks: compiled. A formula pays `Rewards.sparse()` unless the rules say otherwise, since an agent that can die
            would do so to escape a cost per step.
        encoding: how a task's state is shown.
        flatten: merges that with the environment's own observation.
        reads_infos: whether any task so far is a reward machine with functions of the step's `info`.
        records: rewrites `info["episode"]`, if a recorder below writes one.
    """

    def __init__(
        self,
        env: Env | VectorEnv,
        count: int,
        space: Space,
        formula: Formulas,
        labeller: Labeller | None,
        rules: Rules,
        atoms: Sequence[str] | None,
        max_tasks: int,
    ) -> None:
        require_whole_resets(env)
        names = sorted(as_label(atoms)) if isinstance(atoms, set | str) else atoms
        self.tasks = compiled_tasks(formula, rules, Rewards.sparse())
        self.encoding = encoding_for(self.tasks, names, max_tasks)
        self.labelling = Labelling(labeller, rules.labels, names or ())
        self.reads_infos = False
        self.tasks.require(self._take_on)
        self.flatten = Flattening(space, self.encoding.spaces())
        self.runner = Runner(self.tasks, count, DeathWatch(getattr(env.spec, "max_episode_steps", None)))
        self.records = records_for(env)

    def _take_on(self, task: CompiledTask) -> None:
        self.encoding.require_fits(task.machine)
        self.labelling.expect(task.machine.atoms)
        self.reads_infos |= bool(task.machine.kernel.functions)


def split_options(options: dict[str, Any] | None) -> tuple[Any, dict[str, Any] | None]:
    """The formula that a reset was given, if any, and a copy of the options that are the base environment's."""
    if not options:
        return None, options
    others = dict(options)
    return others.pop("formula", None), others or None


def merged_info(base: Mapping[str, Any], ours: dict[str, Any]) -> dict[str, Any]:
    """The base environment's `info` under ours. Its own `cost` stays, unless that too is the cost of a task.

    A goal environment's `is_success`, which Stable-Baselines3 logs, becomes the task's.
    """
    merged = {**base, **ours}
    if "is_success" in base:
        merged["is_success"] = ours["finished"] & (ours["violations"] == 0)
    if "cost" in base and not base.keys() >= ours.keys():
        merged |= {key: base[key] for key in ("cost", "_cost") if key in base}
    return merged
