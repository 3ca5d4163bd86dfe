"""Starting weights with which the paper's networks learn. docs/results.md has the measurements behind them."""

import torch
from torch import nn

from sattl_agents.networks.brim import BrimLayer
from sattl_agents.networks.network import Network
from sattl_agents.networks.predinet import PrediNet


@torch.no_grad()
def start_gently(network: Network) -> None:
    """Small LSTM inputs, and PrediNets that attend by position, each head steered by a random sum of the features."""
    for module in network.core.modules():
        if isinstance(module, nn.LSTMCell):
            module.weight_ih *= 0.3
        elif isinstance(module, BrimLayer):
            module.gates.weight.mul_(0.5)
            module.exchange_output.weight.mul_(0.1)  # or what modules pass round grows from step to step
        elif isinstance(module, PrediNet):
            module.keys.weight[:, :-2] *= 0.01
            module.queries.weight.unflatten(1, (-1, module.keys.in_features))[..., :-2] *= 3
