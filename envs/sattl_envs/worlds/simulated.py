"""A world that only steps, and leaves its tasks to the runner."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sattl.concurrency import Turns, in_turn
from sattl.episodes.actions import actions_under
from sattl.episodes.runner import Runner, WorldStep
from sattl.episodes.seeds import Mask, Seed
from sattl.episodes.tasks import CompiledTask, Formulas, Tasks, compiled_tasks
from sattl.errors import SattlError, require_whole
from sattl.limits import MAX_BATCH
from sattl.logic.labels import Label
from sattl.logic.languages import AnyFormula
from sattl.machines.catalogue import Specification
from sattl.machines.monitor import Monitor
from sattl.machines.rewards import Rewards
from sattl.machines.rules import Rules
from sattl.routes.generation import Generated
from sattl.routes.roles import Routes, Windows
from sattl_envs.arguments import checked_mask, require_started
from sattl_envs.batch import EVERY, NO_CUT, Batch, Observations, Selection, Snapshot, Transition
from sattl_envs.levels.level import Level
from sattl_envs.planning.planner import PoseGraph, Product
from sattl_envs.rendering.moments import Frame, Moment, Progress, Scene, guide_to_show
from sattl_envs.worlds.world import TaskFamily, World, WorldTasks


class Simulator(ABC):
    """A world's environments, with no task. They begin an episode only when told to.

    Attributes:
        labels: what the numbers that `step` gives stand for. Number 0 is the empty label.
    """

    labels: list[Label]

    @abstractmethod
    def reset(self, seed: Seed, which: Mask) -> None:
        """Begin an episode in each marked environment."""

    @abstractmethod
    def step(self, actions: ArrayLike, which: Mask) -> WorldStep:
        """Step the marked environments. The others have label 0, and end nothing."""

    @abstractmethod
    def observe(self, envs: Selection) -> Observations:
        """What some environments show now."""

    def action_mask(self) -> NDArray[np.bool_] | None:
        """Which actions are allowed now, if some are not, as `Batch.action_mask` has it."""
        return None

    def expect(self, task: CompiledTask) -> None:  # noqa: B027
        """Get ready to give a task what it reads, or refuse it."""

    def state(self, env: int) -> Any:
        """A copy of one environment's state, as its world's `scene`, `level_of` and `pose_graph` take it."""
        return None

    def film(self) -> None:  # noqa: B027
        """From now on, have `state` hold all that a picture shows, even where that is slow."""

    def load(self, env: int, level: Level) -> None:
        """Just after a reset, begin on this level instead."""
        raise SattlError("only our worlds have levels")

    def arrays(self) -> dict[str, NDArray] | None:
        """The arrays that are its whole state, to be read or overwritten; or None if there are no such."""
        return None

    def close(self) -> None:  # noqa: B027
        """Free what it holds."""


class SimulatedWorld(World):
    """It gives a `Simulator`. With the methods that take a `state`, it also has pictures, levels and a planner.

    Attributes:
        horizon: the steps after which its simulator truncates an episode. The planner needs it.
        default_rewards: what formulas pay. Where an agent can die, a cost per step would teach it to.
        places: the key of the observation that shows a few numbers for each place, and the axis of those numbers.
    """

    horizon: int
    default_rewards: Rewards | None = Rewards.sparse()
    places: tuple[str, int] | None = None

    @abstractmethod
    def simulate(self, count: int) -> Simulator:
        """That many environments."""

    def open(
        self, count: int, formula: WorldTasks = None, rules: Rules | None = None, **options: Any
    ) -> "SimulatedBatch":
        if options:
            raise SattlError(f"{min(options)} is for minecraft and minigrid. Leave it out for {self.name}.")
        if formula is None and rules not in (None, Rules()):
            raise SattlError("rewards and finish need a formula. Without one, this world pays nothing.")
        tasks = None if formula is None else self.tasks(formula, rules or Rules())
        return SimulatedBatch(self, Runner(tasks, require_whole("the number of environments", count, 1, MAX_BATCH)))

    def open_levels(self, levels: Sequence[Level], formula: WorldTasks = None) -> "SimulatedBatch":
        written = [level.formula for level in levels if level.formula is not None]
        batch = self.open(len(levels), list(dict.fromkeys(written)) if len(written) == len(levels) else formula)
        batch.reset(0)
        batch.load(np.arange(len(levels)), levels)
        return batch

    def tasks(self, formula: Formulas | Generated | TaskFamily, rules: Rules) -> Tasks[CompiledTask]:
        """One task, a list, a sampler or a `Generated`, compiled for this world."""
        if isinstance(formula, TaskFamily):
            raise SattlError(f"{formula} is for minecraft and minigrid. For {self.name}, give formulas or a Generated.")
        if isinstance(formula, Generated):
            if self.alphabet is None:
                raise SattlError(
                    "generated formulas are for an agent that follows any. Train with atoms, and no formula."
                )
            formula = formula.over(self.alphabet)
        return compiled_tasks(formula, rules, self.default_rewards, self.alphabet)

    def for_gymnasium(self, observations: Observations) -> Any:
        """The simulator's observations, as members of `observation_space`."""
        return observations

    def scene(self, state: Any) -> Scene | Frame:
        """What a picture shows of a state."""
        raise SattlError(f"there are no pictures of {self.name}")

    def level_of(self, state: Any) -> Level:
        """The level that begins in a state."""
        raise SattlError("only our worlds have levels")

    def pose_graph(self, state: Any) -> PoseGraph:
        """The moves of the map in a state, if the world `has_planner`."""
        raise SattlError(f"there is no planner for {self.name}: its positions cannot be listed")


