"""Encoders with which the paper's networks learn to tell which tile an instruction names.

Rewards alone press all objects towards the same features before a network has learned to compare them. So these
are set beforehand, with the objects evenly apart. docs/paper.md has the reasons, and docs/results.md the measurements.
"""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn.functional import mse_loss

from sattl_agents.encoders.tiles import PictureEncoder, TextEncoder, TileCnn
from sattl_envs.worlds.grid.grid import Grid

_OBJECTS_WITHIN = 1.7  # of 0, on the line of one feature
_OTHERS_FROM = 2.0
_OTHERS_TO = 2.6
_RADIUS = 2.0
_SYMBOLS = ("+", "|", "true", "-", "&", "end")  # round a circle, with opposites opposite
_WORD_FITTING_STEPS = 3000
_FAINT = 0.01  # a gain at which tanh is linear
_SATURATED = 20.0  # a bias that holds a gate open


def spread(encoder: PictureEncoder | TextEncoder, world: Grid, split: str) -> None:
    """Set all of the encoder's weights. No other split's tile is looked at."""
    tiles = world.tiles_in(split)
    names = {world.tile(name): name for name in world.objects}
    objects = encoder.atlas[[tile for tile in tiles if tile in names]]
    others = encoder.atlas[[tile for tile in tiles if tile not in names]]
    if isinstance(encoder, PictureEncoder):
        _fit_to_a_line(encoder.cnn, objects, others)
    else:
        points = _word_points(world).to(objects.device)
        _relay_words(encoder, points)
        spellings = torch.tensor([world.spell(names[tile]) for tile in tiles if tile in names])
        _fit_to_words(encoder.cnn, objects, others, points[spellings].flatten(1))


def _fit_to_a_line(cnn: TileCnn, objects: Tensor, others: Tensor) -> None:
    """The objects keep the order that the random weights gave them. Other tiles lie beyond, on alternate sides."""
    ranks = cnn(objects).flatten().argsort().argsort().cpu()
    within = torch.linspace(-_OBJECTS_WITHIN, _OBJECTS_WITHIN, len(ranks))[ranks]
    beyond = torch.linspace(_OTHERS_TO, _OTHERS_FROM, len(others))
    beyond[::2] *= -1
    targets = torch.cat([within, beyond]).to(others.device)
    if cnn.standardize:
        targets = (targets - targets.mean()) / targets.std()
    images = torch.cat([objects, others])
    _minimise(cnn, [3e-3] * 300, lambda: mse_loss(cnn(images).flatten(), targets))


def _fit_to_words(cnn: TileCnn, objects: Tensor, others: Tensor, points: Tensor) -> None:
    """An object's features are its colour's and its shape's points. Each other tile has a feature of its own.

    So that a known shape is recognised in a new colour, the shape is also learned from copies in random colours,
    and the colour from copies with their pixels shuffled.
    """
    images = torch.cat([objects, others])
    targets = torch.block_diag(points, torch.eye(len(others)).to(points))
    targets = (targets - targets.mean(0)) / targets.std(0) if cnn.standardize else _RADIUS * targets
    for parameter in cnn.layers[-1].parameters():
        parameter.detach()[targets.shape[1] :] = 0
    brightness = objects.amax(3, keepdim=True)
    rng = torch.Generator().manual_seed(0)
    silhouettes = 255 * (brightness / brightness.amax((1, 2), keepdim=True))
    pixels = objects.flatten(1, 2)

    def loss() -> Tensor:
        recoloured = silhouettes * torch.rand(len(objects), 1, 1, 3, generator=rng).to(points)
        shuffled = pixels[:, torch.randperm(pixels.shape[1], generator=rng)].view_as(objects)
        features = cnn(torch.cat([images, recoloured, shuffled])).flatten(1)[:, : targets.shape[1]]
        plain, shapes, colours = features.split([len(images), len(objects), len(objects)])
        of_copies = torch.cat([colours[:, :2], shapes[:, 2:4]], 1)
        return mse_loss(plain, targets) + mse_loss(of_copies, targets[: len(objects), :4])

    _minimise(cnn, torch.linspace(6e-3, 0, _WORD_FITTING_STEPS).tolist(), loss)


def _word_points(world: Grid) -> Tensor:
    """[words, 2]. Colours, shapes and symbols are each spaced round the unit circle. Any other word is 0."""
    points = torch.zeros(len(world.vocabulary), 2)
    kinds: list[Sequence[int]] = [sorted(set(words)) for words in zip(*map(world.spell, world.objects), strict=True)]
    for words in (*kinds, list(map(world.symbol, _SYMBOLS))):
        angles = torch.arange(len(words)) * math.tau / len(words)
        points[words] = torch.stack([angles.cos(), angles.sin()], 1)
    return points


@torch.no_grad()
def _relay_words(encoder: TextEncoder, points: Tensor) -> None:
    """Each direction of the LSTM ends with the points of the last words that it read, which are one side of U.

    Half of its units pass them along, so faintly that tanh does not bend them. The other half amplify those.
    """
    units = encoder.lstm.hidden_size
    size = points.shape[1]
    for parameter in (encoder.words.weight, *encoder.lstm.parameters()):
        parameter.zero_()
    encoder.words.weight[:, :size] = (_RADIUS / encoder.gain * points).atanh().atanh()
    half = units // 2
    gains = torch.tensor([[1.0], [_FAINT]])
    for suffix in ("_l0", "_l0_reverse"):
        of_word, of_state, bias = (
            getattr(encoder.lstm, name + suffix) for name in ("weight_ih", "weight_hh", "bias_ih")
        )
        bias.view(4, units)[:] = _SATURATED * torch.tensor([[1], [-1], [0], [1]])  # enter, forget, candidate, leave
        of_word.chunk(4)[2][:, :size] = torch.kron(gains, torch.eye(half, size))
        of_state.chunk(4)[2][:, half:] = torch.kron(gains / _FAINT, torch.ones(half - size).diag(-size))


def _minimise(cnn: TileCnn, rates: Sequence[float], loss: Callable[[], Tensor]) -> None:
    optimizer = torch.optim.Adam(cnn.parameters())
    for rate in rates:
        optimizer.param_groups[0]["lr"] = rate
        loss().backward()
        optimizer.step()
        optimizer.zero_grad()
