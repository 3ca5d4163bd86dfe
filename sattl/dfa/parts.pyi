from enum import IntEnum

from sattl.logic.ltlf import Ltlf

class Sight(IntEnum):
    NOW = 0
    BOUNDED = 1
    UNBOUNDED = 2

class Parts:
    def __init__(self, formula: Ltlf) -> None: ...
    def atoms(self) -> tuple[tuple[str, ...], list[str]]: ...
    def sights(self) -> dict[Ltlf, int]: ...
