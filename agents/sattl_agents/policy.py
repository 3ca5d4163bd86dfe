"""A network with fixed weights, applied to a world's observations."""

import numpy as np
import torch
from torch import Tensor

from sattl_agents.devices import send
from sattl_agents.fast.folding import fold_core
from sattl_agents.networks.network import Network
from sattl_envs.worlds.world import INSTRUCTION_LENGTH, Bytes


class Policy:
    """Keeps what the steps share: the encoded atlas and instructions. Make a new one when the weights change."""

    def __init__(self, network: Network, atlas: Tensor) -> None:
        self.network, self.device = network, atlas.device
        self.table, self.core = network.encoder.tabulate(atlas), fold_core(network.core)
        self._instructions = np.zeros(0, np.uint8)
        self._task = torch.empty(0)

    def __call__(self, observations: Bytes, state: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Logits, values and memory for the simulator's observations [batch, 40]."""
        instruction, view = send(observations, self.device).long().tensor_split([INSTRUCTION_LENGTH], 1)
        task = self._read(observations[:, :INSTRUCTION_LENGTH], instruction)
        return self.network(*self.network.encoder(self.table, task, view), state, self.core)

    def _read(self, instructions: Bytes, on_device: Tensor) -> Tensor:
        """Read only the instructions that differ from the last step's."""
        read = self.network.encoder.read
        if instructions.shape != self._instructions.shape or not self._task.is_floating_point():
            self._task = read(on_device)
        elif len(changed := np.flatnonzero((instructions != self._instructions).any(1))):
            rows = send(changed, self.device)
            self._task = self._task.index_copy(0, rows, read(on_device[rows]))
        self._instructions = instructions.copy()
        return self._task


def sample(logits: Tensor, generator: torch.Generator | None) -> Tensor:
    """An action per row, by the Gumbel-max trick, which never waits for the device."""
    return (logits.detach() - torch.empty_like(logits).exponential_(generator=generator).log_()).argmax(1)
