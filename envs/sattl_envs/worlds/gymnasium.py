"""Any Gymnasium environment, with a labeller, as a world."""

import copy
import math
import multiprocessing
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from functools import cached_property
from itertools import pairwise
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

import gymnasium
import numpy as np
from numpy.typing import ArrayLike, NDArray

from sattl.episodes.labelling import Labeller, Labelling, propositions_in
from sattl.episodes.layers import time_limit_of
from sattl.episodes.named_code import blame, running
from sattl.episodes.runner import WorldStep
from sattl.episodes.seeds import Mask, Seed, seed_streams, unseeded_streams
from sattl.episodes.tasks import CompiledTask
from sattl.errors import SattlError, SattlWarning
from sattl.logic.labels import Label
from sattl.routes.alphabet import Alphabet
from sattl.wrappers.compatibility import five_values, layers, require_whole_resets
from sattl.wrappers.flattening import Flattening
from sattl_envs.batch import Selection
from sattl_envs.records import RecordLayout
from sattl_envs.rendering.moments import Frame
from sattl_envs.worlds.simulated import SimulatedWorld, Simulator
from sattl_envs.worlds.workers import Workers

if TYPE_CHECKING:
    from sattl.guarantees.environment import LabelledModel

SEED_BITS = 32  # an environment is seeded with the upper bits of its stream. Some simulators take no more.
_TIME_LIMIT = 1000  # for an environment that states none
_LIMITS = ("max_steps", "_max_episode_steps")  # as MiniGrid and TimeLimit call theirs
_FPS = 4  # for an environment that states none
_MOST_FPS = 50  # that viewers of a GIF show
_LEAST_PER_PROCESS = 3e-3  # seconds of the environments' own steps; below this, messages cost more than they save


