"""The colours and the font of every picture."""

from functools import cache
from typing import Any

from PIL import ImageFont

PAPER, INK, FAINT, FLOOR, STONE, AGENT = "#ffffff", "#1f2430", "#667085", "#f2f4f7", "#475467", "#f79009"
ROLES = {"reach": "#12b76a", "avoid": "#f04438", "stay on": "#53b1fd", "other task": "#d6bbfb", "": "#d0d5dd"}


@cache
def font(size: int) -> Any:
    return ImageFont.load_default(size)
