"""An encoder with which the paper's networks learn to tell which tile an instruction names.

Their Minecraft encoder gives a tile one number, so "the same object" has to be learned as "the same
number". docs/results.md has the measurements behind these choices.
"""

import torch

from sattl_agents.sources.grid.encoders import TileCnn
from sattl_envs.worlds.world import FIRST_OBJECT, World

_OBJECTS_WITHIN, _OTHERS_FROM, _OTHERS_TO = 1.7, 2.0, 2.6
_FITTING_STEPS = 300


def spread_tiles(cnn: TileCnn, world: World, split: str) -> None:
    """Fit the CNN so that the split's objects are evenly spaced, with all other tiles beyond them on alternate sides.

    The objects keep the order that the random weights gave them. No other split's tile is looked at.
    """
    tiles = torch.tensor(world.tiles_in(split))
    images = torch.tensor(world.atlas)[tiles].to(cnn.reference.device)
    is_object = (tiles >= FIRST_OBJECT) & (tiles < FIRST_OBJECT + len(world.objects))
    ranks = cnn(images).flatten().cpu()[is_object].argsort().argsort()
    others = torch.linspace(_OTHERS_TO, _OTHERS_FROM, int((~is_object).sum()))
    others[::2] *= -1
    targets = torch.empty(len(tiles))
    targets[is_object] = torch.linspace(-_OBJECTS_WITHIN, _OBJECTS_WITHIN, len(ranks))[ranks]
    targets[~is_object] = others
    if cnn.standardize:
        targets = (targets - targets.mean()) / targets.std()
    optimizer = torch.optim.Adam(cnn.parameters(), 3e-3)
    for _ in range(_FITTING_STEPS):
        (cnn(images).flatten() - targets.to(images.device)).square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()
