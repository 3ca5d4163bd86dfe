"""A formula's automaton as tables, with what an agent is shown in each of its states."""

from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sattl.episodes.runner import Runner
from sattl.episodes.tasks import CompiledTask, Tasks, compiled_tasks
from sattl.errors import LimitError, SattlError
from sattl.logic.labels import Label, every_label
from sattl.machines.catalogue import Specification
from sattl.machines.rules import Finish, Rules
from sattl.routes.roles import Routes
from sattl.wrappers.encodings import encoded, encoding_for
from sattl_agents.agent import Agent
from sattl_agents.settings.worlds import EnvTaskSettings
from sattl_agents.sources.simulated import as_trained_on
from sattl_agents.sources.user_code import UserCode
from sattl_agents.spaces.interface import GuidedSpaces
from sattl_envs.worlds.simulated import SimulatedWorld

MOST_STATES = 2048
MOST_TRANSITIONS = 1 << 20  # states, times labels, times guesses


class Automaton(NamedTuple):
    """A machine over the labels that its world can give. States are numbered from 0, which is the start.

    The four arrays of a step are [state, guess, label]. After the last label comes one that stands for any other. That
    is a violation, since the agent was told that it cannot occur.
    """

    atoms: tuple[str, ...]
    labels: list[Label]
    successor: NDArray[np.int64]
    begins_task: NDArray[np.bool_]
    finished: NDArray[np.bool_]
    broken: NDArray[np.bool_]  # it is a violation, or fails the run


def for_follower(spaces: GuidedSpaces, formula: Specification, finish: Finish) -> tuple[Automaton, list[Routes]]:
    """The automaton by which an agent follows a formula, and the routes from each of its states."""
    (task,) = compiled_tasks(formula, Rules(finish=finish), alphabet=spaces.alphabet).listed
    assert task.guide
    labels = list(dict.fromkeys(label.intersection(task.machine.atoms) for label in spaces.alphabet.labels))
    states = task.guide.table.states
    automaton = _tabulate(task, states, labels)
    spaces.require_showable(task.guide)
    return automaton, [task.guide.routes(state, spaces.window) for state in states]


def for_given_task(agent: Agent, formula: Specification) -> tuple[Automaton, list[dict[str, Any]], int]:
    """The automaton for an agent that was trained on given formulas.

    Also returns each of its states as a `TaskWrapper` would show it, and how many guesses the agent's actions hold.
    """
    settings = agent.recipe.world
    assert isinstance(settings, EnvTaskSettings)
    if settings.shield:
        raise SattlError("this agent acts under a shield, which needs the environment's model. Train it without one.")
    rules = settings.rules()
    (task,) = compiled_tasks(formula, rules, SimulatedWorld.default_rewards).listed
    trained_on: Any = UserCode(formula=formula if settings.formula_object else None).tasks(settings)
    trained = as_trained_on(compiled_tasks(trained_on, rules, SimulatedWorld.default_rewards), settings)
    if trained.is_single and trained.listed[0].machine.fingerprint != task.machine.fingerprint:
        raise SattlError(f"this agent knows only the formula that it was trained on: {trained_on}")
    encoding = encoding_for(trained, settings.atoms, settings.max_tasks)
    encoding.require_fits(task.machine)
    if any(agent.network.spaces.observation.get(key) != space for key, space in encoding.spaces().items()):
        raise SattlError(
            "this agent was trained on tasks of another kind or size. Give the one that it was trained on."
        )

    atoms = task.machine.atoms
    if 2 ** len(atoms) > MOST_TRANSITIONS:
        raise _too_large(f"its {len(atoms)} atoms make more than {MOST_TRANSITIONS:,} labels")
    labels = every_label(atoms)
    most_states = min(MOST_STATES, MOST_TRANSITIONS // len(labels))
    try:
        states = task.machine.tabulate(labels, most_states).states
    except LimitError:
        raise _too_large(f"over its {len(labels):,} labels, there is room for only {most_states:,} states") from None
    shown = [encoded(encoding, task.machine, state) for state in states]
    return _tabulate(task, states, labels), shown, max((one.machine.guesses for one in trained.listed), default=0)


def _tabulate(task: CompiledTask, states: list[int], labels: list[Label]) -> Automaton:
    """Record what a `Runner` makes of each step, so that the tables restate none of its rules."""
    guesses = 1 + task.machine.guesses
    if len(states) > MOST_STATES:
        raise _too_large(f"its automaton has {len(states):,} states, and the most is {MOST_STATES:,}")
    if (transitions := len(states) * guesses * len(labels)) > MOST_TRANSITIONS:
        raise _too_large(f"its automaton has {transitions:,} transitions, and the most is {MOST_TRANSITIONS:,}")
    runner = Runner(Tasks(task.machine, lambda _: task), 1)
    runner.stops_by_chance = False
    runner.begin(np.ones(1, bool), 0)
    monitor = runner.monitors[0]
    numbers = {state: number for number, state in enumerate(states)}
    outcomes = []
    for state, guess in product(states, range(guesses)):
        for label in labels:
            monitor.reset(state)
            step, _ = runner.step_one(label, False, False, guess=guess)
            is_broken = step.violation or step.failed
            outcomes.append((numbers[monitor.state], runner.has_progressed(0), step.finished, is_broken))
        outcomes.append((numbers[state], False, False, True))
    successor, *flags = np.array(outcomes, np.int64).T.reshape(4, len(states), guesses, len(labels) + 1)
    return Automaton(task.machine.atoms, labels, successor, *(flag > 0 for flag in flags))


def _too_large(reason: str) -> LimitError:
    return LimitError(f"this formula is too large to export, since {reason}. Export its parts one by one.")
