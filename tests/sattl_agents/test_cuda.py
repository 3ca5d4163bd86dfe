"""What needs a GPU, beside test_tape.py."""

import pickle

import pytest
import torch
from torch.testing import assert_close

import sattl_agents
from sattl.errors import SattlError
from sattl_agents.policy import Policy
from sattl_envs.worlds import WORLDS
from tests.support.corridor import THERE_AND_BACK
from tests.support.learners import NETS, cuda, learner, observations, update

pytestmark = cuda


@pytest.mark.parametrize("world", WORLDS)
@pytest.mark.parametrize("net", NETS)
def test_it_computes_what_the_cpu_does(world, net):
    outputs = []
    for device in ("cpu", "cuda"):
        network = learner(device, world=world, net=net).network.double()
        outputs.append(Policy(network)(observations(world), network.fresh_state(5))[0].cpu())
    assert_close(*outputs)
    assert update(learner("cuda", world=world, net=net, precision="bfloat16"), 3).is_sound()


@pytest.mark.parametrize("world", [*WORLDS, "letters", "flatworld", "zones"])
def test_a_shipped_agent_scores_as_on_the_cpu(world):
    request = {"sizes": [7]} if world in WORLDS else {}
    scores = [
        sattl_agents.evaluate(sattl_agents.load_agent(world, device=device), episodes=100, **request)[0]
        for device in ("cpu", "cuda")
    ]
    assert scores[0]["success"] > 0.9
    assert scores[1]["success"] == pytest.approx(scores[0]["success"], abs=0.03)


@pytest.mark.parametrize(
    "settings",
    [
        {"preset": "paper", "world": "minigrid"},
        {"preset": "predinet"},
        {"teacher": "minecraft", "window": 2},
        THERE_AND_BACK | {"threads": 2},
    ],
    ids=["pretrained", "spread", "imitating", "in processes"],
)
def test_whole_runs(tmp_path, settings):
    agent = sattl_agents.train(tmp_path, **settings | {"steps": 2000, "envs": 16, "eval_episodes": 2})
    assert pickle.loads(pickle.dumps(agent)).network.device.type == "cuda"


@pytest.mark.parametrize(("first", "second"), [("cuda", "cpu"), ("cpu", "cuda"), ("cuda", "cuda")])
def test_a_checkpoint_moves_between_devices(tmp_path, monkeypatch, first, second):
    def stop(row):
        if row["steps"] > 1000:
            raise KeyboardInterrupt

    monkeypatch.setattr("sattl_agents.training.loop.CHECKPOINT_SECONDS", 0)
    settings, steps = {"world": "minigrid", "net": "mlp", "steps": 2000, "envs": 16, "eval_episodes": 0}, []
    with pytest.raises(KeyboardInterrupt):
        sattl_agents.train(tmp_path, **settings, device=first, on_progress=stop)
    agent = sattl_agents.resume(tmp_path, device=second, on_progress=lambda row: steps.append(row["steps"]))
    assert (agent.network.device.type, steps[0], steps[-1]) == (second, 1056, 2016)


def test_running_out_of_memory_is_explained(tmp_path):
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction((torch.cuda.memory_reserved() + 2**28) / torch.cuda.mem_get_info()[1])
    try:
        with pytest.raises(SattlError, match="fewer --envs"):
            sattl_agents.train(tmp_path, net="mha-lg", envs=4096, steps=100)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
