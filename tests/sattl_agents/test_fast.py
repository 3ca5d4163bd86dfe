import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import sattl_agents
from sattl_agents.fast import dense, operations
from sattl_agents.networks.brim import ACTIVE, MODULE_COUNT, active_modules
from sattl_agents.networks.cores import Standard
from sattl_agents.policy import Policy
from tests.support.learners import GRIDS, NETS, SMALL, entities, gradients, learner, observations

worlds = pytest.mark.parametrize("world", GRIDS)
ABLATIONS = [
    {"net": "predinet-lg", **options}
    for options in (
        {"subtract": False},
        {"positions": False},
        {"state_module": "mha"},
        {"bottleneck": 4},
        {"state_sees_task": True},
    )
] + [{"net": "mha-lg", "state_module": "predinet"}]
NO_MEMORY = [{"net": net, "recurrent": False} for net in ("mlp", "predinet-lg")]
WIDE = {"heads": 33, "key_size": 16, "value_size": 20, "relations": 16, "memory": 40, "brim_units": 9}  # past a vector


def two_steps(network, world, step):
    """The outputs of the second, and their gradients. Some rows' instructions change between the two."""
    first, dtype = observations(world), network.value.weight.dtype
    second = np.concatenate([first[:3], observations(world, 2, seed=1)])
    start = torch.randn(5, network.state_size, dtype=dtype, generator=torch.Generator().manual_seed(0))
    output = step(second, network.next_state(torch.arange(5) % 3, step(first, start).memory))
    outputs = [part for part in (output.scores, output.values, *output.memory, output.latent_goal) if part is not None]
    return outputs, gradients(network, *outputs)


def as_defined(network, world):
    return two_steps(network, world, lambda rows, state: network(*entities(network, rows), state))


@worlds
@pytest.mark.parametrize("settings", [{"net": net} for net in NETS] + ABLATIONS + NO_MEMORY, ids=str)
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 3e-4), (torch.float64, 1e-9)])
def test_the_fast_form_equals_the_definition(world, settings, dtype, tolerance):
    """In float32 the kernels run, and in float64 the plain PyTorch that other devices get."""
    network = learner(world=world, **settings).network.to(dtype)
    assert_close(two_steps(network, world, Policy(network)), as_defined(network, world), atol=tolerance, rtol=tolerance)


