"""What the single wrapper and the vector wrapper both make of their arguments."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from gymnasium import Env
from gymnasium.vector import VectorEnv

from sattl.episodes.actions import GuessingActions
from sattl.episodes.labelling import Labeller, Labelling
from sattl.episodes.reward_checks import DeathWatch
from sattl.episodes.runner import Runner
from sattl.episodes.tasks import CompiledTask, Formulas, compiled_tasks
from sattl.errors import SattlError, require_whole
from sattl.logic.labels import as_label
from sattl.machines.rewards import Rewards
from sattl.machines.rules import Rules
from sattl.wrappers.compatibility import records_for, require_whole_resets
from sattl.wrappers.encodings import encoding_for
from sattl.wrappers.flattening import Flattening
from sattl.wrappers.shielding import Shielding

if TYPE_CHECKING:
    from sattl.guarantees.shield import Shield


class Wrapping:
    """The parts of a wrapper round one environment or a vector of them. The arguments are as for `TaskWrapper`.

    Attributes:
        tasks: compiled. A formula pays `Rewards.sparse()` unless the rules say otherwise, since an agent that can die
            would do so to escape a cost per step.
        examples: the machines of the listed tasks, or of one from the sampler.
        actions: adds the machines' guesses to the environment's own actions.
        encoding: how a task's state is shown.
        flatten: merges that with the environment's own observation.
        reads_infos: whether any task so far is a reward machine with functions of the step's `info`.
        records: rewrites `info["episode"]`, if a recorder below writes one.
        shielding: follows the episodes, if they are shielded.
    """

    def __init__(
        self,
        env: Env | VectorEnv,
        formula: Formulas,
        labeller: Labeller | None,
        rules: Rules,
        atoms: Sequence[str] | None,
        max_tasks: int,
        max_guesses: int,
    ) -> None:
        require_whole_resets(env)
        if isinstance(env, VectorEnv):
            count, observation_space, action_space = env.num_envs, env.single_observation_space, env.single_action_space
        else:
            count, observation_space, action_space = 1, env.observation_space, env.action_space
        names = sorted(as_label(atoms)) if isinstance(atoms, set | str) else atoms
        self.tasks = compiled_tasks(formula, rules, Rewards.sparse())
        self.examples = [task.machine for task in self.tasks.examples(1)]
        guesses = max(require_whole("max_guesses", max_guesses, 0), *(machine.guesses for machine in self.examples))
        self.actions = GuessingActions(action_space, guesses)
        self.encoding = encoding_for(self.tasks, names, max_tasks, self.examples)
        self.labelling = Labelling(labeller, rules.labels, names or ())
        self.reads_infos = False
        self.tasks.require(self._take_on)
        self.flatten = Flattening(observation_space, self.encoding.spaces())
        self.runner = Runner(self.tasks, count, DeathWatch(getattr(env.spec, "max_episode_steps", None)))
        self.records = records_for(env)
        self.shielding: Shielding | None = None

    def shield_with(self, shields: Sequence["Shield"]) -> None:
        """Put each environment's episodes under its shield."""
        self.shielding = shielding = Shielding(shields, (1 + self.actions.guesses) * shields[0].model.mdp.actions)
        self.tasks.require(shielding.expect)

    def _take_on(self, task: CompiledTask) -> None:
        self.encoding.require_fits(task.machine)
        if task.machine.guesses > self.actions.guesses:
            raise SattlError(
                f"the task '{task.machine.source}' takes more guesses than this wrapper's actions hold. "
                f"Make the wrapper with max_guesses={task.machine.guesses} or more."
            )
        self.labelling.expect(task.machine.atoms)
        self.reads_infos |= bool(task.machine.kernel.functions)


def require_shield_for(risk: float, shield: bool) -> None:
    """Refuse a `risk` that no shield would hold to."""
    if risk and not shield:
        raise SattlError("risk is what a shield allows. Add shield=True, or leave it out.")


def split_options(options: dict[str, Any] | None) -> tuple[Any, dict[str, Any] | None]:
    """The formula that a reset was given, if any, and a copy of the options that are the base environment's."""
    if not options:
        return None, options
    others = dict(options)
    return others.pop("formula", None), others or None


def merged_info(base: Mapping[str, Any], ours: dict[str, Any], success: Any = None) -> dict[str, Any]:
    """The base environment's `info` under ours. Its own `cost` stays, unless that too is the cost of a task.

    A goal environment's `is_success`, which Stable-Baselines3 logs, becomes the task's clean `success`. By default
    that is read off `ours`.
    """
    merged = {**base, **ours}
    if "is_success" in base:
        merged["is_success"] = ours["finished"] & (ours["violations"] == 0) if success is None else success
    if "cost" in base and not base.keys() >= ours.keys():
        merged |= {key: base[key] for key in ("cost", "_cost") if key in base}
    return merged
