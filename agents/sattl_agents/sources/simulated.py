"""Any simulated world as a source: for an agent that follows any formula, or for one that learns some given ones."""

import math
from abc import abstractmethod
from contextlib import closing
from copy import deepcopy
from functools import cached_property, partial
from typing import Any

import numpy as np

from sattl.episodes.actions import actions_under
from sattl.episodes.reward_checks import DeathWatch
from sattl.episodes.runner import Runner
from sattl.episodes.tasks import CompiledTask, Formulas, Tasks, compiled_tasks
from sattl.errors import SattlError
from sattl.routes.alphabet import Alphabet
from sattl.routes.generation import Generated
from sattl.routes.machine import RouteMachine
from sattl.wrappers.encodings import encoding_for
from sattl.wrappers.flattening import Flattening
from sattl.wrappers.wrapping import require_shield_for
from sattl_agents.encoders.foresight import without_tasks
from sattl_agents.encoders.kinds import is_in_doubt, kind_of
from sattl_agents.networks.encoder import Rows
from sattl_agents.settings.worlds import (
    SAMPLER,
    EnvFollowerSettings,
    EnvSettings,
    EnvTaskSettings,
    FollowerSettings,
    SimulatedSettings,
)
from sattl_agents.sources.atom_bonus import AtomBonus
from sattl_agents.sources.bonuses import Bonus, FailureRefund, Novelty, ProgressBonus
from sattl_agents.sources.curriculum import Curriculum
from sattl_agents.sources.relabelling import MachineRelabeller, RouteRelabeller
from sattl_agents.sources.route_pool import RouteRunner, random_routes, routes_of
from sattl_agents.sources.source import Request, Source, Trial
from sattl_agents.sources.training_batch import TrainingBatch
from sattl_agents.sources.user_code import UserCode
from sattl_agents.spaces.records import TaskSpaces, spaces_in
from sattl_agents.spaces.routes import RouteSpaces
from sattl_envs.worlds import find_world
from sattl_envs.worlds.grid.tasks.families import TaskFamily
from sattl_envs.worlds.gymnasium import GymnasiumWorld
from sattl_envs.worlds.shielded import ShieldedBatch, shield_of
from sattl_envs.worlds.simulated import SimulatedBatch, SimulatedWorld

_SAMPLES = 256  # formulas that stand for a sampler in a follower's training
_MOST_LABELS = 256
_WALK_STEPS = 200
_WALK_BYTES = 1 << 24
_HALF_TIME = 0.5  # by then a follower's bonuses are gone, so that its critic's values compare routes fairly


class _SimulatedSource(Source):
    """What both kinds of agent share in a simulated world: how they are scored."""

    settings: SimulatedSettings
    world: SimulatedWorld

    def trials(self, request: Request) -> list[Trial]:
        place = self.settings.place
        if request.chooses_maps:
            raise SattlError(f"splits, sizes and walls are for minecraft and minigrid. Leave them out for {place}.")
        if isinstance(request.formula, TaskFamily):
            raise SattlError(f"depth, control and swapped are for minecraft and minigrid. Leave them out for {place}.")
        formula = self._usual_tasks() if request.formula is None else request.formula
        self._scored_tasks(formula).examples(1)
        return [Trial({}, partial(self._open_trial, formula), formula)]

    def survey(self) -> dict[str, Any]:
        """On a user's environment, what each key of the observation is, unless the user has said."""
        if not isinstance(self.world, GymnasiumWorld):
            return {}
        parts = self.world.observation_space()
        given = self.settings.kinds
        must_look = any(is_in_doubt(part) for key, part in parts.items() if key not in given)
        seen = _walk(self.world) if must_look else None
        found = {key: kind_of(part, None if seen is None else seen[key]) for key, part in parts.items()}
        return {"read_as": found | given}

    def _open_trial(self, formula: Formulas | Generated, count: int) -> SimulatedBatch:
        return self._batch(Runner(self._scored_tasks(formula), count))

    def _batch(self, runner: Runner) -> SimulatedBatch:
        return SimulatedBatch(self.world, runner)

    @abstractmethod
    def _usual_tasks(self) -> Formulas | Generated:
        """The tasks that are scored when none is asked for."""

    def _scored_tasks(self, formula: Formulas | Generated) -> Tasks[CompiledTask]:
        return self.world.tasks(formula, self.settings.rules())

    def _own_world(self, settings: EnvSettings, **options: Any) -> GymnasiumWorld:
        """The user's environment as a world."""
        make, labeller = self.code.environment(settings)
        options |= {"names": settings.atoms or (), "time_limit": settings.time_limit, "processes": self.threads}
        return GymnasiumWorld(settings.place, make, labeller, **options)


