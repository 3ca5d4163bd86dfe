"""A run's folder. docs/training.md describes its format."""

import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from torch import Tensor, nn

from sattl.errors import SattlError
from sattl.formats.migrations import CHECKPOINT, RUN
from sattl_agents.recipe import Recipe
from sattl_agents.runs.files import DamagedFile, load_tensors, save_tensors
from sattl_agents.runs.locks import LockableFolder
from sattl_agents.runs.records import read_json, read_versioned, up_to_date, versioned, write_json
from sattl_agents.sources.catalogue import SOURCES
from sattl_agents.spaces.interface import Spaces

_EDITABLE = ("device", "precision", "eval_episodes")
OTHER_RUNS = ("encoder", "teacher", "init")  # the settings that name one
NETWORK = "network/"
SHIPPED = Path(__file__).parents[1] / "shipped"


Saved = tuple[dict[str, Tensor], dict[str, Any]]  # the tensors of a file, and its record


class _Description(BaseModel):
    versions: dict[str, str] = {}


class RunFolder(LockableFolder):
    """Its attributes are the paths of its files."""

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        self.description = self.path / "run.json"
        self.checkpoint = self.path / "checkpoint.safetensors"
        self.previous = self.path / "checkpoint-previous.safetensors"
        self.weights = self.path / "weights.safetensors"
        self.metrics = self.path / "metrics.jsonl"
        self.results = self.path / "validation.json"
        self.curves = self.path / "tensorboard"
        self.pretraining = self.path / "pretrain"

    def create(self, recipe: Recipe, spaces: Spaces) -> None:
        """Make the folder, and describe a new run in it."""
        versions = {name: version(name) for name in ("sattl", "torch", "numpy", "gymnasium")}
        versions["python"] = platform.python_version()
        record = {"settings": recipe.flat(), "spaces": spaces.record(), "versions": versions}
        with self.claimed():
            if self.description.exists():
                raise SattlError(
                    f"{self.path} already holds a run. Continue it with --resume, or choose another --out."
                )
            write_json(self.description, versioned(RUN, record))

    def recipe(self) -> Recipe:
        """The run's settings."""
        if not self.description.is_file():
            raise SattlError(
                f"{self.path} is no run's folder: it has no run.json. `sattl train --out DIR` makes one, "
                f"and the agents that come with sattl are {', '.join(shipped_names())}."
            )
        return Recipe.restore(read_versioned(self.description, RUN, "settings")["settings"])

    def versions(self) -> dict[str, str]:
        """Of the software that began the run."""
        return read_json(self.description, _Description).versions if self.description.exists() else {}

    def require_unedited(self) -> None:
        """Refuse settings other than those that the checkpoint or the weights record."""
        saved = self._load_latest()
        now = self.recipe().flat("json")
        for name, value in (saved[1]["settings"] if saved else {}).items():
            if name not in _EDITABLE and now.get(name, value) != value:
                raise SattlError(
                    f"{self.description} has been edited: the run was trained with {name} = {value!r}. "
                    "Undo that, or begin another run."
                )

    def spaces(self) -> Spaces:
        """What its agent sees and does. None of the user's code is needed."""
        world = self.recipe().world
        record = read_versioned(self.description, RUN, "settings")
        try:
            return SOURCES[type(world)].restore_spaces(world, record["spaces"])
        except SattlError:
            raise
        except (KeyError, TypeError, ValueError, AssertionError, AttributeError):
            raise SattlError(
                f"{self.description} is damaged: its spaces cannot be read. Restore it from a copy."
            ) from None

    def save_checkpoint(self, tensors: dict[str, Tensor], record: dict[str, Any]) -> None:
        """Store a checkpoint, and keep the one before it."""
        self.require_lock_kept()
        save_tensors(self.checkpoint, tensors, versioned(CHECKPOINT, record), self.previous)

    def save_weights(self, tensors: dict[str, Tensor], record: dict[str, Any]) -> None:
        """Store the final weights, which marks the training as over."""
        save_tensors(self.weights, tensors, versioned(CHECKPOINT, record))
        self.previous.unlink(missing_ok=True)  # it may hold many stored steps

    def load_checkpoint(self) -> Saved | None:
        """The latest, if there is any. A kill between two renames leaves only the previous one."""
        if not self.checkpoint.exists():
            return _load(self.previous) if self.previous.exists() else None
        try:
            return _load(self.checkpoint)
        except DamagedFile as error:
            start = "the checkpoint before it" if self.previous.exists() else "the start"
            raise SattlError(f"{error} Restore it, or delete it to go on from {start}.") from None

    def load_weights(self, module: nn.Module, prefix: str = "") -> None:
        """Fill the network, or its part at `prefix`, from the final weights or else the last checkpoint."""
        saved = self._load_latest()
        if saved is None:
            raise SattlError(f"{self.path} has no weights yet. Go on with: sattl train --resume {self.path}")
        try:
            module.load_state_dict(section(saved[0], NETWORK + prefix))
        except RuntimeError:
            raise SattlError(f"the weights in {self.path} do not fit this network: its settings differ") from None

    def _load_latest(self) -> Saved | None:
        return _load(self.weights) if self.weights.exists() else self.load_checkpoint()


def _load(path: Path) -> Saved:
    tensors, record = load_tensors(path)
    record = up_to_date(CHECKPOINT, record | {"tensors": tensors}, path)
    return record.pop("tensors"), record


def shipped_names() -> list[str]:
    """The worlds that come with a trained agent."""
    return sorted(path.parent.name for path in SHIPPED.glob("*/run.json"))


def find_run(name: Path | str) -> RunFolder:
    """A world's name stands for the run that comes with sattl, unless a run here has that name."""
    return RunFolder(SHIPPED / name if _is_shipped(name, Path()) else name)


def anchored_run(name: str) -> RunFolder:
    """The run that a setting names, once `anchored` has left only absolute paths and worlds' names."""
    return RunFolder(SHIPPED / name)


def anchored(recipe: Recipe, base: Path) -> Recipe:
    """Make the paths of other runs absolute, so that they hold wherever this one resumes."""
    paths = {key: name for key in OTHER_RUNS if (name := recipe.flat().get(key))}
    return recipe.changed(
        **{key: str((base / name).resolve()) for key, name in paths.items() if not _is_shipped(name, base)}
    )


def _is_shipped(name: Path | str, base: Path) -> bool:
    return name in shipped_names() and not RunFolder(base / name).description.exists()


def section(tensors: dict[str, Tensor], prefix: str) -> dict[str, Tensor]:
    """The tensors whose names begin with `prefix`, under the rest of their names."""
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}
