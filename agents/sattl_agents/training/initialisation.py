"""What a run starts from beside random weights: a gentle start, a fixed tile encoder, or a teacher.

docs/results.md has the measurements behind them.
"""

from pathlib import Path
from typing import Any

import torch
from torch import nn

from sattl.errors import SattlError
from sattl_agents.agent import load_agent
from sattl_agents.encoders.spreading import spread
from sattl_agents.networks.brim import BrimLayer
from sattl_agents.networks.network import Network
from sattl_agents.networks.predinet import PrediNet
from sattl_agents.recipe import Recipe
from sattl_agents.runs.folder import RunFolder, anchored_run
from sattl_agents.settings.grid import GridSettings

_OF_THE_ENCODER = ("world", "standardize", "cnn")  # the settings that two runs must share to share one


@torch.no_grad()
def start_gently(network: Network) -> None:
    """Small LSTM inputs, and PrediNets that attend by position, each head steered by a random sum of the features."""
    for module in network.core.modules():
        if isinstance(module, nn.LSTMCell):
            module.weight_ih *= 0.3
        elif isinstance(module, BrimLayer):
            module.gates.weight.mul_(0.5)
            module.exchange_output.weight.mul_(0.1)  # or what modules pass round grows from step to step
        elif isinstance(module, PrediNet):
            module.keys.weight[:, :-2] *= 0.01
            module.queries.weight.unflatten(1, (-1, module.keys.in_features))[..., :-2] *= 3


def pretraining_for(recipe: Recipe) -> Recipe | None:
    """The run that must first make this one's tile encoder, as the paper does, if there is to be one.

    It has reach tasks, the default recipe, and the cheapest network that has the same encoder.
    """
    tiles = _tile_settings(recipe)
    if not tiles.pretrain or tiles.encoder:
        return None
    run = recipe.run
    kept = {name: recipe.flat()[name] for name in (*_OF_THE_ENCODER, "seed", "device", "threads", "precision")}
    return Recipe.of(
        net=_cheapest_net_with_encoder(recipe),
        split="pretrain",
        steps=run.steps and max(round(run.steps * tiles.pretrain), 1),
        minutes=run.minutes and run.minutes * tiles.pretrain,
        eval_episodes=0,
        **kept,
    )


def named_encoder(recipe: Recipe) -> Path | None:
    """The folder of the run that the setting `encoder` names."""
    name = _tile_settings(recipe).encoder
    return anchored_run(name).path if name else None


def set_encoder(network: Network, recipe: Recipe, pretrained: Path | None) -> None:
    """Take the tile encoder from a finished run or, if the recipe says so, spread the objects evenly."""
    encoder: Any = network.encoder
    tiles = _tile_settings(recipe)
    if pretrained:
        _require_same_encoder(recipe, RunFolder(pretrained))
        RunFolder(pretrained).load_weights(encoder.cnn, "encoder.cnn.")
    elif tiles.spread:
        spread(encoder, network.spaces.world, tiles.split)


def freeze_encoder(network: Network, recipe: Recipe) -> None:
    """Mark the weights that were set beforehand, and are not to be trained."""
    tiles = _tile_settings(recipe)
    if tiles.frozen_encoder:
        (network.encoder if tiles.spread else network.encoder.get_submodule("cnn")).requires_grad_(False)


def load_teacher(recipe: Recipe) -> Network | None:
    """The network that a run imitates, if any."""
    if not (name := _tile_settings(recipe).teacher):
        return None
    folder = anchored_run(name)
    if not folder.description.exists():
        raise SattlError(f"the teacher {name} is no run's folder. Training needs it until it ends.")
    if (place := folder.recipe().world.place) != recipe.world.place:
        raise SattlError(f"the teacher {name} was trained in {place}. Choose one from {recipe.world.place}.")
    if not folder.weights.exists():
        raise SattlError(f"the teacher's run is unfinished. Go on with: sattl train --resume {folder.path}")
    return load_agent(folder.path, device="cpu").network


def _tile_settings(recipe: Recipe) -> GridSettings:
    """A run's settings for tiles. A world with no tiles has the defaults, which ask for nothing."""
    return recipe.world if isinstance(recipe.world, GridSettings) else GridSettings()


def _require_same_encoder(ours: Recipe, source: RunFolder) -> None:
    theirs = source.recipe()
    if not source.weights.exists():
        raise SattlError(f"the encoder's run is unfinished. Go on with: sattl train --resume {source.path}")
    for name in _OF_THE_ENCODER:
        if (value := theirs.flat().get(name)) != ours.flat()[name]:
            raise SattlError(f"the encoder in {source.path} has {name} = {value}, and this run does not")
    if _cheapest_net_with_encoder(theirs) != _cheapest_net_with_encoder(ours):
        raise SattlError(f"{theirs.network.net} and {ours.network.net} have different encoders: match has its own")


def _cheapest_net_with_encoder(recipe: Recipe) -> str:
    return "match" if recipe.network.name.module == "match" else "mlp"
