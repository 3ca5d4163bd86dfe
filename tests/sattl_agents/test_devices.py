"""Devices and precisions. The GPUs here are stand-ins."""

import pytest
import torch

import sattl_agents
from sattl.errors import SattlError, SattlWarning
from sattl_agents import devices
from sattl_agents.fast import dense
from sattl_agents.studies.design import read_design
from sattl_agents.studies.folder import StudyFolder
from tests.support.learners import SMALL, cuda

with_onednn = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this PyTorch has no oneDNN")


def set_bfloat16(monkeypatch, built_in):
    monkeypatch.setattr("torch.cpu.get_capabilities", lambda: {"avx2": True, "avx512_bf16": built_in})


def test_a_gpu_that_torch_has_no_kernels_for_is_passed_over_or_refused(monkeypatch):
    def fail():
        raise RuntimeError("CUDA error: no kernel image is available\nand many more lines")

    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr(devices, "_compute_on_gpu", fail)
    with pytest.warns(SattlWarning, match=r"no kernel image is available\).*Using the CPU"):
        assert devices.pick_device("auto").type == "cpu"
    with pytest.raises(SattlError, match="--device cpu"):
        devices.pick_device("cuda")


@pytest.mark.parametrize("is_in_use", [False, True])
def test_seeding_leaves_the_callers_generators_as_they_were(monkeypatch, is_in_use):
    states = ["first", "second"]
    monkeypatch.setattr("torch.cuda.is_initialized", lambda: is_in_use)
    monkeypatch.setattr("torch.cuda.device_count", lambda: 2)
    monkeypatch.setattr("torch.cuda.get_rng_state", states.__getitem__)
    monkeypatch.setattr("torch.cuda.set_rng_state", lambda state, index: states.__setitem__(index, state))
    monkeypatch.setattr("torch.cuda.manual_seed_all", lambda seed: states.__setitem__(slice(2), [seed] * 2))
    before = torch.get_rng_state()
    with devices.forked_generators():
        devices.seed_torch(7)
        assert (torch.initial_seed(), states == [7, 7]) == (7, is_in_use)
    assert states == ["first", "second"]
    assert torch.equal(torch.get_rng_state(), before)


@cuda
def test_seeding_leaves_a_real_cuda_generator_as_it_was():
    before = torch.cuda.get_rng_state()
    with devices.forked_generators():
        devices.seed_torch(7)
    assert torch.equal(torch.cuda.get_rng_state(), before)


@with_onednn
@pytest.mark.parametrize(("built_in", "precision"), [(False, "float32"), (True, "bfloat16")])
def test_by_default_a_run_stores_its_machines_precision(tmp_path, monkeypatch, built_in, precision):
    set_bfloat16(monkeypatch, built_in)
    sattl_agents.train(tmp_path / "run", **SMALL, steps=1)
    set_bfloat16(monkeypatch, not built_in)
    assert sattl_agents.load_agent(tmp_path / "run").recipe.algorithm.precision == precision


@with_onednn
def test_a_study_keeps_the_precision_with_which_it_was_planned(tmp_path, monkeypatch):
    def planned(folder, seeds, **options):
        text = f"[settings]\ndevice = 'cpu'\npretrain = 0.1\n[grid]\nseed = {seeds}"
        (tmp_path / "study.toml").write_text(text)
        study = StudyFolder(tmp_path / folder)
        study.path.mkdir(exist_ok=True)
        study.adopt(study.recognised(read_design(tmp_path / "study.toml").jobs, **options))
        return [job.recipe.algorithm.precision for job in study.jobs().values()]

    set_bfloat16(monkeypatch, True)
    assert planned("here", [0]) == ["bfloat16"] * 2
    assert planned("cluster", [0], is_local=False) == ["float32"] * 2
    set_bfloat16(monkeypatch, False)
    assert planned("here", [0, 1]) == ["bfloat16"] * 3


@with_onednn
@pytest.mark.parametrize("transposed", [False, True])
def test_onednn_multiplies_as_mkl_does(monkeypatch, transposed):
    monkeypatch.setattr(dense, "favours_onednn", lambda: True)
    left = torch.randn(131, 140).mT if transposed else torch.randn(140, 131)
    right = torch.randn(131, 150) if transposed else torch.randn(150, 131).mT
    with torch.profiler.profile() as profile:
        product = dense.multiply(left, right)
    assert "mkldnn::_linear_pointwise" in {event.name for event in profile.events()}
    torch.testing.assert_close(product, left @ right, atol=1e-4, rtol=1e-4)