class FollowerSource(_SimulatedSource):
    """Trains on a pool of routes: random ones or, if it is given formulas, theirs. It scores on formulas."""

    settings: FollowerSettings
    spaces: RouteSpaces

    def __init__(self, settings: FollowerSettings, code: UserCode, threads: int) -> None:
        super().__init__(settings, code, threads)
        if isinstance(settings, EnvFollowerSettings):
            self.world = self._own_world(settings, alphabet=_alphabet(settings))
        else:
            code.refuse_environment(settings.place)
            self.world = _named_world(settings)
        self.spaces = _route_spaces(self.world, settings)

    @classmethod
    def restore_spaces(cls, settings: FollowerSettings, record: dict[str, Any]) -> RouteSpaces:
        if not isinstance(settings, EnvFollowerSettings):
            return _route_spaces(_named_world(settings), settings)
        observation, action = spaces_in(record)
        return RouteSpaces(without_tasks(observation), action, _alphabet(settings), settings)

    def open(self, count: int) -> TrainingBatch:
        settings = self.settings
        curriculum = Curriculum(len(self.spaces.alphabet.labels)) if settings.curriculum else None
        patience = settings.patience and settings.patience * settings.hold
        runner = RouteRunner(self._machine, count, patience, self._longest_stay, curriculum)
        batch = SimulatedBatch(self.world, runner, settings.hold)
        bonuses = [
            ProgressBonus(runner, settings.progress_bonus, _HALF_TIME, whole_way=self.spaces.window),
            FailureRefund(settings.failure_cost, _HALF_TIME),
        ]
        if settings.atom_bonus:
            bonuses.append(AtomBonus(batch, self.spaces, settings.atom_bonus, _HALF_TIME))
        return TrainingBatch(batch, self.spaces, bonuses, relabeller=RouteRelabeller(self._machine))

    def _usual_tasks(self) -> Formulas | Generated:
        return self.code.tasks(self.settings) or Generated()

    @property
    def _longest_stay(self) -> float:
        """In steps of the world. A task of staying lasts until it has paid what a goal does."""
        return self.settings.hold / reward if (reward := self.settings.staying_reward) else math.inf

    @cached_property
    def _machine(self) -> RouteMachine:
        alphabet = self.spaces.alphabet
        window = self.spaces.window
        if (formulas := self.code.tasks(self.settings)) is None:
            pool = random_routes(alphabet, window, self.settings.staying_reward > 0, self.settings.combinations)
        else:
            examples = self._scored_tasks(formulas).examples(_SAMPLES)
            pool = routes_of([task.guide for task in examples if task.guide], window)
        return RouteMachine(pool, alphabet, self.spaces.rewards, self.settings.staying_reward)


