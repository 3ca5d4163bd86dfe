import numpy as np
import torch

from sattl_agents.policy import Policy
from sattl_agents.settings import Settings
from sattl_agents.training.a2c import A2C
from sattl_agents.training.schedules import phase_at
from sattl_envs.scenario import build_simulator

NARROW = {
    "memory": 24,
    "outputs": 24,
    "hidden": 8,
    "heads": 3,
    "key_size": 4,
    "value_size": 3,
    "relations": 4,
    "brim_units": 5,
}
SMALL = {**NARROW, "envs": 8, "eval_episodes": 0, "threads": 1, "device": "cpu"}
NETS = [name + suffix for name in ("mlp", "rn", "mha", "predinet", "match") for suffix in ("", "-lg")]
NETS += ["brim", "resbrim", "brim-lg"]


def learner(device="cpu", **settings):
    return A2C(Settings.of(**{**NARROW, "envs": 8, "rollout": 4, **settings}), torch.device(device))


def update(a2c, times=1):
    for _ in range(times):
        a2c.update(phase_at(a2c.settings, a2c.steps, 0))
    return a2c


def collect(a2c, length):
    policy = Policy(a2c.network, a2c.atlas)
    return a2c.workers[0].collect(policy, length, phase_at(a2c.settings, 0, 0), torch.Generator().manual_seed(0))


def observations(world, count=5, seed=0):
    return build_simulator(world, count).reset(seed)


def entities(network, atlas, rows):
    encoder, rows = network.encoder, torch.from_numpy(np.asarray(rows)).long()
    return encoder(encoder.tabulate(atlas), encoder.read(rows[:, :15]), rows[:, 15:])


def same_weights(one, other):
    return one.keys() == other.keys() and all(torch.equal(one[name], other[name]) for name in one)
