import pytest
import torch

from sattl_agents.algorithms.optimiser import Optimiser


def test_a_gradient_that_two_weights_share_is_clipped_once():
    weights = torch.nn.ParameterList(torch.zeros(4) for _ in range(2))
    optimiser = Optimiser(weights, max_grad_norm=1.0, shares=1, each=map)
    gradient = optimiser.differentiate({"loss": ((weights[0] + weights[1]) * torch.arange(4.0)).sum()})
    assert gradient.tensors[0] is gradient.tensors[1]
    optimiser.step([gradient], learning_rate=0.1)
    assert torch.cat([weight.grad for weight in weights]).norm().item() == pytest.approx(1, abs=1e-5)
