from collections.abc import Callable, Iterable
from enum import IntEnum
from typing import Any

from sattl.machines.steps import Step

class Ending(IntEnum):
    GOES_ON = 0
    TRUNCATED = 1
    TERMINATED = 2

class Kernel:
    columns: dict[str, int]
    words: int
    guesses: int
    steps: tuple[Step, ...]
    functions: dict[int, tuple[str, Callable[[Any], float]]]
    start_state: int
    def follow(
        self, state: int, label: Iterable[str], end: bool, truncated: bool, guess: int = 0
    ) -> tuple[int, int]: ...
    def after_guess(self, state: int, guess: int) -> int: ...
    def price(self, outcome: int, before: int, after: int, info: Any) -> Step: ...
    def distance(self, state: int) -> int: ...
    def call(self, outcome: int, info: Any) -> float: ...
