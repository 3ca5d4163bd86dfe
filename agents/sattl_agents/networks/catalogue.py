"""Builds a network from its name. A central module is a file in this folder and a line in `MODULES`."""

from importlib.metadata import entry_points

import torch

from sattl.errors import SattlError, require_known
from sattl_agents.networks.brim import Brim
from sattl_agents.networks.cores import Core, LatentGoal, Standard
from sattl_agents.networks.encoders import Encoder, PictureEncoder, TextEncoder
from sattl_agents.networks.entities import CentralModule
from sattl_agents.networks.match import Kinds, Match, PictureMatcher, TextMatcher
from sattl_agents.networks.mha import MultiHeadAttention
from sattl_agents.networks.mlp import Mlp
from sattl_agents.networks.network import Network
from sattl_agents.networks.predinet import PrediNet
from sattl_agents.networks.rn import RelationNet
from sattl_agents.settings import Settings
from sattl_envs.worlds import find_world

MODULES: dict[str, type[CentralModule]] = {
    "mlp": Mlp,
    "rn": RelationNet,
    "mha": MultiHeadAttention,
    "predinet": PrediNet,
    "match": Match,
}
BRIMS = ("brim", "resbrim", "brim-lg")


def register_module(name: str, module: type[CentralModule]) -> None:
    """Make `name` and `name-lg` available as networks."""
    if not (isinstance(module, type) and issubclass(module, CentralModule)):
        raise SattlError(f"{module!r} is no subclass of sattl_agents.CentralModule")
    if name in BRIMS or name.endswith("-lg") or MODULES.setdefault(name, module) is not module:
        raise SattlError(f"the name {name!r} is taken or ends in -lg. Choose another.")


def network_names() -> list[str]:
    for plugin in entry_points(group="sattl.modules"):
        register_module(plugin.name, plugin.load())
    return [*(name + suffix for name in MODULES for suffix in ("", "-lg")), *BRIMS]


def build_network(settings: Settings) -> Network:
    """Its weights follow from the seed, and the caller's random numbers are left alone."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(settings.seed)
        return _assemble(settings)


def _assemble(settings: Settings) -> Network:
    require_known("network", settings.net, network_names())
    world, latent = find_world(settings.world), settings.net.endswith("-lg")
    name = "predinet" if settings.net in BRIMS else settings.net.removesuffix("-lg")
    state_name = settings.state_module or name
    require_known("central module", state_name, MODULES)
    _refuse_idle_ablations(settings, latent, {name, state_name})

    if settings.spread and (world.vocabulary or name == "match"):
        raise SattlError(f"spread is for tiles of one feature, and {settings.net} in {world.name} has 32. Remove it.")

    encoders = (PictureMatcher, TextMatcher) if name == "match" else (PictureEncoder, TextEncoder)
    encoder: Encoder = encoders[bool(world.vocabulary)](world, settings)
    module, state, actions = MODULES[name](encoder.whole, settings), None, len(world.actions)
    if latent:
        seen = encoder.whole if settings.state_sees_task else encoder.view
        state = (Kinds if state_name == "match" else MODULES[state_name])(seen, settings)
    core: Core
    if settings.net in BRIMS:
        core = Brim(module, state, settings.net == "resbrim", actions, settings)
    else:
        core = LatentGoal(module, state, actions, settings) if state else Standard(module, actions, settings)
    return Network(encoder, core, actions)


def _refuse_idle_ablations(settings: Settings, latent: bool, modules: set[str]) -> None:
    """An ablation that silently did nothing would be reported as a result."""
    applies = {
        "state_module": latent,
        "state_sees_task": latent,
        "bottleneck": latent and settings.net not in BRIMS,
        "subtract": "predinet" in modules,
        "positions": "predinet" in modules,
    }
    for setting, applied in applies.items():
        if not applied and getattr(settings, setting) != Settings.model_fields[setting].default:
            raise SattlError(f"the setting {setting} has no effect on {settings.net}. Remove it, or change the net.")
