"""An LTLf formula over slots. Its task in each state is to come nearer to finishing."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from sattl.errors import SattlError
from sattl.following.guide import Guide
from sattl.logic.syntax import Task
from sattl.machines.catalogue import build_machine
from sattl.machines.rules import Rules
from sattl_envs.engine.board import Outcome
from sattl_envs.tasks.shape import MAX_SHAPE_STATES, Shape


class LtlfShape(Shape):
    progress = Outcome.ADVANCE

    @cached_property
    def guide(self) -> Guide:
        guide = Guide(build_machine(self.formula, Rules(labels=self.labels)), self.labels, MAX_SHAPE_STATES)
        if not guide.can_finish:
            raise SattlError("no episode can satisfy this formula: a cell holds at most one object.")
        return guide

    @cached_property
    def outcomes(self) -> NDArray[np.uint8]:
        table, nodes = self.table, self.guide.moves.node_of
        moved = nodes[table.successor] != nodes[:, None, None]
        cases = {
            Outcome.FINISH: table.finished & moved,
            Outcome.OVER: table.finished,
            Outcome.FAIL: table.violation,
            Outcome.LAPSE: table.failed,
            Outcome.ADVANCE: table.completed & moved,
            Outcome.DETOUR: moved,
        }
        return np.select(list(cases.values()), list(cases), Outcome.STEP)[:, :2].astype(np.uint8)

    @cached_property
    def tasks(self) -> list[Task | None]:
        return list(map(self.guide.task, self.table.states))

    @property
    def unpaid_tasks(self) -> NDArray:
        return self.guide.moves.distance[self.guide.moves.node_of] - 1.0

    @property
    def _all_tasks(self) -> list[Task]:
        return list(filter(None, self.tasks))
