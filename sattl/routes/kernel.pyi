from collections.abc import Sequence

from numpy.typing import NDArray

from sattl.machines.kernel import Kernel
from sattl.machines.steps import Step

FIRST_ROUTE_STATE: int

class RouteKernel(Kernel):
    def __init__(
        self,
        atoms: Sequence[str],
        labels: NDArray,
        roles: NDArray,
        tasks_left: NDArray,
        is_staying: NDArray,
        has_arrived: NDArray,
        steps: Sequence[Step],
    ) -> None: ...
