"""Training, beside the machine's rate of matrix products and beside Stable-Baselines3."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import stable_baselines3
import torch
from stable_baselines3.common.env_util import make_vec_env
from torch.nn import functional as F
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.parts.racing import Row, race, rate
from benchmarks.parts.shares import time_shares
from benchmarks.parts.worlds import stock_pixels
from sattl_agents.bench import steps_per_second
from sattl_agents.devices import has_bfloat16
from sattl_agents.recipe import Recipe
from sattl_agents.sources.catalogue import build_source

NETS = ("match-lg", "mlp", "mlp-lg", "predinet", "predinet-lg", "mha", "mha-lg", "brim", "brim-lg")


def flops_per_step(recipe: Recipe) -> float:
    """Of the network as it is defined, with nothing folded: one pass forward, and twice that backward."""
    network = recipe.build_network(build_source(recipe.world).spaces)
    whole, view = (torch.zeros(1, *entities) for entities in (network.encoder.whole, network.encoder.view))
    with FlopCounterMode(display=False) as counter:
        network(whole, view, torch.zeros(1, network.state_size))
    return 3 * counter.get_total_flops()


def matrix_rates() -> Iterator[Row]:
    """Of a product the size of an LSTM's gates, on one core, by each way that PyTorch has to do it."""
    inputs, weight = torch.randn(256, 768), torch.randn(512, 768)
    for name, call in {
        "float32, MKL": partial(F.linear, inputs, weight),
        "float32, oneDNN": partial(F.linear, inputs.to_mkldnn(), weight.to_mkldnn()),
        "bfloat16": partial(F.linear, inputs.bfloat16(), weight.bfloat16()),
    }.items():
        yield {"name": f"Matrix products, {name}", "gflops": rate(2 * 256 * 768 * 512, call, 1)() / 1e9}


def networks() -> Iterator[Row]:
    """On one core. The default recipe is for match, and the predinet preset for the others."""
    precisions = ["float32", *["bfloat16"] * has_bfloat16(torch.device("cpu"))]
    for world, net in product(("minecraft", "minigrid"), NETS):
        recipe = Recipe.of(
            world=world, net=net, preset="default" if "match" in net else "predinet", device="cpu", threads=1
        )
        shares = time_shares(recipe.changed(precision="float32"))  # first, since memory is slow when it is first used
        speeds = {precision: steps_per_second(recipe.changed(precision=precision), 3) for precision in precisions}
        yield {
            "name": f"{net} in {world}",
            "steps_per_second": speeds,
            "flops_per_step": flops_per_step(recipe),
            "time_shares": shares,
        }


def rows() -> Iterator[Row]:
    torch.set_num_threads(1)
    yield from matrix_rates()
    yield from networks()
    torch.set_num_threads(2)
    default = Recipe.of(world="minigrid", device="cpu", threads=2, precision="float32")  # as the peer
    peer = stable_baselines3.A2C("CnnPolicy", make_vec_env(stock_pixels, 16), device="cpu")
    learn = rate(800, partial(peer.learn, 800, reset_num_timesteps=False))
    yield race("Training match-lg vs SB3", partial(steps_per_second, default, 3), learn, plotted=True)
