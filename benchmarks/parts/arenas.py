"""The benchmark worlds on one thread, under random actions, resets included."""

from collections.abc import Iterator
from statistics import median

import sattl
from benchmarks.parts.racing import Row, rate
from sattl_envs.bench import STEPS, stepper
from sattl_envs.worlds import WORLDS


def rows() -> Iterator[Row]:
    for name in ("letters", "flatworld", "zones", "zones-nm", "warehouse"):
        arena = WORLDS[name]
        formula = sattl.parse_ltlf("F {} & F {} & G !{}".format(*arena.atoms))
        row: Row = {"name": name}
        for key, arguments in (("alone", {}), ("with_a_formula", {"formula": formula})):
            measure = rate(STEPS * 1024, stepper(arena.env_id, 1024, **arguments))
            row[key] = median(measure() for _ in range(5))
        yield row
