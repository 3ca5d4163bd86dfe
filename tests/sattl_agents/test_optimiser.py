import copy
import subprocess
import sys

import pytest
import torch

from sattl_agents.algorithms.adam import Adam
from sattl_agents.algorithms.optimiser import Optimiser


def test_a_gradient_that_two_weights_share_is_clipped_once():
    weights = torch.nn.ParameterList(torch.zeros(4) for _ in range(2))
    optimiser = Optimiser(weights, max_grad_norm=1.0, shares=1, each=map)
    gradient = optimiser.differentiate({"loss": ((weights[0] + weights[1]) * torch.arange(4.0)).sum()})
    assert gradient.tensors[0] is gradient.tensors[1]
    optimiser.step([gradient], learning_rate=0.1)
    assert torch.cat([weight.grad for weight in weights]).norm().item() == pytest.approx(1, abs=1e-5)


def test_adam_takes_the_steps_of_pytorchs():
    ours = torch.nn.Linear(3, 2)
    theirs = copy.deepcopy(ours)
    adam, reference = Adam(), torch.optim.Adam(theirs.parameters(), 0.1, fused=True)
    adam.learning_rate = 0.1
    for inputs in torch.randn(5, 3):
        for layer in (ours, theirs):
            layer.zero_grad()
            layer(inputs).square().sum().backward()
        adam.step(list(ours.parameters()))
        reference.step()
    assert all(map(torch.equal, ours.parameters(), theirs.parameters()))


def test_training_loads_no_module_that_only_slows_its_start(tmp_path):
    code = f"""
import sys, sattl_agents
sattl_agents.train({str(tmp_path)!r}, steps=8, envs=2, threads=1, eval_episodes=1)
print(*{{"torch._dynamo", "scipy.stats", "matplotlib", "pandas"}} & sys.modules.keys())
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []
