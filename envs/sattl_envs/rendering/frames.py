"""The frames of a user's environment, kept small, since an episode may have thousands."""

import io
import warnings
from collections.abc import Callable

import gymnasium
import numpy as np
from PIL import Image, ImageOps

from sattl.errors import SattlError
from sattl_envs.rendering.moments import Frame, Pixels

SIDE = 484  # pixels of the square in which a picture shows a frame, or a map

_BROKEN: dict[Callable, Exception] = {}  # by a class's `render`, the error of the library that it draws with


def frame_of(env: gymnasium.Env) -> Frame:
    """What an environment draws, fitted to that square. Anything but an image is refused."""
    rendered = _render(env)
    if not isinstance(rendered, np.ndarray) or rendered.dtype != np.uint8:
        raise SattlError(f"render() gave {getattr(rendered, 'dtype', type(rendered).__name__)}, not an array of bytes")
    image = Image.fromarray(rendered.squeeze(2) if rendered.shape[2:] == (1,) else rendered).convert("RGB")
    resampling = Image.Resampling.NEAREST if max(image.size) < SIDE / 2 else Image.Resampling.BILINEAR
    buffer = io.BytesIO()
    ImageOps.contain(image, (SIDE, SIDE), resampling).save(buffer, "PNG", compress_level=1)
    return Frame(buffer.getvalue())


def pixels_of(png: bytes) -> Pixels:
    """The image that a frame holds."""
    return np.asarray(Image.open(io.BytesIO(png)))


def _render(env: gymnasium.Env) -> object:
    """Its `render`, in the mode for images, which few environments are made with.

    A library that has raised an error of its own is not asked again. With no display, MuJoCo would abort the process.
    """
    method = type(env.unwrapped).render
    if method in _BROKEN:
        raise _BROKEN[method]
    if env.render_mode != "rgb_array":
        env.unwrapped.render_mode = "rgb_array"
    try:
        with warnings.catch_warnings(action="ignore"):
            return env.render()
    except NotImplementedError:
        raise SattlError("it has no render()") from None
    except Exception as error:
        if type(error).__module__ != "builtins":
            _BROKEN[method] = error
        raise
