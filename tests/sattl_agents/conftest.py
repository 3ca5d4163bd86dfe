import pytest
import torch


@pytest.fixture(autouse=True)
def _seeded_on_one_thread():
    torch.manual_seed(0)
    torch.set_num_threads(1)


@pytest.fixture
def meta_device(monkeypatch):
    """Lets a learner run on meta tensors, which have no generator."""
    monkeypatch.setattr("sattl_agents.training.learner.Learner._generator", lambda *_: None)