@worlds
@pytest.mark.parametrize("net", ["mha-lg", "predinet-lg", "brim-lg"])
@pytest.mark.parametrize("frozen", [False, True])
def test_it_does_so_with_wide_layers_and_with_a_frozen_encoder(world, net, frozen):
    network = learner(world=world, net=net, **WIDE).network
    network.encoder.requires_grad_(not frozen)
    assert_close(two_steps(network, world, Policy(network)), as_defined(network, world), atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("net", ["brim", "resbrim", "brim-lg"])
def test_brims_whose_modules_amplify_each_other_stay_bounded_in_both_forms(net):
    network = learner(net=net).network.double().requires_grad_(False)
    for layer in (network.core.lower, network.core.upper):
        layer.exchange_output.weight *= 100
    rows = observations("minecraft")
    for step in (Policy(network), lambda rows, state: network(*entities(network, rows), state)):
        state = torch.zeros(5, network.state_size, dtype=torch.float64)
        for _ in range(20):
            low, _, high, *_ = memory = step(rows, state).memory
            state = network.next_state(torch.arange(5) % 3, memory)
        assert low.abs().max() == high.abs().max() == 10


@worlds
@pytest.mark.parametrize("net", ["match-lg", "mlp", "rn-lg", "mha-lg", "predinet-lg", "brim-lg"])
def test_bfloat16_only_rounds(world, net, monkeypatch):
    """Rounding can also flip a ReLU, hence the median, or BRIM's choice of modules, hence all six."""
    monkeypatch.setattr("sattl_agents.networks.brim.ACTIVE", 6)
    network = learner(world=world, net=net).network
    results = two_steps(network, world, Policy(network, "bfloat16")), as_defined(network, world)
    for rough, exact, most in zip(*results, (0.02, 0.15), strict=True):
        rough, exact = (torch.cat([part.flatten() for part in parts]) for parts in (rough, exact))
        assert rough.dtype == torch.float32
        assert 1e-5 < (rough / exact - 1).abs().nanmedian() < most


def test_emulated_bfloat16_gives_pytorchs_own_products(monkeypatch):
    monkeypatch.setattr(dense, "has_bfloat16", lambda device: False)
    left, right = torch.randn(2, 64, 64, generator=torch.Generator().manual_seed(0)).bfloat16()
    emulated = dense.multiply(left, right)
    torch.testing.assert_close(emulated, left @ right)
    assert (emulated == left @ right).float().mean() > 0.99


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_rn_relates_its_pairs_in_the_precision_asked_for(precision):
    network, found = learner(net="rn").network, set()
    network.core.module.second.register_forward_hook(lambda layer, inputs, output: found.add(output.dtype))
    two_steps(network, "minecraft", Policy(network, precision))
    assert found == {getattr(torch, precision)}


@pytest.mark.parametrize("built_in", [False, True])
def test_precision_is_stored_and_its_emulation_is_warned_of(tmp_path, monkeypatch, caplog, built_in):
    monkeypatch.setattr("torch.cpu.get_capabilities", lambda: {"avx2": True, "avx512_bf16": built_in})
    sattl_agents.train(tmp_path / "run", **SMALL, steps=50, precision="bfloat16")
    assert sattl_agents.load_agent(tmp_path / "run").settings.precision == "bfloat16"
    assert ("only emulates" in caplog.text) != built_in


@pytest.mark.parametrize("sizes", [(1, 1, 1, 1), (33, 5, 3, 130), (64, 131, 129, 32), (3, 40, 2, 65)])
@pytest.mark.parametrize("transposed", [False, True])
def test_attention_of_any_shape_and_layout(sizes, transposed):
    asked, offered, key, value = sizes
    torch.manual_seed(0)
    parts = [
        (torch.randn(2, columns, rows).mT if transposed else torch.randn(2, rows, columns)).div(2).requires_grad_()
        for rows, columns in ((asked, key), (offered, key), (offered, value))
    ]
    direction = torch.randn(2, asked, value)
    ours, plain = operations.attend(*parts), (parts[0] @ parts[1].mT).softmax(2) @ parts[2]
    results = [(found, torch.autograd.grad(found, parts, direction)) for found in (ours, plain)]
    assert_close(*results, atol=1e-4, rtol=1e-4)


def test_a_core_with_no_fast_form_runs_as_it_is_defined():
    class Doubled(Standard):
        def forward(self, *inputs):
            features, *rest = super().forward(*inputs)
            return 2 * features, *rest

    network = learner(net="mlp").network
    network.core.__class__ = Doubled
    assert_close(two_steps(network, "minecraft", Policy(network)), as_defined(network, "minecraft"))


@pytest.mark.skipif(not shutil.which("gcc"), reason="there is no GCC")
@pytest.mark.parametrize("header", ["lstm.h", "attention.h"])
def test_to_other_compilers_the_kernels_are_the_c99_that_msvc_takes(header):
    gcc = ["gcc", "-U__GNUC__", "-std=c99", "-xc", Path(operations.__file__).with_name(header)]
    subprocess.run([*gcc, "-fsyntax-only", "-pedantic-errors", "-Werror=vla"], check=True, capture_output=True)
    ours = subprocess.check_output([*gcc, "-E", "-P"], text=True, stderr=subprocess.DEVNULL).partition("Word;")[2]
    assert "exponential" in ours
    assert not [word for word in ("#pragma", "__attribute__", "__builtin", "restrict") if word in ours]


def test_brims_active_modules_are_the_first_of_a_stable_sort():
    shares = torch.randint(3, (MODULE_COUNT, 200), generator=torch.Generator().manual_seed(0)) / 3
    assert torch.equal(active_modules(shares), shares.argsort(dim=0, stable=True).argsort(dim=0) < ACTIVE)
