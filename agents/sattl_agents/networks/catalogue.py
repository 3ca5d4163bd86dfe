"""Builds a network from its name. A central module is a file in this folder and a line in `MODULES`."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import entry_points
from typing import Protocol

import torch
from gymnasium import Space
from torch import nn

from sattl.errors import SattlError, require_known
from sattl_agents.networks.brim import Brim
from sattl_agents.networks.cores import Core, FeedForward, FeedForwardLatentGoal, LatentGoal, Standard
from sattl_agents.networks.encoder import Encoder
from sattl_agents.networks.entities import CentralModule
from sattl_agents.networks.heads import head_type
from sattl_agents.networks.match import Kinds, Match
from sattl_agents.networks.mha import MultiHeadAttention
from sattl_agents.networks.mlp import Mlp
from sattl_agents.networks.network import ActorCritic, Network
from sattl_agents.networks.predinet import PrediNet
from sattl_agents.networks.rn import RelationNet
from sattl_agents.settings.network import BRIMS, NetworkSettings

MODULES: dict[str, type[CentralModule]] = {
    "mlp": Mlp,
    "rn": RelationNet,
    "mha": MultiHeadAttention,
    "predinet": PrediNet,
    "match": Match,
}


class SupportsNetwork(Protocol):
    """What building a network needs of an agent's `Spaces`, which are defined on top of this package."""

    action: Space

    def build_encoder(self, settings: NetworkSettings, module: str) -> Encoder: ...


def register_module(name: str, module: type[CentralModule]) -> None:
    """Make `name` and `name-lg` available as networks, built on `module`, a subclass of `CentralModule`."""
    if not (isinstance(module, type) and issubclass(module, CentralModule)):
        raise SattlError(f"{module!r} is no subclass of sattl_agents.CentralModule")
    if name in BRIMS or name.endswith("-lg") or MODULES.setdefault(name, module) is not module:
        raise SattlError(f"the name {name!r} is taken or ends in -lg. Choose another.")


def network_names() -> list[str]:
    """Every value that the setting `net` can have, with those of installed plug-ins."""
    for plugin in entry_points(group="sattl.modules"):
        register_module(plugin.name, plugin.load())
    return [*(name + suffix for name in MODULES for suffix in ("", "-lg")), *BRIMS]


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Within it, starting weights follow from `seed`. The caller's random numbers are left alone."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


def build_network(spaces: SupportsNetwork, settings: NetworkSettings, seed: int = 0) -> Network:
    """An actor-critic. Its weights follow from `seed`, and the caller's random numbers are left alone."""
    with seeded(seed):
        network = _assemble(spaces, settings)
        if settings.starting_weights == "authors":
            _start_as_the_authors(network)
        return network


def _assemble(spaces: SupportsNetwork, settings: NetworkSettings) -> Network:
    require_known("network", settings.net, network_names())
    name = settings.name
    actions = head_type(spaces.action).count_scores(spaces.action)
    state_name = settings.state_module or name.module
    require_known("central module", state_name, MODULES)
    _refuse_idle_ablations(settings, {name.module, state_name})

    encoder = spaces.build_encoder(settings, name.module)
    module = MODULES[name.module](encoder.whole, settings)
    state = None
    if name.latent_goal:
        seen = encoder.whole if settings.state_sees_task else encoder.view
        state = (Kinds if state_name == "match" else MODULES[state_name])(seen, settings)
    core: Core
    if name.brim:
        core = Brim(module, state, name.residual, actions, settings)
    elif settings.recurrent:
        core = LatentGoal(module, state, actions, settings) if state else Standard(module, actions, settings)
    else:
        core = FeedForwardLatentGoal(module, state, settings) if state else FeedForward(module, settings)
    return ActorCritic(spaces, encoder, core)


@torch.no_grad()
def _start_as_the_authors(network: Network) -> None:
    """Draw each dense layer from a normal of 0.1 that is cut at two deviations, and each LSTM as Keras does."""
    for module in network.modules():
        if isinstance(module, nn.Linear):
            nn.init.trunc_normal_(module.weight, std=0.1, a=-0.2, b=0.2)
            if module.bias is not None:
                module.bias.zero_()
        elif isinstance(module, nn.LSTMCell):
            nn.init.xavier_uniform_(module.weight_ih)
            nn.init.orthogonal_(module.weight_hh)
            module.bias_hh.zero_()
            module.bias_ih.zero_()
            module.bias_ih.chunk(4)[1].fill_(1)  # the forget gate's


def _refuse_idle_ablations(settings: NetworkSettings, modules: set[str]) -> None:
    """Refuse an ablation that would do nothing to this network, since it would be reported as a result."""
    latent = settings.name.latent_goal
    applies = {
        "recurrent": not settings.name.brim,
        "state_module": latent,
        "state_sees_task": latent,
        "bottleneck": latent and not settings.name.brim,
        "bottleneck_relu": latent and not settings.name.brim,
        "subtract": "predinet" in modules,
        "positions": "predinet" in modules,
    }
    for setting, applied in applies.items():
        if not applied and getattr(settings, setting) != NetworkSettings.model_fields[setting].default:
            raise SattlError(f"the setting {setting} has no effect on {settings.net}. Remove it, or change the net.")
