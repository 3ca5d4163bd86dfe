"""A failure on a user's environment, kept as its seed and its actions. docs/levels.md describes the file.

The file names no code. Whoever replays it gives the environment and the labeller again.
"""

import copy
import json
import warnings
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from sattl.episodes.actions import usable_guesses
from sattl.episodes.labelling import Labeller
from sattl.episodes.named_code import Maker
from sattl.episodes.seeds import Streams
from sattl.errors import ParseError, SattlError, SattlWarning
from sattl.files import write_atomically
from sattl.formats.migrations import FAILURE, VERSIONS
from sattl.formats.storage import read_record
from sattl.logic.labels import Label, format_trace
from sattl.logic.languages import LANGUAGES, AnyFormula, language_of, parse_in
from sattl.machines.catalogue import Specification
from sattl.machines.rules import Finish, Rules
from sattl.routes.alphabet import Alphabet
from sattl_envs.actions import as_actions, as_plain
from sattl_envs.batch import Batch, Observations, Transition
from sattl_envs.players import ActionRng, Turn
from sattl_envs.recorder import Recorder
from sattl_envs.worlds.gymnasium import SEED_BITS, GymnasiumWorld
from sattl_envs.worlds.simulated import SimulatedBatch

VIOLATION, NO_FINISH = KINDS = ("violation", "no finish")

_ADVICE = "Give the same environment and labeller, and have them take all their randomness from the seed of `reset`."


class NotRepeated(SattlError):
    """An environment that was given a failure's seed and actions did something else."""


@dataclass(frozen=True, kw_only=True, eq=False)
class FailedEpisode:
    """An episode of a user's environment that was no clean success.

    Attributes:
        kind: "violation", or "no finish" if it ended unfinished without one.
        seed: what the environment's `reset` was given.
        actions: what its `step` was then given. An audit's stop at the first violation.
        guesses: the guess that its task's machine took with each, or nothing if it took none.
        labels: what held after each.
        checksum: the CRC-32 of all its observations.
        formula: its task. A file holds only one that has a text.
        rules: how that was judged.
        alphabet, atoms, time_limit: the `alphabet` labels, `names` and `time_limit` of its `GymnasiumWorld`.
    """

    kind: str
    seed: int
    actions: list[Any]
    guesses: Sequence[int] = ()
    labels: list[Label]
    checksum: int
    formula: Specification | None
    rules: Rules
    alphabet: tuple[Label, ...] | None
    atoms: tuple[str, ...]
    time_limit: int | None

    @property
    def steps(self) -> int:
        """How many were played."""
        return len(self.actions)

    @property
    def complexity(self) -> tuple[int, ...]:
        """What failures are ordered by."""
        return (self.steps,)

    def save(self, path: Path | str) -> None:
        """Write it to `path` as JSON, with a line for each key."""
        record = {
            "format": FAILURE,
            "version": VERSIONS[FAILURE],
            "kind": self.kind,
            "formula": str(self.formula) if isinstance(self.formula, AnyFormula) else None,
            "ltlf": language_of(self.formula),
            "seed": self.seed,
            "actions": as_plain(self.actions),
            **({"guesses": self.guesses} if self.guesses else {}),
            "steps": list(map(sorted, self.labels)),
            "checksum": self.checksum,
            "finish": self.rules.finish,
            "max_states": self.rules.max_states,
            "time_limit": self.time_limit,
            "atoms": self.atoms,
            "alphabet": self.alphabet and list(map(sorted, self.alphabet)),
        }
        lines = ",\n".join(f' "{key}": {json.dumps(value)}' for key, value in record.items())
        write_atomically(Path(path), f"{{\n{lines}\n}}\n".encode())

    def world_of(self, name: str, make: Maker, labeller: Labeller | None) -> GymnasiumWorld:
        """An environment as a world, with the settings under which this episode was played."""
        alphabet = Alphabet(name, self.alphabet) if self.alphabet else None
        return GymnasiumWorld(name, make, labeller, alphabet=alphabet, names=self.atoms, time_limit=self.time_limit)

    def replay(self, world: GymnasiumWorld, film: bool, formula: Specification | None = None) -> Recorder:
        """Take its actions again. That raises `NotRepeated` if the labels or the verdict differ.

        It only warns if no more than the observations do, as their last digits may on another machine.

        Args:
            film: record the environment's frames.
            formula: judges the episode in place of its own task, and so may end it sooner.
        """
        try:
            actions = as_actions(space := world.action_space(), self.actions, self.steps)
        except ValueError:
            raise NotRepeated(f"the saved actions are not those of {world.name}, which takes {space}") from None
        with closing(world.open(1, formula or self.formula, self.rules)) as batch:
            guesses = usable_guesses(np.array(self.guesses or [0] * self.steps), batch.actions.guesses)
            actions = batch.actions.join_rows(actions, guesses)
            if film:
                batch.simulator.film()
            batch.reset(streams := np.array([self.seed << 64 - SEED_BITS], np.uint64))
            tape = Tape(batch, world, streams)
            recorder = Recorder(batch)
            for turn in recorder.play(_Script(actions), ActionRng(streams)):
                tape.add(turn)
                self._require_label(len(recorder.steps), recorder.steps[-1].label)
                if len(recorder.steps) == self.steps:
                    break
        again = tape.failure(0, _verdict(turn.step))
        if formula in (None, self.formula) and (again.kind, again.steps) != (self.kind, self.steps):
            raise NotRepeated(
                f"the environment did not repeat the episode: it has {again.kind} by step {again.steps:,}, "
                f"and was saved with {self.kind} by step {self.steps:,}. {_ADVICE}"
            )
        if again.steps == self.steps and again.checksum != self.checksum:
            warning = f"the environment repeated the episode's labels, but not its observations. {_ADVICE}"
            warnings.warn(warning, SattlWarning, stacklevel=2)
        return recorder

    def _require_label(self, number: int, label: Label) -> None:
        if label != (saved := self.labels[number - 1]):
            raise NotRepeated(
                f"the environment did not repeat the episode: step {number:,} has the label {format_trace([label])}, "
                f"and was saved with {format_trace([saved])}. {_ADVICE}"
            )