class GymnasiumWorld(SimulatedWorld):
    """Its observations are the environment's, flattened as `TaskWrapper` flattens them.

    Args:
        name: names it in messages.
        make: makes one copy of the environment.
        labeller: as for `TaskWrapper`.
        alphabet: every label that can occur, if that is known.
        names: names that the labeller is known to give, as for `Labelling`.
        time_limit: truncates episodes, in place of the environment's own limit. With neither, 1,000 steps do.
        add_base_reward: add the environment's own reward to the task's.
        processes: the most among which the copies are shared out. Results do not depend on it.
    """

    width = 50

    def __init__(
        self,
        name: str,
        make: Callable[[], gymnasium.Env],
        labeller: Labeller | None = None,
        *,
        alphabet: Alphabet | None = None,
        names: Iterable[str] = (),
        time_limit: int | None = None,
        add_base_reward: bool = False,
        processes: int = 1,
    ) -> None:
        self.name = name
        self.alphabet = alphabet
        self.labeller = labeller
        self.names = (*names, *self.atoms)
        self.add_base_reward = add_base_reward
        self._make = make
        self._processes = processes
        with running("the environment"), closing(self.make()) as env:
            require_whole_resets(env)
            _refuse_own_statistics(env)
            self._space = Flattening(env.observation_space, {}).space
            self._action_space = env.action_space
            stated = env.spec.max_episode_steps if env.spec else None
            self.fps = int(np.clip(env.metadata.get("render_fps") or _FPS, 1, _MOST_FPS))
            self.has_model = hasattr(env.unwrapped, "P")
            has_limit = stated or any(map(env.has_wrapper_attr, _LIMITS))
        if not self._space.keys():
            raise SattlError("the environment's observation is all text, which no network here reads. Add numbers.")
        self.layout = RecordLayout(self._space)
        self.replaces_limit = bool(time_limit and has_limit)
        self.time_limit = time_limit or (None if has_limit else _TIME_LIMIT)
        self.horizon = self.time_limit or stated or _TIME_LIMIT

    def make(self) -> gymnasium.Env:
        """One copy of the environment."""
        env = self._make()
        if not isinstance(env, gymnasium.Env):
            raise SattlError(f"env must make one Gymnasium environment, not {type(env).__name__}")
        return env

    @cached_property
    def model(self) -> tuple["LabelledModel", int]:
        """The environment's finite model, and the steps of an episode. It is an error if they cannot be known."""
        from sattl.guarantees.environment import labelled_model  # this loads SciPy, which is slow

        models = []
        for _ in range(2):
            with running("the environment or its labeller"), closing(self.make()) as env:
                models.append(labelled_model(env, Labelling(self.labeller, names=self.names)))
        if not models[0].is_like(models[1]):
            raise SattlError("the environment's copies have different models. Make each with the same map.")
        if not (horizon := self.time_limit or time_limit_of(env)):
            raise SattlError("the environment's own time limit is not known. Give it as time_limit.")
        return models[0], horizon

    def observation_space(self) -> gymnasium.spaces.Dict:
        return self._space

    def action_space(self) -> gymnasium.Space:
        return self._action_space

    def simulate(self, count: int) -> Simulator:
        return _GymnasiumSimulator(self, count)

    def for_gymnasium(self, observations: NDArray) -> dict[str, NDArray]:
        return self.layout.unpack(observations)

    def scene(self, state: Frame) -> Frame:
        return state

    def count_processes(self, count: int) -> int:
        """Several only on Linux, and only if the copies are slow enough to gain by it."""
        most = min(self._processes, count)
        if most == 1 or sys.platform != "linux" or multiprocessing.current_process().daemon:
            return 1
        return max(1, min(most, int(count * self._step_seconds / _LEAST_PER_PROCESS)))

    @cached_property
    def _step_seconds(self) -> float:
        """The median time of a few random steps."""
        times: list[float] = []
        with running("the environment"), closing(self.make()) as env, warnings.catch_warnings(action="ignore"):
            ended = True
            while len(times) < 9 and sum(times) < 0.1:
                if ended:
                    env.reset(seed=0)
                action = env.action_space.sample()
                began = time.perf_counter()
                ended = any(five_values(env.step(action))[2:4])
                times.append(time.perf_counter() - began)
        return sorted(times)[len(times) // 2]


class _Result(NamedTuple):
    """What one copy reports of a step, beside its observation."""

    held: Any  # what the labeller returned
    terminated: bool
    truncated: bool
    reward: float
    info: dict[str, Any] | None


class _GymnasiumSimulator(Simulator):
    """Labels are read and numbered here, so that nothing depends on how the copies are shared out."""

    def __init__(self, world: GymnasiumWorld, count: int) -> None:
        self.world = world
        self.labels = list(world.alphabet.labels) if world.alphabet else [frozenset()]
        self._numbers = {label: number for number, label in enumerate(self.labels)}
        self._labelling = Labelling(world.labeller, names=world.names)
        self._labelling.expect(world.atoms)
        self._wants_infos = False
        self._is_filming = False
        self._streams = unseeded_streams(count)
        self._observations = np.zeros(count, world.layout.dtype)
        processes = world.count_processes(count)
        shares = pairwise(count * index // processes for index in range(processes + 1))
        self._workers = Workers([_Copies(world, range(*share)) for share in shares])

    def expect(self, task: CompiledTask) -> None:
        self._labelling.expect(task.machine.atoms)
        self._wants_infos |= bool(task.machine.kernel.functions)

    def reset(self, seed: Seed, which: Mask) -> None:
        seed_streams(self._streams, seed, which)
        given = seed if isinstance(seed, Sequence) else [seed] * len(which)
        words = (self._streams >> 64 - SEED_BITS).tolist()
        seeds = [None if one is None else word for one, word in zip(given, words, strict=True)]
        self._observations[which] = np.concatenate(self._workers.ask("reset", seeds, which))

    def step(self, actions: ArrayLike, which: Mask) -> WorldStep:
        observations, shares = zip(*self._workers.ask("step", actions, which, self._wants_infos), strict=True)
        self._observations[which] = np.concatenate(observations)
        count = len(which)
        labels = np.zeros(count, np.int64)
        terminated, truncated = np.zeros((2, count), bool)
        rewards = np.zeros(count)
        infos = np.full(count, None)
        if results := [result for share in shares for result in share]:
            held, terminated[which], truncated[which], rewards[which], infos[which] = zip(*results, strict=True)
            labels[which] = [self._number(self._labelling.read(one)) for one in held]
        return WorldStep(labels, terminated, truncated, rewards if self.world.add_base_reward else None, infos.tolist())

    def observe(self, envs: Selection) -> NDArray:
        return self._observations[envs].copy()

    def film(self) -> None:
        self._is_filming = True

    def state(self, env: int) -> Frame:
        """What the copy draws of itself. After its first failure to draw, which is told, it is not asked again."""
        if self._is_filming:
            try:
                return next(filter(None, self._workers.ask("render", env)))
            except SattlError as error:
                self._is_filming = False
                warnings.warn(
                    f"{self.world.name} cannot draw itself, so the automaton is shown alone: {error}. "
                    'For its frames, it needs a render_mode "rgb_array" that works on this machine.',
                    SattlWarning,
                    stacklevel=2,
                )
        return Frame()

    def close(self) -> None:
        self._workers.close()

    def _number(self, label: Label) -> int:
        """Without an alphabet, a label gets the next number when it first occurs."""
        if self.world.alphabet:
            return self.world.alphabet.number(label)
        if label not in self._numbers:
            self._numbers[label] = len(self.labels)
            self.labels.append(label)
        return self._numbers[label]


class _Copies:
    """A share of a batch's copies. Its methods take the whole batch's arguments, and answer for its marked copies."""

    def __init__(self, world: GymnasiumWorld, share: range) -> None:
        self._world = world
        self._share = share
        self._envs: dict[int, gymnasium.Env] = {}  # made in the process that steps them
        self._steps = dict.fromkeys(share, 0)

    def reset(self, seeds: list[int | None], which: Mask) -> NDArray:
        observations = []
        with running("the environment"):
            for index in self._marked(which):
                if index not in self._envs:
                    self._envs[index] = self._world.make()
                observations.append(self._envs[index].reset(seed=seeds[index])[0])
                if self._world.replaces_limit:  # after the reset, at which some environments set theirs
                    _lift_limits(self._envs[index], self._world.horizon)
                self._steps[index] = 0
            return self._world.layout.stack(observations)

    def step(self, actions: NDArray, which: Mask, with_infos: bool) -> tuple[NDArray, list[_Result]]:
        observations = []
        results = []
        limit = self._world.time_limit or math.inf
        actions = copy.deepcopy(actions)  # some environments change theirs in place
        with running("the environment"):
            for index in self._marked(which):
                env = self._envs[index]
                action = actions[index].item() if isinstance(actions[index], np.void) else actions[index]
                observation, reward, terminated, truncated, info = five_values(env.step(action))
                if not math.isfinite(reward):
                    raise SattlError(f"the environment gave a reward of {reward}")
                self._steps[index] += 1
                truncated = truncated or self._steps[index] >= limit
                held = self._label(env, observation, info)
                observations.append(observation)
                results.append(_Result(held, terminated, truncated, float(reward), info if with_infos else None))
            return self._world.layout.stack(observations), results

    def render(self, index: int) -> Frame | None:
        """The frame of one copy, if it is in this share."""
        from sattl_envs.rendering.frames import frame_of  # Pillow is slow to load

        with running("it"):
            return frame_of(self._envs[index]) if index in self._envs else None

    def close(self) -> None:
        for env in self._envs.values():
            env.close()

    def _marked(self, which: Mask) -> list[int]:
        return (np.flatnonzero(which[self._share.start : self._share.stop]) + self._share.start).tolist()

    def _label(self, env: gymnasium.Env, observation: Any, info: dict[str, Any]) -> Any:
        """A copy of what the labeller returns, which can be sent to another process."""
        try:
            held = self._world.labeller(env, observation, info) if self._world.labeller else propositions_in(info)
            if isinstance(held, dict | Mapping):
                return dict(held)
            return list(held) if isinstance(held, set | Iterable) and not isinstance(held, str | bytes) else held
        except SattlError:
            raise
        except Exception as error:
            raise blame("the labeller", error) from error


def _lift_limits(env: gymnasium.Env, steps: int) -> None:
    """Have an environment's own time limits allow at least this many steps."""
    for layer in layers(env):
        for name in _LIMITS:
            if isinstance(limit := vars(layer).get(name), Real) and limit < steps:
                setattr(layer, name, steps)


def _refuse_own_statistics(env: gymnasium.Env) -> None:
    """Each copy would learn a scale of its own, and evaluation, which makes new copies, would begin with none."""
    if any(
        isinstance(layer, gymnasium.wrappers.NormalizeObservation) and layer.update_running_mean
        for layer in layers(env)
    ):
        raise SattlError(
            "NormalizeObservation keeps statistics that the run cannot store, so the agent would be scored on "
            "observations of another scale. Drop that wrapper: sattl normalises observations itself."
        )
