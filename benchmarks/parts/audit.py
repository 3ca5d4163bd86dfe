"""Wall time and peak memory of whole audits of the Minecraft agent."""

from collections.abc import Iterator

from benchmarks.parts.racing import Row
from benchmarks.parts.scale import watch


def rows() -> Iterator[Row]:
    audit = ("-m", "sattl", "audit", "minecraft", "-lava U axe", "--size", 7)
    for episodes in (20_000, 100_000):
        yield watch(f"{episodes:,} episodes", (0, 1), *audit, "--episodes", episodes)
    yield watch("every level with up to four objects", (0, 1), *audit, "--exhaustive", 4)
