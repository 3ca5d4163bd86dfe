"""Takes an environment's finite model, and labels each of its states without ever stepping it."""

import dis
import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import compress, pairwise
from types import CodeType
from typing import Any, NoReturn, Self, TypeVar

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorActionWrapper, VectorEnv, VectorObservationWrapper
from numpy.typing import NDArray

from sattl.episodes.labelling import Labeller, Labelling
from sattl.episodes.layers import layers, time_limit_of
from sattl.errors import SattlError
from sattl.guarantees.mdp import Mdp, TransitionTable
from sattl.logic.labels import Label

Model = Mdp | TransitionTable  # what users pass as `model`
Labels = TypeVar("Labels")  # of one environment, or of each in a vector

_CHANGING = (gymnasium.ObservationWrapper, gymnasium.ActionWrapper, VectorObservationWrapper, VectorActionWrapper)
_WRITES = ("STORE_ATTR", "STORE_SUBSCR", "STORE_SLICE", "DELETE_ATTR", "DELETE_SUBSCR")
_GIVE_A_MODEL = "Pass model=sattl.Mdp(transitions, start)."
_BY_STATE = "It is called for each state of the model, as its observation, so it must tell the label from that."


@dataclass(frozen=True, eq=False)
class LabelledModel:
    """An environment's model, and the label of each state."""

    mdp: Mdp
    labels: list[Label]  # the distinct ones
    numbers: NDArray[np.int32]  # per state, its label's among those

    @classmethod
    def of(cls, mdp: Mdp, labels: Iterable[Label]) -> Self:
        """From each state's label."""
        known: dict[Label, int] = {}
        numbers = np.fromiter((known.setdefault(label, len(known)) for label in labels), np.int32)
        return cls(mdp, list(known), numbers)

    def label_of(self, state: int) -> Label:
        """What holds after a step into a state."""
        return self.labels[self.numbers[state]]

    def is_like(self, other: "LabelledModel") -> bool:
        """Whether the two say the same."""
        return self.labels == other.labels and all(map(np.array_equal, self._arrays(), other._arrays()))

    def _arrays(self) -> list[NDArray]:
        matrix = self.mdp.matrix
        return [self.numbers, self.mdp.start, matrix.indptr, matrix.indices, matrix.data]


def labelled_model(env: gymnasium.Env | None, labelling: Labelling, model: Model | None = None) -> LabelledModel:
    """The model of one environment, or the `model` that a user gave for it. With an `Mdp`, `env` may be None."""
    mdp = mdp_of(env, model)
    _require_labeller(labelling)
    info = _NoInfo()
    with _posed([] if env is None else [env]) as pose:
        return LabelledModel.of(mdp, _for_each(mdp.states, lambda state: labelling.label(env, pose(state), info)))


def labelled_models(
    envs: VectorEnv, labelling: Labelling, read: Callable[[Any], Sequence[Label]], model: Model | None = None
) -> list[tuple[LabelledModel, int | None]]:
    """For each environment of a vector, its model and its time limit. Those that are alike have the same model.

    Args:
        read: turns what the vector's labeller returns into a label for each environment.
    """
    base = envs.unwrapped
    if model is None:
        _refuse_changes(envs)
    if isinstance(base, SyncVectorEnv | AsyncVectorEnv):
        members = base.call("__enter__")  # each with its wrappers; or a copy, if it is in another process
        mdps = [mdp_of(member, model) for member in members]
        limits = [time_limit_of(member) for member in members]
    elif isinstance(model, Mdp):
        members = ()
        mdps = [model] * envs.num_envs
        limits = [getattr(envs.spec, "max_episode_steps", None)] * envs.num_envs
    else:
        raise SattlError(f"the environments in a {type(base).__name__} have no model to take. {_GIVE_A_MODEL}")
    _require_spaces(mdps[0], envs.single_observation_space, envs.single_action_space)
    labeller = _require_labeller(labelling)
    info = _NoInfo()
    with _posed([envs, *members]) as pose:
        labels = list(
            _for_each(mdps[0].states, lambda state: read(labeller(envs, np.full(envs.num_envs, pose(state)), info)))
        )
    models: list[LabelledModel] = []
    for one in map(LabelledModel.of, mdps, zip(*labels, strict=True)):
        models.append(next(filter(one.is_like, dict.fromkeys(models)), one))
    return list(zip(models, limits, strict=True))


def mdp_of(env: gymnasium.Env | None, model: Model | None = None) -> Mdp:
    """The `model` that a user gave, or else the environment's own. One that does not fit the environment is refused."""
    if env is None and isinstance(model, Mdp):
        return model
    if not isinstance(env, gymnasium.Env):
        raise SattlError(f"env must be one Gymnasium environment, or None beside model=sattl.Mdp(...), not {env!r}")
    base: Any = env.unwrapped
    if model is None:
        _require_own_model(env)
    if not isinstance(model, Mdp):
        if not hasattr(base, "initial_state_distrib"):
            raise SattlError(f"the environment has no initial_state_distrib to say where it starts. {_GIVE_A_MODEL}")
        model = Mdp(base.P if model is None else model, base.initial_state_distrib)
    _require_spaces(model, env.observation_space, env.action_space)
    return model


