"""An episode as a picture or as text, for people to read."""

from collections.abc import Sequence
from typing import Any

from sattl.errors import require_known
from sattl_envs.engine.simulator import Simulator

MODES = ("rgb_array", "ansi")


def checked_mode(mode: str | None) -> str | None:
    if mode is not None:
        require_known("render mode", mode, MODES)
    return mode


def render(simulator: Simulator, env: int, mode: str | None, trail: Sequence[tuple[int, int]] = ()) -> Any:
    from sattl_envs.rendering.picture import draw_frame
    from sattl_envs.rendering.text import draw_text

    if mode == "ansi":
        return draw_text(simulator.snapshot(env))
    return draw_frame(simulator.snapshot(env), simulator.observe()[env], trail=trail) if mode else None
