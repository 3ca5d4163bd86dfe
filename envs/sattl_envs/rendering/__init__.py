"""An episode as a picture or as text, for people to read."""

from collections.abc import Sequence
from pathlib import Path

from sattl.errors import SattlError, require_known
from sattl_envs.rendering.moments import Moment, Pixels

MODES = ("rgb_array", "ansi")
STILLS = (".png", ".svg", ".pdf")


def checked_mode(mode: str | None) -> str | None:
    """A `render_mode`, which must be None or one of `MODES`."""
    if mode is not None:
        require_known("render mode", mode, MODES)
    return mode


def render(history: Sequence[Moment], mode: str) -> Pixels | str:
    """The last moment, in one of `MODES`."""
    if mode == "ansi":
        from sattl_envs.rendering.text import draw_text

        return draw_text(history[-1])
    from sattl_envs.rendering.picture import draw_frame  # matplotlib is slow to load

    return draw_frame(history)


def draw(history: Sequence[Moment], path: Path | str, fps: int) -> None:
    """Write an episode and its automaton in the format that the path's suffix names."""
    from sattl_envs.rendering.files import write_gif, write_still

    if not history:
        raise SattlError('there is nothing to draw. Make the environment with render_mode="rgb_array", and reset it.')
    require_known("picture format", Path(path).suffix.lower(), (*STILLS, ".gif"))
    if Path(path).suffix.lower() == ".gif":
        write_gif(history, Path(path), fps)
    else:
        write_still(history, Path(path))
