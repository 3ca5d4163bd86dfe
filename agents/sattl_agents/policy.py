"""A network with fixed weights, applied to a source's observations."""

import torch
from torch import Tensor

from sattl_agents.fast.cores import fold_core
from sattl_agents.networks.encoder import Rows
from sattl_agents.networks.network import Network, Output


class Policy:
    """A network in its fastest form, with the work that steps share done once. Make a new one when the weights change.

    Args:
        precision: of the core's large products, "float32" or "bfloat16".
    """

    def __init__(self, network: Network, precision: str = "float32") -> None:
        self.network = network
        self.reader = network.encoder.reader()
        self.core = fold_core(network.core, torch.bfloat16 if precision == "bfloat16" else None)

    def __call__(self, observations: Rows, state: Tensor) -> Output:
        """The network's output for a batch of rows, given its state in each episode."""
        return self.network(*self.reader(observations), state, self.core)

    def replay(
        self, observations: Rows, actions: Tensor, state: Tensor, continuing: Tensor, remembering: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The scores and values along steps [steps, envs] that were already taken, and the state after them."""
        scores = []
        values = []
        for rows, taken, *kept in zip(observations, actions, continuing, remembering, strict=True):
            output = self(rows, state)
            state = self.network.carry(self.network.next_state(taken, output.memory), *kept)
            scores.append(output.scores)
            values.append(output.values)
        return torch.stack(scores), torch.stack(values), state
