import pytest
import torch


@pytest.fixture(autouse=True)
def _seeded_on_one_thread():
    torch.manual_seed(0)
    torch.set_num_threads(1)


@pytest.fixture
def meta_device(monkeypatch):
    """Lets a learner run on meta tensors, which have neither a generator nor a fused Adam."""
    adam = torch.optim.Adam
    monkeypatch.setattr(torch.optim, "Adam", lambda parameters, fused: adam(parameters))
    monkeypatch.setattr("sattl_agents.training.learner.Learner._generator", lambda *_: None)
