"""Training on two cores, beside Stable-Baselines3 and beside the machine's matrix-multiply rate."""

from collections.abc import Iterator
from functools import partial

import stable_baselines3
import torch
from stable_baselines3.common.env_util import make_vec_env
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.parts.racing import Row, race, rate
from benchmarks.parts.worlds import stock_pixels
from sattl_agents.bench import steps_per_second
from sattl_agents.networks.catalogue import build_network
from sattl_agents.settings import Settings
from sattl_agents.sources.catalogue import build_source


def flops_per_step(settings: Settings) -> float:
    """Of the network as it is defined, with nothing folded: one pass forward, and twice that backward."""
    network = build_network(build_source(settings).spaces, settings)
    whole, view = (torch.zeros(1, *entities) for entities in (network.encoder.whole, network.encoder.view))
    with FlopCounterMode(display=False) as counter:
        network(whole, view, torch.zeros(1, network.state_size))
    return 3 * counter.get_total_flops()


def rows() -> Iterator[Row]:
    torch.set_num_threads(2)
    default = Settings.of(world="minigrid", device="cpu", threads=2)
    peer = stable_baselines3.A2C("CnnPolicy", make_vec_env(stock_pixels, 16), device="cpu")
    learn = rate(800, partial(peer.learn, 800, reset_num_timesteps=False))
    yield race("Training match-lg vs SB3", partial(steps_per_second, default, 3), learn, 20, turns=9)

    paper = default.changed(world="minecraft", net="predinet-lg")
    matrix, flops = torch.randn(2048, 2048), flops_per_step(paper)
    limit = rate(2 * 2048**3 / flops, lambda: matrix @ matrix, 1)
    row = race("Training predinet-lg vs matmul limit", partial(steps_per_second, paper, 3), limit, 0.6)
    yield row | {"flops_per_step": flops, "gflops": row["peer"] * flops / 1e9}
