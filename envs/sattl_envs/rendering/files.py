"""An episode and its automaton in a file."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from sattl.files import write_atomically
from sattl_envs.rendering.automaton import diagrams_of
from sattl_envs.rendering.moments import Moment
from sattl_envs.rendering.picture import draw_frame, draw_still

MOST_FRAMES = 300
_LAST_FRAME = 1500  # milliseconds


def write_still(episode: Sequence[Moment], path: Path) -> None:
    """Write the last moment of an episode, with its path, in the format that the suffix names."""
    canvas = draw_still(episode, diagrams_of(episode)[-1])
    write_atomically(path, canvas.file(path.suffix[1:].lower()))


def write_gif(episode: Sequence[Moment], path: Path, fps: int) -> None:
    """Animate an episode. The frames of a long one are spread evenly from its start to its end."""
    steps = np.linspace(0, len(episode) - 1, min(len(episode), MOST_FRAMES)).round().astype(int).tolist()
    diagrams = diagrams_of(episode)
    frames = (Image.fromarray(draw_frame(episode[: step + 1], diagrams[step])) for step in steps)
    first, *rest = (frame.quantize(255, Image.Quantize.FASTOCTREE) for frame in frames)
    buffer = io.BytesIO()
    durations = [1000 // fps] * len(rest) + [_LAST_FRAME]
    first.save(buffer, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    write_atomically(path, buffer.getvalue())
