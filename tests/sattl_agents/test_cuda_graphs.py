"""Training by CUDA graphs is training without them. On a CPU, the graphs are stand-ins."""

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from sattl_agents import cuda_graphs
from sattl_agents.cuda_graphs import Recorded, can_record
from sattl_agents.networks.catalogue import MODULES
from sattl_agents.networks.mlp import Mlp
from tests.support import graphs
from tests.support.learners import EXAMPLES, GRIDS, NETS, cuda, learner
from tests.support.mdps import lake_labeller

CASES = {
    **{f"{net} in {world}": {"world": world, "net": net, "cut": 3} for world in GRIDS for net in NETS},
    **{f"{name} by a2c": settings | {"algorithm": "a2c"} for name, settings in EXAMPLES.items()},
    **{
        f"{name} by ppo": settings | {"algorithm": "ppo", "epochs": 1, "minibatches": 3, "recurrent": True}
        for name, settings in EXAMPLES.items()
    },
    "authors": {"preset": "authors", "pretrain": 0, "cut": 3},
    "shield": {
        "env": "FrozenLake-v1",
        "labeller": lake_labeller,
        "formula": "-hole U corner",
        "shield": True,
        "algorithm": "a2c",
    },
    "warehouse": {"world": "warehouse", "patience": 6},
    "foresight": {"world": "zones-nm", "formula": "F red ; F green", "patience": 6},
}


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=cuda)])
def device(request, monkeypatch):
    if request.param == "cpu":
        monkeypatch.setattr(cuda_graphs, "DEVICES_WITH_GRAPHS", ("cpu",))
        monkeypatch.setattr(cuda_graphs, "_capture", graphs.capture)
        monkeypatch.setattr("sattl_agents.fast.operations._suits_kernels", lambda tensor: False)
        monkeypatch.setattr("torch.backends.mkldnn.enabled", False)
        monkeypatch.setattr("torch.nn.functional.one_hot", graphs.one_hot)
    monkeypatch.setattr("torch.backends.cudnn.allow_tf32", False)
    return request.param


def diagnostics(device, settings):
    """Those of three updates, between which the weights and the entropy's weight change."""
    with learner(device, **settings) as trained:
        found = []
        for progress in (0, 0.3, 0.6):
            trained.update(progress)
            found.append(dict(trained.totals))
            trained.totals.clear()
        return can_record(trained.network), found


@pytest.mark.parametrize("case", CASES)
@pytest.mark.usefixtures("few_routes")
def test_graphs_change_nothing_of_what_is_learned(case, device, monkeypatch):
    was_recorded, with_graphs = diagnostics(device, CASES[case])
    monkeypatch.setattr(cuda_graphs, "DEVICES_WITH_GRAPHS", ())
    is_recorded, without = diagnostics(device, CASES[case])
    assert was_recorded and not is_recorded
    assert_close(with_graphs, without, rtol=1e-2, atol=1e-4)


def test_a_function_runs_only_while_each_shape_is_recorded_and_its_results_last(device):
    calls = []

    def scale(rows, factor):
        calls.append(len(rows["x"]))
        return {"scaled": rows["x"] * factor}

    recorded = Recorded(scale, torch.device(device))
    results = []
    for count, factor in ((2, 1.0), (3, 2.0), (2, 3.0), (3, 4.0)):
        rows = np.zeros(count, [("flag", bool), ("x", np.float64)])
        rows["x"] = factor
        results.append(recorded(rows, factor))
    assert [result["scaled"].tolist() for result in results] == [[1] * 2, [4] * 3, [9] * 2, [16] * 3]
    assert calls == sorted(calls)


def test_a_users_module_and_the_network_of_replay_run_as_they_are_written(device, monkeypatch):
    class Counting(Mlp):
        calls = 0

        def forward(self, entities):
            Counting.calls += 1
            return super().forward(entities)

    monkeypatch.setitem(MODULES, "counting", Counting)
    assert not diagnostics(device, {"net": "counting"})[0]
    assert Counting.calls == 3 * (4 + 1)  # each update's steps, and its last values
    assert not diagnostics(device, EXAMPLES["gymnasium"] | {"algorithm": "replay", "pieces": 4})[0]
