"""What a follower makes of the goals of later tasks, however many there are.

A label is *needed* if it is the only goal of a task. Whatever puts it out of reach fails the whole route, no matter how
far ahead that task is. So what is learned on routes of two tasks serves routes of any length.
"""

import torch
from gymnasium import spaces
from torch import Tensor, nn

from sattl_agents.encoders.places import LOOKS_GAIN

NEEDED = "tasks_need"  # the key of the observation that marks the labels which are needed past the window
_UNLIKELY = 3  # at the start, the logit against any label's being a threat


class Threats(nn.Module):
    """Learns which labels put which others out of reach, and shows the former as forbidden while the latter are needed.

    The network already knows how to keep off what is forbidden. So the rewards have only to teach which labels it is.
    """

    def __init__(self, labels: int) -> None:
        super().__init__()
        self.logits = nn.Parameter(torch.zeros(labels, labels - 1))  # [needed, threat]. The empty label is none.

    def forward(self, roles: Tensor, needed_later: Tensor) -> Tensor:
        """Roles [batch, 2 * window, label], in which the threats are forbidden to the present task as well."""
        goals = roles[:, ::2]
        needed = needed_later.maximum((goals * (goals.sum(2, keepdim=True) == 1)).amax(1))
        each = (LOOKS_GAIN * self.logits - _UNLIKELY).sigmoid()
        threats = (needed @ each.square() + 1e-12).sqrt()  # nearer to their greatest than a sum would be
        forbidden = (roles[:, 1] + nn.functional.pad(threats, (1, 0))).clamp(max=1)
        return torch.cat([roles[:, :1], forbidden[:, None], roles[:, 2:]], 1)


def without_tasks(observation: spaces.Dict) -> spaces.Dict:
    """The world's own part of a follower's observation."""
    return spaces.Dict({key: space for key, space in observation.items() if key not in ("tasks", NEEDED)})
