"""What a network's name says."""

from typing import NamedTuple

BRIMS = ("brim", "resbrim", "brim-lg")


class NetworkName(NamedTuple):
    module: str  # the central module that reads the task
    latent_goal: bool
    brim: bool
    residual: bool


def parse_name(name: str) -> NetworkName:
    module = "predinet" if name in BRIMS else name.removesuffix("-lg")
    return NetworkName(module, name.endswith("-lg"), name in BRIMS, name == "resbrim")
