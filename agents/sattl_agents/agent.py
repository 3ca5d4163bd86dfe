"""A trained agent."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from sattl.errors import SattlError, require_whole
from sattl.following.routes import Routes
from sattl.machines.rules import Finish, Rules
from sattl_agents.choice import best_routes
from sattl_agents.devices import fetch, pick_device, send
from sattl_agents.follower import Follower
from sattl_agents.networks.catalogue import build_network
from sattl_agents.networks.network import Network
from sattl_agents.policy import Policy
from sattl_agents.runs.folder import find_run
from sattl_agents.settings import Settings
from sattl_agents.sources.catalogue import source_kind
from sattl_agents.spaces import Rows
from sattl_envs.dice import Dice


class Agent:
    """Acts in one environment or in a batch of them, and remembers each episode until it is `reset`. It pickles.

    Attributes:
        world: the name of its world, or None if it was trained on your own environment.
        latent_goal: the bottleneck's output at the last `act`, with a row per environment for a batch.
            It is None before that, and for a network that has no bottleneck.
    """

    def __init__(self, settings: Settings, network: Network) -> None:
        self.settings, self.network, self.world = settings, network, settings.world
        self._generator = torch.Generator(network.device)
        self.reset(seed=0)

    def reset(self, which: ArrayLike | None = None, *, seed: int | None = None) -> None:
        """Forget the episode. Do so when one ends and, in our worlds, when a task of a sequence is completed.

        Args:
            which: a Boolean array that marks the environments of a batch in which to forget. By default, all.
            seed: seeds the sampling of actions.
        """
        if seed is not None:
            self._generator.manual_seed(seed)
            self._dice, self._rolls = Dice(seed), 0
        if which is None:
            self._state: torch.Tensor | None = None
            self._routes = np.zeros(0, np.intp)  # per environment, the one that it follows, or -1
            self._policy: Policy | None = None
            self.latent_goal: NDArray[np.float32] | None = None
        elif self._state is not None:
            forget = np.asarray(which, bool).reshape(-1, 1)
            if len(forget) != len(self._state):
                raise SattlError(f"the agent is in {len(self._state)} environments, but {len(forget)} were marked")
            self._state = self._state * send(~forget, self.network.device)
            self._routes[forget[:, 0]] = -1

    def act(self, observation: Any, deterministic: bool = False) -> Any:
        """An action for one observation, or an array of actions for a batch.

        Args:
            observation: our worlds', in tiles or pixels; or that of the `TaskWrapper` on your environment.
            deterministic: take the likeliest action, in place of sampling one.
        """
        rows, single = self.network.spaces.to_rows(observation)
        if self._state is not None and len(self._state) != len(rows):
            raise SattlError(f"the batch went from {len(self._state)} to {len(rows)} observations. Call reset() first.")
        actions, latent_goal = self.choose(rows, np.arange(len(rows)), deterministic)
        self.latent_goal = None if latent_goal is None else fetch(latent_goal[0] if single else latent_goal)
        return actions if not single else actions[0] if actions.dtype.kind == "f" else int(actions[0])

    def follow(self, formula: Any, *, finish: Finish = "auto", seed: int = 0) -> Follower:
        """A follower of a formula. It has a memory of its own, so an agent can have many.

        Args:
            formula: what `TaskWrapper` takes. From a list or a sampler, each episode draws one.
            finish: for LTLf, as for `TaskWrapper`.
            seed: seeds the sampling of actions and of formulas.
        """
        twin = Agent(self.settings, self.network)
        twin.reset(seed=require_whole("seed", seed, 0, 2**63 - 1))
        return Follower(twin, formula, Rules(finish=finish), seed)

    @torch.no_grad()
    def choose(
        self,
        rows: Rows,
        playing: NDArray[np.intp],
        deterministic: bool,
        routes: Sequence[Routes] = (),
        labels: Any = None,
    ) -> tuple[NDArray, torch.Tensor | None]:
        """The actions and the latent goals for those of a source's `rows` that are `playing`.

        Given their `routes`, it follows the best. `labels` are as for `with_tasks`, and `deterministic` as for `act`.
        """
        network, head = self.network, self.network.policy
        self._policy = self._policy or Policy(network)
        if self._state is None:
            self._state, self._routes = network.fresh_state(len(rows)), np.full(len(rows), -1)
        asked = np.repeat(playing, [len(one.rest) for one in routes]) if routes else playing
        rows = rows[asked]
        if routes:
            rows = network.spaces.with_tasks(rows, np.concatenate([one.tasks for one in routes]), labels[asked])
        output = self._policy(rows, self._state[send(asked, network.device)])
        if len(asked) > len(playing):
            values, discount = fetch(output.values), self.settings.discount
            self._routes[playing] = best_routes(values, routes, self._routes[playing], network.spaces, discount)
            output = output.take(send(asked.searchsorted(playing) + self._routes[playing], network.device))
        actions = head.likeliest(output.scores) if deterministic else self._sample(output.scores, playing)
        self._state[send(playing, network.device)] = network.next_state(actions, output.memory)
        return head.to_env(fetch(actions)), output.latent_goal

    def begin(self, dice: Dice) -> None:
        """Forget all, and sample actions by these `dice`."""
        self.reset(seed=dice.seed)
        self._dice = dice

    def _sample(self, scores: torch.Tensor, playing: NDArray[np.intp]) -> torch.Tensor:
        if self._dice.episodes is None:
            return self.network.policy.sample(scores, self._generator)
        uniform, self._rolls = self._dice.roll(playing, self._rolls, scores.shape[1]), self._rolls + 1
        return self.network.policy.sample_by(scores, send(uniform, self.network.device))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_policy": None, "_generator": self._generator.get_state()}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        vars(self).update({"_dice": Dice(0), "_rolls": 0} | saved)
        self._generator = torch.Generator(self.network.device)
        self._generator.set_state(saved["_generator"])


class AgentPlayer:
    """An agent as evaluation and `sattl run` drive it."""

    def __init__(self, agent: Agent, deterministic: bool = False) -> None:
        self.agent, self.deterministic, self.world = agent, deterministic, agent.world
        self.window = agent.settings.window

    def begin(self, batch: Any, dice: Dice) -> None:
        """It plays with a twin, so that the agent's own memory and dice stay as they are."""
        self._twin, self._batch = Agent(self.agent.settings, self.agent.network), batch
        self._twin.begin(dice)
        self._routes: dict[int, Routes] = {}  # by environment; they change only when it progresses

    def play(self, observations: Rows, playing: NDArray[np.intp], progressed: NDArray[np.bool_]) -> NDArray:
        if progressed.any():
            self._twin.reset(progressed)
        if not self.window:
            return self._twin.choose(observations, playing, self.deterministic)[0]
        stale = playing[progressed[playing]] if self._routes else playing
        self._routes.update(zip(stale.tolist(), self._batch.routes(stale, self.window), strict=True))
        routes, labels = (
            list(map(self._routes.__getitem__, playing.tolist())),
            np.where(progressed, self._batch.last_labels(), -1),
        )
        return self._twin.choose(observations, playing, self.deterministic, routes, labels)[0]

    def follow(self, formula: Any, dice: Dice) -> Callable[[Any, Any], Any]:
        """One episode's actions, from each observation and label."""
        twin = Agent(self.agent.settings, self.agent.network)
        twin.begin(dice)
        return partial(Follower(twin, formula, Rules(), dice.seed).act, deterministic=self.deterministic)


def load_agent(run: Path | str, *, device: str = "auto") -> Agent:
    """A run's agent, with its final weights or else those of its last checkpoint. It needs none of your code.

    Args:
        run: a run's folder or, for the agent that comes with sattl, a world's name.
        device: `cpu`, `cuda`, or `auto` for CUDA if there is a GPU.
    """
    folder = find_run(run)
    settings = folder.settings()
    kind = source_kind(settings)
    if (spaces := kind.spaces_of(settings)) is None:
        if (stored := folder.spaces()) is None:
            raise SattlError(f"{folder.description} is damaged: it has no spaces. Restore it from a copy.")
        spaces = kind.restore_spaces(stored, settings)
    network = build_network(spaces, settings)
    folder.load_weights(network)
    return Agent(settings, network.to(pick_device(device)))


def load_player(run: str, deterministic: bool = False) -> AgentPlayer:
    agent = load_agent(run)
    if agent.world is None:
        raise SattlError(f"{run} was trained on your own environment, and this plays in ours. Use sattl eval.")
    return AgentPlayer(agent, deterministic)
