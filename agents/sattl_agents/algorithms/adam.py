"""Adam (Kingma and Ba 2015) by PyTorch's fused kernel.

`torch.optim.Adam` takes the same steps, but making one loads PyTorch's compiler, which adds seconds to every start.
"""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn
from torch.optim.adam import adam


class Adam:
    """It has PyTorch's defaults.

    Attributes:
        state: for each parameter that has been stepped, its `step`, `exp_avg` and `exp_avg_sq`.
        learning_rate: that of the next step.
    """

    def __init__(self) -> None:
        self.state: dict[nn.Parameter, dict[str, Tensor]] = {}
        self.learning_rate = 0.0

    @torch.no_grad()
    def step(self, parameters: Sequence[nn.Parameter]) -> None:
        """Move those of the parameters that have a gradient."""
        gradients = {parameter: parameter.grad for parameter in parameters if parameter.grad is not None}
        states = list(map(self._state_of, gradients))
        adam(
            params=list(gradients),
            grads=list(gradients.values()),
            exp_avgs=[state["exp_avg"] for state in states],
            exp_avg_sqs=[state["exp_avg_sq"] for state in states],
            max_exp_avg_sqs=[],
            state_steps=[state["step"] for state in states],
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=self.learning_rate,
            weight_decay=0.0,
            eps=1e-8,
            maximize=False,
        )

    def restore(self, parameter: nn.Parameter, saved: Mapping[str, Tensor]) -> None:
        """Go on from what `state` held for a parameter, if it held anything."""
        if saved:
            for name, tensor in self._state_of(parameter).items():
                tensor.copy_(saved[name])

    def _state_of(self, parameter: nn.Parameter) -> dict[str, Tensor]:
        if parameter not in self.state:
            self.state[parameter] = {
                "step": torch.zeros((), dtype=torch.float32, device=parameter.device),
                "exp_avg": torch.zeros_like(parameter),
                "exp_avg_sq": torch.zeros_like(parameter),
            }
        return self.state[parameter]
