"""A trained agent."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from sattl.errors import SattlError
from sattl_agents.devices import fetch, pick_device, send
from sattl_agents.networks.catalogue import build_network
from sattl_agents.networks.network import Network
from sattl_agents.policy import Policy, sample
from sattl_agents.runs.folder import find_run
from sattl_agents.settings import Settings
from sattl_envs.engine.simulator import Simulator
from sattl_envs.observations import Observations
from sattl_envs.worlds import find_world
from sattl_envs.worlds.world import Bytes


class Agent:
    """Acts in one environment or in a batch of them, and remembers each episode until it is `reset`."""

    def __init__(self, settings: Settings, network: Network) -> None:
        self.settings, self.network, self.world = settings, network, settings.world
        self._device = network.policy.weight.device
        self._generator = torch.Generator(self._device)
        self.reset(seed=0)

    def reset(self, which: ArrayLike | None = None, *, seed: int | None = None) -> None:
        """Forget everything, or only in the environments marked in a Boolean array.

        Do so when an episode ends, and when one task of a composite formula is completed.
        """
        if seed is not None:
            self._generator.manual_seed(seed)
        if which is None:
            self._state: torch.Tensor | None = None
            with torch.no_grad():
                self._policy = Policy(self.network, torch.tensor(find_world(self.world).atlas, device=self._device))
        elif self._state is not None:
            forget = np.asarray(which, bool).reshape(-1, 1)
            if len(forget) != len(self._state):
                raise SattlError(f"the agent is in {len(self._state)} environments, but {len(forget)} were marked")
            self._state = self._state * send(~forget, self._device)

    def act(self, observation: NDArray | Mapping[str, NDArray]) -> Any:
        """Sample an action for an observation in tiles or pixels, or an array of actions for a batch."""
        rows, single = Observations(find_world(self.world), "tiles").to_rows(observation)
        if self._state is not None and len(self._state) != len(rows):
            raise SattlError(f"the batch went from {len(self._state)} to {len(rows)} observations. Call reset() first.")
        actions = self._choose(rows, np.arange(len(rows)))
        return int(actions[0]) if single else actions

    def begin(self, simulator: Simulator, seed: int) -> None:
        self.reset(seed=seed)

    def play(self, observations: Bytes, playing: NDArray[np.intp], progressed: NDArray[np.bool_]) -> NDArray[np.int64]:
        """As `sattl_envs.players.Player` asks."""
        self.reset(progressed)
        return self._choose(observations, playing)

    @torch.no_grad()
    def _choose(self, observations: Bytes, playing: NDArray[np.intp]) -> NDArray[np.int64]:
        if self._state is None:
            self._state = torch.zeros(len(observations), self.network.state_size, device=self._device)
        rows = send(playing, self._device)
        logits, _, memory = self._policy(observations[playing], self._state[rows])
        actions = sample(logits, self._generator)
        self._state[rows] = self.network.next_state(actions, memory)
        return fetch(actions)


def load_agent(run: Path | str, *, device: str = "auto") -> Agent:
    """The agent in a run's folder or, given a world's name, the one that comes with sattl.

    It has the run's final weights or, if that is unfinished, those of its last checkpoint.
    """
    folder = find_run(run)
    settings = folder.settings()
    network = build_network(settings)
    folder.load_weights(network)
    return Agent(settings, network.to(pick_device(device)))