def _require_own_model(env: gymnasium.Env) -> None:
    """Refuse an environment that has no `P`, or whose `P` is known not to say what it does."""
    if not hasattr(env.unwrapped, "P"):
        raise SattlError(f"{type(env.unwrapped).__name__} has no finite model, as FrozenLake has in P. {_GIVE_A_MODEL}")
    if getattr(env.unwrapped, "fickle_passenger", False):
        raise SattlError("Taxi's P leaves out what a fickle passenger does. Make it with fickle_passenger=False.")
    _refuse_changes(env)


def _refuse_changes(env: gymnasium.Env | VectorEnv) -> None:
    for outer, inner in pairwise(layers(env)):
        is_same = outer.observation_space == inner.observation_space and outer.action_space == inner.action_space
        if isinstance(outer, _CHANGING) or not is_same:
            raise SattlError(
                f"{type(outer).__name__} changes the observations or the actions, so P is not its model. "
                "Pass the environment that is below it, or a model= of the wrapped one."
            )


def _require_spaces(mdp: Mdp, observations: gymnasium.Space, actions: gymnasium.Space) -> None:
    for space, count, noun in ((observations, mdp.states, "states"), (actions, mdp.actions, "actions")):
        if not isinstance(space, Discrete) or (space.start, space.n) != (0, count):
            raise SattlError(f"the model has {count:,} {noun}, so their space must be Discrete({count}), not {space}")


def _require_labeller(labelling: Labelling) -> Labeller:
    if labelling.labeller is None:
        raise SattlError(f'a model has no info["propositions"], so pass a labeller. {_BY_STATE}')
    return labelling.labeller


def _for_each(states: int, label_of: Callable[[Any], Labels]) -> Iterator[Labels]:
    """What a labeller gives for each state. One that never looks at the state is refused.

    It reads something else, which the guards of `_posed` did not know to change.
    """
    first = label_of(0)
    yield first
    is_constant = True
    for label in map(label_of, range(1, states)):
        is_constant = is_constant and label == first
        yield label
    if is_constant and states > 1:
        try:
            label_of(_NoState())
        except Exception:
            return
        raise SattlError(f"the labeller gives every state one label, and never looks at the state. {_BY_STATE}")


class _NoState:
    """Raises an exception on any use as a number, and cannot be hashed."""

    def __eq__(self, other: object) -> NoReturn:
        raise TypeError


class _NoInfo(dict[str, Any]):
    """Stands for a step's `info`, of which a model knows nothing."""

    def _refuse(self, *_: object) -> NoReturn:
        raise SattlError(f"the labeller reads info, which a model does not have. {_BY_STATE}")

    __getitem__ = __contains__ = __iter__ = __len__ = get = keys = values = items = _refuse


@contextmanager
def _posed(envs: Sequence[gymnasium.Env | VectorEnv]) -> Iterator[Callable[[Any], Any]]:
    """Gives a function that puts some environments in a state, and returns that state.

    The state is their `s`, as in the toy-text environments. To read anything else that episodes change is an error.
    They are posed themselves, and not copies, since a labeller may have kept one. Their own values are untouched.
    """
    current = 0

    def pose(state: Any) -> Any:
        nonlocal current
        current = state
        return state

    classes: list[tuple[Any, Any]] = [(layer, type(layer)) for env in envs for layer in layers(env)]
    try:
        for layer, kind in classes:
            guards = {name: _forbidden(name) for name in _changed_in_episodes(kind)}
            if layer is layer.unwrapped and isinstance(layer, gymnasium.Env):
                guards["s"] = property(lambda _: current)
            layer.__class__ = type(kind)(kind.__name__, (kind,), guards | {"__slots__": ()})
        yield pose
    finally:
        for layer, kind in classes:
            layer.__class__ = kind


def _forbidden(name: str) -> property:
    def refuse(*_: object) -> NoReturn:
        raise SattlError(f"the labeller reads the environment's {name}, which changes as it runs. {_BY_STATE}")

    return property(refuse, refuse)


@cache
def _changed_in_episodes(kind: type) -> frozenset[str]:
    """The attributes that a class's `reset` and `step` change, be it through other methods that they name."""
    changed = set()
    names = ["reset", "step"]
    for name in names:
        for method in (vars(parent).get(name) for parent in kind.__mro__):
            if inspect.isfunction(method):
                code = inspect.unwrap(method).__code__
                changed |= _changed_by(code)
                names += set(code.co_names).difference(names)
    return frozenset(changed - {"env", "unwrapped"})


def _changed_by(code: CodeType) -> set[str]:
    """The attributes that a function assigns, or changes in place: as in `self.x[0] = 1`, or `self.x.add(1)` alone.

    In those, the attribute begins at the same place in the source as what is written to, or called only for its effect.
    """

    def start(step: dis.Instruction) -> object:
        return step.positions and (step.positions.lineno, step.positions.col_offset)

    steps = list(dis.get_instructions(code))
    effects = {
        start(step)
        for step, following in pairwise(steps)
        if step.opname in _WRITES or (step.opname.startswith("CALL") and following.opname == "POP_TOP")
    }
    is_changed = (
        step.opname == "STORE_ATTR" or (step.opname == "LOAD_ATTR" and start(step) in effects) for step in steps
    )
    return {step.argval for step in compress(steps, is_changed)}
