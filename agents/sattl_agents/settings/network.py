"""The settings of a network, and what its name says."""

from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from sattl_agents.settings.tables import Group

BRIMS = ("brim", "resbrim", "brim-lg")

Width = Annotated[int, Field(ge=1, le=8192)]  # of a layer
Whose = Literal["default", "authors"]  # sattl's own way, or that of the code which the paper's authors released


class NetworkName(NamedTuple):
    """The parts of a name such as `predinet-lg`."""

    module: str  # the central module that reads the task
    latent_goal: bool
    brim: bool
    residual: bool


def parse_name(name: str) -> NetworkName:
    """What a network's name says. Whether there is such a module is found when the network is built."""
    module = "predinet" if name in BRIMS else name.removesuffix("-lg")
    return NetworkName(module, name.endswith("-lg"), name in BRIMS, name == "resbrim")


class NetworkSettings(Group):
    """The network"""

    net: str = "match-lg"
    """mlp, rn, mha, predinet, match or brim, with -lg for latent goals; or resbrim."""
    recurrent: bool = True
    """Keep a memory of the episode. Otherwise a ReLU layer stands for each LSTM."""
    memory: Width = 128
    """Units in each LSTM."""
    gentle: bool = False
    """Start with small LSTM inputs, PrediNets that attend by position, and BRIMs that exchange little."""
    starting_weights: Whose = "default"
    """authors draws dense layers from a truncated normal of 0.1, and LSTMs as Keras does."""
    bottleneck: Width = 16
    """The size of the latent goal."""
    bottleneck_relu: bool = False
    """The latent goal passes through a ReLU."""
    state_module: str | None = None
    """The central module that makes L_s, if not the one that net names."""
    state_sees_task: bool = False
    """Show the instruction to the module that makes L_s too."""
    subtract: bool = True
    """PrediNet subtracts its two entities. Otherwise a dense layer joins them (noSub)."""
    positions: bool = True
    """PrediNet outputs its entities' coordinates. Otherwise it does not (noPos)."""
    outputs: Width = 640
    """Outputs of mlp and rn."""
    hidden: Width = 256
    """Hidden units of rn."""
    heads: Width = 32
    """Heads of mha and predinet."""
    key_size: Width = 16
    """Key size of mha and predinet."""
    value_size: Width = 20
    """Value size of mha."""
    relations: Width = 16
    """Relations per head of predinet."""
    brim_units: Width = 50
    """Units in each of BRIM's modules."""
    features: Width = 64
    """Outside minecraft and minigrid: the features into which each key of the observation is encoded."""

    @property
    def name(self) -> NetworkName:
        """What `net` says."""
        return parse_name(self.net)
