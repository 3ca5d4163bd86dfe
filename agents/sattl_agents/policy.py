"""A network with fixed weights, applied to a source's observations."""

import torch
from torch import Tensor

from sattl_agents.fast.cores import fold_core
from sattl_agents.networks.encoder import Rows
from sattl_agents.networks.network import Network, Output


class Policy:
    """Keeps what the steps share, in the fastest form. Make a new one when the weights change."""

    def __init__(self, network: Network, precision: str = "float32") -> None:
        self.network, self.reader = network, network.encoder.reader()
        self.core = fold_core(network.core, torch.bfloat16 if precision == "bfloat16" else None)

    def __call__(self, observations: Rows, state: Tensor) -> Output:
        return self.network(*self.reader(observations), state, self.core)

    def replay(
        self, observations: Rows, actions: Tensor, state: Tensor, remembering: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The scores and values along steps [steps, envs] that were already taken, and the state after them."""
        scores, values = [], []
        for rows, taken, kept in zip(observations, actions, remembering, strict=True):
            output = self(rows, state)
            state = self.network.next_state(taken, output.memory).mul_(kept[:, None])
            scores.append(output.scores)
            values.append(output.values)
        return torch.stack(scores), torch.stack(values), state
