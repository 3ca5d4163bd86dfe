from enum import IntEnum

from sattl.logic.ltlf import Ltlf

class Horizon(IntEnum):
    NOW = 0
    BOUNDED = 1
    UNBOUNDED = 2

class Subformulas:
    def __init__(self, formula: Ltlf) -> None: ...
    def atom_orders(self) -> tuple[tuple[str, ...], tuple[str, ...]]: ...
    def horizons(self) -> dict[Ltlf, int]: ...
