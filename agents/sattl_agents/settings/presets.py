"""The presets of minecraft and minigrid. Each sees the settings that were given, which override it."""

from collections.abc import Callable, Mapping
from typing import Any

from sattl_agents.settings.network import parse_name

Values = Mapping[str, Any]


def _default(given: Values) -> Values:
    """The settings' own defaults, in the fastest precision, in which this recipe learns as well as in float32."""
    return {"precision": "auto"}


def _paper(given: Values) -> Values:
    """The paper's protocol, as it is printed."""
    brim = parse_name(str(given.get("net"))).brim
    return {
        "net": "predinet-lg",
        "steps": 50_000_000 if given.get("world") == "minigrid" else 70_000_000,
        "envs": 32,
        "rollout": 16,
        "learning_rate": 3e-5 if brim else 8e-5,
        "schedule": "constant" if brim else "paper",
        "discount": 0.99,
        "gae_lambda": 0.97,
        "entropy": 0.001,
        "max_grad_norm": 0.0,
        "normalize_advantages": False,
        "cut": 0,
        "standardize": False,
        "pretrain": 0.1,
    }


def _authors(given: Values) -> Values:
    """The recipe of the code that the paper's authors released. Its weights are over that of the policy's loss."""
    name = parse_name(str(given.get("net", "predinet-lg")))
    bottleneck = {"bottleneck": 4, "bottleneck_relu": True} if name.latent_goal and not name.brim else {}
    return {
        **_paper(given),
        **bottleneck,
        **dict.fromkeys(["maps", "mix", "rewards", "cnn", "starting_weights"], "authors"),
        "algorithm": "episodic",
        "envs": 64,
        "schedule": "constant" if name.brim else "authors",
        "entropy": 0.004,
        "value_weight": 2.0,
    }


def _predinet(given: Values) -> Values:
    """With this, A2C alone teaches the paper's networks to follow instructions."""
    minigrid = given.get("world") == "minigrid"
    name = parse_name(str(given.get("net")))
    return {
        "net": "predinet-lg",
        "steps": 16_000_000,
        "envs": 256,
        "rollout": 4,
        "learning_rate": (1e-3 if minigrid else 4e-4) if name.brim else 2e-3,
        "discount": 0.8,
        "entropy": 0.7 if minigrid else 0.25,
        "final_entropy": 0.4 if minigrid else 0.05,
        "cut": 6,
        "final_cut": 30,
        "standardize": False,
        "spread": name.module != "match",
        "gentle": True,
    }


PRESETS: dict[str, Callable[[Values], Values]] = {
    "default": _default,
    "paper": _paper,
    "authors": _authors,
    "predinet": _predinet,
}
