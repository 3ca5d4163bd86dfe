"""The names that formulas can use in each world."""

from collections.abc import Sequence
from difflib import get_close_matches

from sattl_envs.arenas import ARENAS
from sattl_envs.worlds import WORLDS


def atoms_by_world() -> dict[str, tuple[str, ...]]:
    return {name: world.objects for name, world in WORLDS.items()} | {
        name: arena.alphabet.atoms for name, arena in ARENAS.items()
    }


def likeliest_world(atoms: Sequence[str]) -> str:
    """The one that has most of these, or else most that are spelt nearly so."""
    known = atoms_by_world()

    def matches(name: str) -> list[int]:
        return [sum(bool(get_close_matches(atom, known[name], 1, cutoff)) for atom in atoms) for cutoff in (1, 0.7)]

    return max(known, key=matches)