class TaskSource(_SimulatedSource):
    """Trains on the formulas that it is given, and shows the agent their state as `TaskWrapper` does.

    Finishing pays 1 and, by default, nothing else pays or costs. So the return is the discounted chance of a clean
    success, and a cost of failing cannot stop exploration.
    """

    settings: EnvTaskSettings
    spaces: TaskSpaces
    world: GymnasiumWorld

    def __init__(self, settings: EnvTaskSettings, code: UserCode, threads: int) -> None:
        super().__init__(settings, code, threads)
        self.world = self._own_world(settings, add_base_reward=settings.add_base_reward)
        tasks = self.world.tasks(self._usual_tasks(), self.settings.rules())
        tasks = as_trained_on(tasks, settings)
        require_shield_for(settings.risk, settings.shield)
        self._shield = shield_of(self.world, tasks, settings.risk) if settings.shield else None
        self._encoding = encoding_for(tasks, settings.atoms, settings.max_tasks)
        observation = Flattening(self.world.observation_space(), self._encoding.spaces()).space
        action = actions_under(tasks, self.world.action_space()).space
        self.spaces = TaskSpaces(observation, action, settings, self._encoding)

    @classmethod
    def restore_spaces(cls, settings: EnvTaskSettings, record: dict[str, Any]) -> TaskSpaces:
        return TaskSpaces(*spaces_in(record), settings)

    def open(self, count: int) -> TrainingBatch:
        settings = self.settings
        rules = self.settings.rules(stop_at_violation=settings.stop_at_violation)
        tasks = self._shown(compiled_tasks(self._usual_tasks(), rules, settings.rewards))
        runner = Runner(tasks, count, DeathWatch(self.world.horizon))
        bonuses: list[Bonus] = [ProgressBonus(runner, settings.progress_bonus, gone_by=1)]
        if settings.novelty_bonus:
            bonuses.append(Novelty(settings.novelty_bonus))
        machines = [task.machine for task in tasks.listed]
        can_replay = machines and all(map(MachineRelabeller.serves, machines))
        relabeller = MachineRelabeller(machines, self.spaces) if can_replay else None
        return TrainingBatch(self._batch(runner), self.spaces, bonuses, relabeller=relabeller)

    def _batch(self, runner: Runner) -> SimulatedBatch:
        return ShieldedBatch(self.world, runner, self._shield) if self._shield else super()._batch(runner)

    def _usual_tasks(self) -> Formulas:
        if (formulas := self.code.tasks(self.settings)) is None:
            raise SattlError(
                "an environment needs a task. Give a formula or, for an agent that follows any, the atoms."
            )
        return formulas

    def _scored_tasks(self, formula: Formulas | Generated) -> Tasks[CompiledTask]:
        return self._shown(super()._scored_tasks(formula))

    def _shown(self, tasks: Tasks[CompiledTask]) -> Tasks[CompiledTask]:
        """The same tasks, which from now on refuse one that the agent's observation cannot hold."""
        tasks.require(lambda task: self._encoding.require_fits(task.machine))
        return tasks


def as_trained_on(tasks: Tasks[CompiledTask], settings: EnvTaskSettings) -> Tasks[CompiledTask]:
    """Some tasks in the form of a run's own. A sampler is not stored, so those that stand in for it become one."""
    if settings.formula_object != SAMPLER or tasks.sampler:
        return tasks
    return compiled_tasks(lambda _: tasks.listed[0].machine, settings.rules(), SimulatedWorld.default_rewards)


def _walk(world: SimulatedWorld) -> Rows:
    """The observations of a short random walk, which is the same each time."""
    actions = deepcopy(world.action_space())
    actions.seed(0)
    with closing(SimulatedBatch(world, Runner(None, 1))) as batch:
        batch.reset(0)
        seen = [batch.observe()]
        for _ in range(min(_WALK_STEPS, _WALK_BYTES // seen[0].nbytes)):
            seen.append(batch.step([actions.sample()], restart=True).observations)
    return np.concatenate(seen)


def _named_world(settings: FollowerSettings) -> SimulatedWorld:
    world = find_world(settings.place)
    if not isinstance(world, SimulatedWorld):
        raise SattlError(f"agents train in a GridWorld or a SimulatedWorld, and {settings.place} is neither")
    return world


def _route_spaces(world: SimulatedWorld, settings: FollowerSettings) -> RouteSpaces:
    if world.alphabet is None:
        raise SattlError(
            f"an agent that follows any formula needs to know the labels of {world.name}. Give an alphabet."
        )
    observation = world.observation_space()
    action = world.action_space()
    return RouteSpaces(observation, action, world.alphabet, settings, world.places)


def _alphabet(settings: EnvFollowerSettings) -> Alphabet:
    """The labels of a user's environment, from the settings `atoms` and `labels`."""
    alphabet = Alphabet.one_at_a_time(settings.place, settings.atoms or ())
    if settings.labels:
        alphabet = Alphabet(settings.place, tuple(dict.fromkeys(map(frozenset, [(), *settings.labels]))))
    if missing := set(settings.atoms or ()).difference(alphabet.atoms):
        raise SattlError(f"the atom {min(missing)!r} is in none of the labels. Add one that has it, or leave it out.")
    if not alphabet.atoms:
        raise SattlError("an agent that follows any formula needs atoms: the names that your labeller gives")
    if len(alphabet.labels) > _MOST_LABELS:
        raise SattlError(f"there can be at most {_MOST_LABELS} labels, not {len(alphabet.labels)}. Use fewer atoms.")
    return alphabet
