"""The `ansi` rendering."""

import textwrap

from sattl_envs.engine.snapshot import Snapshot
from sattl_envs.rendering.legend import headline, legend, status
from sattl_envs.worlds.world import FLOOR, WALL


def draw_text(snapshot: Snapshot) -> str:
    """The formula's objects are in capitals."""
    entries = legend(snapshot)
    codes = {FLOOR: " .", WALL: "##"} | {t: e.code.upper() if e.role else e.code for t, e in entries.items()}
    cells = [[codes[tile] for tile in row] for row in snapshot.grid.tolist()]
    row, column = snapshot.position
    agent = cells[row][column] = "@" + ("^>v<"[snapshot.heading] if snapshot.world.turns else "@")
    under = entries.get(int(snapshot.grid[row, column]))
    others = "  ".join(f"{entry.code}={entry.name}" for entry in entries.values() if not entry.role)
    lines = [
        headline(snapshot),
        status(snapshot),
        *(" ".join(line) for line in cells),
        f"{agent} agent{f', on {under.name}' if under else ''}   ## wall   . floor",
        *(f"{codes[tile]} {entry.name} ({entry.role})" for tile, entry in entries.items() if entry.role),
        *textwrap.wrap(others, 80),
    ]
    return "\n".join(lines) + "\n"
