"""How an exported network reads one observation beside the tasks of one state, of which it has a table."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from numpy.typing import NDArray
from torch import Tensor, nn

from sattl.errors import LimitError
from sattl.logic.labels import Label
from sattl.routes.roles import Routes
from sattl_agents.encoders.foresight import without_tasks
from sattl_agents.encoders.tile_roles import UNKNOWN
from sattl_agents.encoders.tiles import CELLS, TileEncoder
from sattl_agents.networks.network import Network
from sattl_agents.spaces.interface import UNTOLD
from sattl_agents.spaces.tiles import TileRouteSpaces, TileSpaces
from sattl_envs.worlds.grid.batch import OBSERVATION_LENGTH
from sattl_envs.worlds.grid.engine.board import INSTRUCTION_LENGTH

MOST_BYTES = 1 << 28  # of the tasks that a file holds

Parts = Mapping[str, Tensor]  # of one observation, by key


class RecordInputs(nn.Module):
    """For a network whose rows are records.

    Args:
        tasks: for each key that shows a task, its values.

    Attributes:
        shapes: of the observation's own parts, by key.
    """

    def __init__(self, network: Network, tasks: Mapping[str, NDArray]) -> None:
        super().__init__()
        self.shapes = {key: part.shape for key, part in network.spaces.observation.items() if key not in tasks}
        self._encoder = network.encoder
        for key, values in tasks.items():
            self.register_buffer(key, torch.tensor(values))

    def forward(self, parts: Parts, tasks: Tensor, label: Tensor) -> tuple[Tensor, Tensor]:
        """The encoder's entities under the tasks with these numbers. `label` has just begun them, or is `UNTOLD`."""
        rows: Any = {key: part.expand(len(tasks), *part.shape) for key, part in parts.items()}
        return self._encoder(rows | {key: values[tasks] for key, values in self.named_buffers(recurse=False)})


class TileInputs(nn.Module):
    """As `RecordInputs`, in a grid world. The instruction in an observation is ignored, as a follower ignores it.

    Args:
        rows: one for each task.
        labels: the automaton's.
    """

    def __init__(self, network: Network, rows: NDArray[np.uint8], labels: Sequence[Label]) -> None:
        super().__init__()
        observation = network.spaces.observation
        parts = observation if isinstance(observation, spaces.Dict) else {"observation": observation}
        self.shapes = {key: part.shape for key, part in parts.items()}
        assert isinstance(network.encoder, TileEncoder)
        self._encoder = network.encoder
        self._tiles = nn.Buffer(self._encoder.tabulate(self._encoder.atlas))
        self._reads_roles = isinstance(network.spaces, TileRouteSpaces)
        instructions, _, roles = torch.tensor(rows).tensor_split([INSTRUCTION_LENGTH, OBSERVATION_LENGTH], 1)
        self._tasks = nn.Buffer(roles[:, 1:].clone() if self._reads_roles else self._encoder.read(instructions.long()))
        self._numbers = nn.Buffer(torch.tensor([*map(network.spaces.alphabet.number, labels), UNKNOWN]).byte())

    def forward(self, parts: Parts, tasks: Tensor, label: Tensor) -> tuple[Tensor, Tensor]:
        view = parts.get("image", parts.get("observation"))
        assert view is not None
        shown = self._tasks[tasks]
        if self._reads_roles:
            shown = torch.cat([self._numbers[label].expand(len(tasks), 1), shown], 1)
        return self._encoder(self._tiles, shown, view.flatten()[-CELLS:].long().expand(len(tasks), -1))


Inputs = RecordInputs | TileInputs


def inputs_for_routes(network: Network, routes: Sequence[Routes], labels: Sequence[Label]) -> Inputs:
    """Those whose tasks are every route of every state, in turn."""
    shown = network.spaces
    count = sum(len(one.rest) for one in routes)
    if count * routes[0].tasks[0].nbytes > MOST_BYTES:
        raise LimitError(
            f"this formula is too large to export, since its {count:,} routes would take over {MOST_BYTES >> 20} MB. "
            "Export its parts one by one."
        )
    untold = np.full(count, UNTOLD)
    if isinstance(shown, TileSpaces):
        blank = np.zeros((count, OBSERVATION_LENGTH), np.uint8)
        return TileInputs(network, shown.with_routes(blank, routes, untold), labels)
    keys = [key for key in shown.observation if key not in without_tasks(shown.observation).spaces]
    rows = shown.with_routes(np.zeros(count, [(key, shown.layout.dtype[key]) for key in keys]), routes, untold)
    return RecordInputs(network, {key: np.ascontiguousarray(rows[key]) for key in keys})