def _verdict(step: Transition) -> str:
    """How a batch's first episode stands after a step: one of `KINDS`, or else what it has in place of a failure."""
    if step.violations[0]:
        return VIOLATION
    if step.finished[0]:
        return "a clean success"
    return NO_FINISH if step.ended[0] else "no end"


class _Script:
    """A `Player` of one episode, which takes the given actions in turn."""

    is_batched = False

    def __init__(self, actions: NDArray) -> None:
        self._actions = actions

    def begin(self, batch: Batch, rng: ActionRng) -> None:
        self._left: Iterator[NDArray] = iter(self._actions[:, None])

    def act(self, step: Transition, playing: NDArray[np.intp]) -> NDArray:
        return next(self._left)


class Tape:
    """Records the episodes that have just begun in a batch of a user's environment, so that any can be kept.

    Args:
        world: the batch's.
        streams: what the batch was reset with.
    """

    def __init__(self, batch: SimulatedBatch, world: GymnasiumWorld, streams: Streams) -> None:
        self._batch = batch
        self._world = world
        self._seeds = (streams >> 64 - SEED_BITS).tolist()
        self._actions: list[NDArray] = []
        self._labels: list[NDArray[np.int64]] = []
        self._lengths = np.zeros(batch.count, np.int64)
        self._checksums = [0] * batch.count
        self._add_observations(batch.observe(), np.arange(batch.count))

    @classmethod
    def of(cls, batch: Batch, streams: Streams) -> "Tape | None":
        """The tape of any batch; or None in one of our worlds, whose failures are kept as levels."""
        if isinstance(batch, SimulatedBatch) and isinstance(batch.world, GymnasiumWorld):
            return cls(batch, batch.world, streams)
        return None

    def add(self, turn: Turn) -> None:
        """Record a step that the batch has just taken."""
        self._actions.append(copy.deepcopy(turn.actions))
        self._labels.append(turn.step.labels.copy())
        self._lengths[turn.playing] += 1
        self._add_observations(turn.step.observations, turn.playing)

    def failure(self, env: int, kind: str) -> FailedEpisode:
        """One of the episodes so far, which failed in this way."""
        machine = self._batch.runner.current[env].machine
        length = self._lengths[env]
        taken = np.concatenate([actions[env : env + 1] for actions in self._actions[:length]])
        own, guesses = self._batch.actions.split_rows(taken)
        return FailedEpisode(
            kind=kind,
            seed=self._seeds[env],
            actions=list(np.asarray(own)),
            guesses=guesses if guesses and any(guesses) else (),
            labels=[self._batch.labels[labels[env]] for labels in self._labels[:length]],
            checksum=self._checksums[env],
            formula=machine.source,
            rules=Rules(finish=machine.rules.finish, max_states=machine.rules.max_states),
            alphabet=self._world.alphabet.labels if self._world.alphabet else None,
            atoms=tuple(dict.fromkeys(self._world.names)),
            time_limit=self._world.time_limit,
        )

    def _add_observations(self, observations: Observations, envs: NDArray[np.intp]) -> None:
        for _, values in sorted(self._batch.for_gymnasium(observations).items()):
            for env in envs.tolist():
                self._checksums[env] = zlib.crc32(values[env].tobytes(), self._checksums[env])