class SimulatedBatch(Batch):
    """A world's simulator, whose steps `runner` scores.

    Args:
        hold: take each action this many times, or until its task ends. Only the last of those steps is reported.
    """

    def __init__(self, world: SimulatedWorld, runner: Runner, hold: int = 1) -> None:
        self.world = world
        self.runner = runner
        self.count = runner.count
        self.simulator = world.simulate(self.count)
        self.labels = self.simulator.labels
        self.observation_space = world.observation_space()
        self.actions = actions_under(runner.tasks, world.action_space())
        self.action_space = self.actions.space
        self._hold = hold
        self._last_labels = np.zeros(self.count, np.int64)
        self._steps = np.zeros(self.count, np.int64)
        self._is_started = False
        self._turns = Turns()
        try:
            if runner.tasks:
                runner.tasks.require(self.simulator.expect)
        except BaseException:
            self.close()
            raise

    @in_turn
    def reset(self, seed: Seed = None, which: Mask | None = None) -> None:
        which = checked_mask(which, self.count)
        require_started(self._is_started or which.all())
        self.simulator.reset(seed, which)
        self.runner.begin(which, seed)
        self._last_labels[which] = self._steps[which] = 0
        self._is_started = True

    @in_turn
    def load(self, envs: NDArray[np.intp], levels: Sequence[Level]) -> None:
        tasks = self.runner.tasks
        chosen = {}
        for env, level in zip(envs.tolist(), levels, strict=True):
            self.simulator.load(env, level)
            if tasks and not tasks.is_single and level.formula is not None:
                chosen[env] = tasks.admit(level.formula)
        self.runner.begin(np.isin(np.arange(self.count), list(chosen)), chosen=chosen)

    @in_turn
    def step(self, actions: ArrayLike, restart: bool = False) -> Transition:
        require_started(self._is_started)
        actions, guesses = self.actions.split_rows(actions)
        waiting = self.runner.ended
        playing = ~waiting
        if restart and np.count_nonzero(waiting):
            self.reset(None, waiting.copy())
        step = self.simulator.step(actions, playing)
        scores = self.runner.step(self.labels, step, playing, guesses)
        labels = step.labels
        terminal = step.terminated
        for _ in range(self._hold - 1):
            holding = playing & ~(scores.progressed | scores.ended)
            step = self.simulator.step(actions, holding)
            scores = self.runner.step(self.labels, step, holding).where(holding, scores)
            labels = np.where(holding, step.labels, labels)
            terminal = terminal | step.terminated
        self._last_labels = labels.copy()
        self._steps += playing
        if self.cut != NO_CUT:
            scores.truncated |= playing & (self._steps >= self.cut)
            scores.progressed &= ~scores.truncated
            self.stop(scores.truncated)
        transition = Transition.of(scores, self.simulator.observe(EVERY), labels, self.action_mask())
        transition.terminal = terminal
        return transition

    @property
    def ended(self) -> Mask:
        return self.runner.ended

    def stop(self, which: Mask) -> None:
        self.runner.ended |= which

    def never_stop_by_chance(self) -> None:
        self.runner.stops_by_chance = False

    @in_turn
    def observe(self, envs: Selection = EVERY) -> Observations:
        require_started(self._is_started)
        return self.simulator.observe(envs)

    def action_mask(self) -> NDArray[np.bool_] | None:
        mask = self.simulator.action_mask()
        return None if mask is None else self.actions.widen_mask(mask)

    def for_gymnasium(self, observations: Observations) -> Any:
        return self.world.for_gymnasium(observations)

    def last_labels(self) -> NDArray[np.int64]:
        return self._last_labels

    def texts(self, envs: Selection = EVERY) -> NDArray[np.object_]:
        return self.runner.texts()[envs]

    def routes(self, envs: NDArray[np.intp], window: int) -> list[Routes]:
        return [self.runner.routes(env, window) for env in envs.tolist()]

    def first_routes(self, envs: NDArray[np.intp], window: int) -> Windows:
        return self.runner.first_routes(envs, window)

    @in_turn
    def snapshot(self, env: int) -> Snapshot:
        require_started(self._is_started)
        task = self.runner.current[env]
        return _SimulatedSnapshot(
            self.world,
            self.simulator.state(env),
            self.labels,
            self.labels[self._last_labels[env]],
            self._steps.item(env),
            bool(self.ended[env]),
            task and _RunState.of(task, self.runner.monitors[env]),
        )

    def save(self) -> dict[str, NDArray] | None:
        world = self.simulator.arrays()
        runs = self.runner.save()
        return world | runs | self._own_arrays() if world and runs else None

    def restore(self, arrays: Mapping[str, NDArray]) -> None:
        for name, array in ((self.simulator.arrays() or {}) | self._own_arrays()).items():
            array[...] = arrays[name]
        self.runner.restore(arrays)

    def close(self) -> None:
        self.simulator.close()

    def _own_arrays(self) -> dict[str, NDArray]:
        return {"actions": self._steps, "labels": self._last_labels}


