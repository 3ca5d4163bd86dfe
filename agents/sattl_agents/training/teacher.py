"""Imitation: the pupil plays, and a trained agent says at each step what it would have done."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sattl.errors import SattlError
from sattl_agents.agent import load_agent
from sattl_agents.devices import send
from sattl_agents.networks.network import Network
from sattl_agents.policy import Policy
from sattl_agents.runs.folder import anchored_run
from sattl_agents.settings import Settings
from sattl_envs.worlds.world import Bytes


def load_teacher(settings: Settings) -> Network:
    assert settings.teacher is not None
    folder = anchored_run(settings.teacher)
    if not folder.description.exists():
        raise SattlError(f"the teacher {settings.teacher} is no run's folder. Training needs it until it ends.")
    if (world := folder.settings().world) != settings.world:
        raise SattlError(f"the teacher {settings.teacher} was trained in {world}. Choose one from {settings.world}.")
    if not folder.weights.exists():
        raise SattlError(f"the teacher's run is unfinished. Go on with: sattl train --resume {folder.path}")
    return load_agent(folder.path, device="cpu").network.requires_grad_(False)


class Teacher:
    """Follows one worker's episodes with its own memory."""

    def __init__(self, network: Network, atlas: Tensor, count: int) -> None:
        self.policy = Policy(network, atlas)
        self.state = torch.zeros(count, network.state_size, device=atlas.device)

    def advise(self, seen: list[Bytes], actions: Tensor, remembering: NDArray[np.bool_]) -> Tensor:
        """Its probabilities [steps, envs, actions] along a rollout."""
        advice = []
        for observations, taken, kept in zip(seen, actions, send(remembering, self.state.device), strict=True):
            logits, _, memory = self.policy(observations, self.state)
            self.state = self.policy.network.next_state(taken, memory) * kept[:, None]
            advice.append(logits.softmax(1))
        return torch.stack(advice)