def load_failure(path: Path | str) -> FailedEpisode:
    """The failure that `FailedEpisode.save` wrote to `path`."""
    record = read_record(path, (FAILURE,), "is no saved failure. `sattl audit` and `sattl eval` write those.")
    for key, is_sound in _KEYS.items():
        if key not in record or not is_sound(record[key]):
            raise SattlError(f"{path} is damaged: its key {key!r} is missing or wrong. Restore it from a copy.")
    if len(record["actions"]) != len(record["steps"]):
        raise SattlError(f"{path} is damaged: it needs as many steps as actions. Restore it from a copy.")
    guesses = record.get("guesses", [0] * len(record["steps"]))
    if not isinstance(guesses, list) or [_is_whole(guess, 0) for guess in guesses] != [True] * len(record["steps"]):
        raise SattlError(f"{path} is damaged: it needs a guess for each action, or none. Restore it from a copy.")
    text = record["formula"]
    try:
        formula = None if text is None else parse_in(text, record["ltlf"])
    except ParseError as error:
        raise SattlError(f"the formula in {path} cannot be read: {error}") from None
    return FailedEpisode(
        **{key: record[key] for key in ("kind", "seed", "actions", "checksum", "time_limit")},
        guesses=record.get("guesses", ()),
        labels=list(map(frozenset, record["steps"])),
        formula=formula,
        rules=Rules(finish=record["finish"], max_states=record["max_states"]),
        alphabet=record["alphabet"] and tuple(map(frozenset, record["alphabet"])),
        atoms=tuple(record["atoms"]),
    )


def _is_whole(value: Any, least: int) -> bool:
    return type(value) is int and value >= least


def _are_names(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(name, str) for name in value)


def _are_labels(value: Any) -> bool:
    return isinstance(value, list) and all(map(_are_names, value))


_KEYS: dict[str, Callable[[Any], bool]] = {  # of a file, each with the test of its value
    "kind": lambda value: value in KINDS,
    "formula": lambda value: isinstance(value, str | None),
    "ltlf": lambda value: value in LANGUAGES,
    "seed": lambda value: _is_whole(value, 0) and value < 2**SEED_BITS,
    "actions": lambda value: isinstance(value, list) and len(value) > 0,
    "steps": _are_labels,
    "checksum": lambda value: _is_whole(value, 0),
    "finish": lambda value: value in get_args(Finish),
    "max_states": lambda value: _is_whole(value, 1),
    "time_limit": lambda value: value is None or _is_whole(value, 1),
    "atoms": _are_names,
    "alphabet": lambda value: value is None or (_are_labels(value) and value[:1] == [[]]),
}