@dataclass(frozen=True)
class _RunState:
    """Where a monitor stood."""

    task: CompiledTask
    state: int
    finished: bool
    completed: int
    violations: int
    total_reward: float

    @classmethod
    def of(cls, task: CompiledTask, monitor: Monitor) -> "_RunState":
        return cls(task, monitor.state, monitor.finished, monitor.completed, monitor.violations, monitor.total_reward)


@dataclass(frozen=True)
class _SimulatedSnapshot(Snapshot):
    """A copy of one environment's state, and of its monitor's if it has a task."""

    world: SimulatedWorld
    state: Any
    labels: list[Label]  # the batch's
    label: Label  # the last one
    steps: int
    ended: bool
    run: _RunState | None

    @property
    def formula(self) -> Specification | None:
        return self.run.task.machine.source if self.run else None

    def level(self) -> Level:
        return replace(self.world.level_of(self.state), formula=self._written)

    def moment(self) -> Moment:
        moment = Moment(self.world.name, self.world.scene(self.state), self.steps, label=self.label)
        if not (run := self.run):
            return moment
        progress = None
        if guide := run.task.guide or guide_to_show(run.task.machine, tuple(self.labels)):
            progress = Progress(self._written, guide.task(run.state), run.finished, guide, guide.rows[run.state])
        return moment._replace(
            progress=progress, completed=run.completed, violations=run.violations, total_reward=run.total_reward
        )

    def product(self) -> Product:
        poses = self.world.pose_graph(self.state)
        if not (run := self.run) or not (guide := run.task.guide):
            raise SattlError("there is nothing to plan for. Make the environment with formula=...")
        return Product(poses, guide, guide.rows[run.state], 0 if self.ended else self.world.horizon - self.steps)

    @property
    def _written(self) -> AnyFormula | None:
        """The task, if it is one that has a text."""
        return self.formula if isinstance(self.formula, AnyFormula) else None
