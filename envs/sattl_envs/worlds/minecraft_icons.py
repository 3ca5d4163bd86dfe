"""Pictures of Minecraft's objects, for people. Agents see none of them."""

from functools import cache
from importlib.resources import files

import numpy as np

from sattl_envs.worlds.grid.grid import Bytes

_PALETTE = {  # red, green, blue and opacity, for each letter of minecraft_icons.txt
    ".": "00000000",
    **{"k": "22252bff", "d": "565d68ff", "g": "8d949eff", "l": "c9ced6ff", "w": "ffffffff"},
    **{"n": "54341aff", "b": "8a5a2bff", "a": "c8601aff", "t": "d2a566ff", "s": "ead9a0ff"},
    **{"m": "8c1d18ff", "r": "d92d20ff", "o": "f7861bff", "Y": "b8860bff", "y": "ffd83dff"},
    **{"F": "23701fff", "G": "4caf3cff", "L": "a6e05aff", "e": "17c274ff"},
    **{"B": "2f7de1ff", "D": "3fd6d0ff", "c": "9fe3f5ff", "P": "c2417eff", "p": "f4a6c8ff"},
}


@cache
def icons() -> dict[str, Bytes]:
    """Each object's icon, by name. In the file they stand side by side, each under its name."""
    paragraphs = files(__package__).joinpath("minecraft_icons.txt").read_text().split("\n\n")
    return {
        name: np.array([[list(bytes.fromhex(_PALETTE[letter])) for letter in row] for row in rows], np.uint8)
        for paragraph in paragraphs
        for name, *rows in zip(*map(str.split, paragraph.splitlines()), strict=True)
    }
