"""A trained agent."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray

from sattl.episodes.tasks import Formulas
from sattl.errors import SattlError, require_whole
from sattl.machines.rules import Finish, Rules
from sattl.routes.roles import Route, Routes
from sattl_agents.actor import Actor, one_action
from sattl_agents.devices import fetch, pick_device
from sattl_agents.follower import Follower
from sattl_agents.networks.network import Network
from sattl_agents.recipe import Recipe
from sattl_agents.runs.folder import find_run
from sattl_agents.sources.catalogue import build_source
from sattl_agents.sources.source import Request, Source
from sattl_agents.sources.user_code import AnyTasks, UserCode
from sattl_agents.spaces.interface import UNTOLD, GuidedSpaces, Spaces
from sattl_envs.batch import Batch, Transition
from sattl_envs.players import ActionRng


class Agent:
    """Acts in one environment or in a batch of them, and remembers each episode until it is `reset`. It pickles.

    Attributes:
        world: the name of its world, or None if it was trained on your own environment.
        settings: those of its run, each as an attribute.
        latent_goal: the bottleneck's output at the last `act`, with a row per environment for a batch.
            It is None before that, and for a network that has no bottleneck.
    """

    def __init__(self, recipe: Recipe, network: Network) -> None:
        self.recipe = recipe
        self.settings = SimpleNamespace(**recipe.flat())
        self.network = network
        self.world = recipe.world.world
        self.latent_goal: NDArray[np.float32] | None = None
        self._actor = self.actor(0)

    def reset(self, which: ArrayLike | None = None, *, seed: int | None = None) -> None:
        """Forget the episode. Do so when one ends and, in our worlds, when a task of a sequence is completed.

        Args:
            which: a Boolean array that marks the environments of a batch in which to forget. By default, all.
            seed: seeds the sampling of actions.
        """
        if seed is not None:
            self._actor.seed(require_whole("seed", seed, 0, 2**63 - 1))
        if which is None:
            self._actor.forget()
            self.latent_goal = None
            return
        marked = np.asarray(which, bool).ravel()
        if self._actor.count not in (None, len(marked)):
            raise SattlError(f"the agent is in {self._actor.count} environments, but {len(marked)} were marked")
        self._actor.forget(marked)

    def act(self, observation: Any, deterministic: bool = False, action_mask: ArrayLike | None = None) -> Any:
        """An action for one observation, or an array of actions for a batch.

        Args:
            observation: our worlds', in tiles or pixels; or that of the `TaskWrapper` on your environment.
            deterministic: take the likeliest action, in place of sampling one.
            action_mask: which actions are allowed, as `info` has it under a shield or in a world that forbids some.
        """
        rows, single = self.network.spaces.to_rows(observation)
        if self._actor.count not in (None, len(rows)):
            raise SattlError(
                f"the batch went from {self._actor.count} to {len(rows)} observations. Call reset() first."
            )
        allowed = None if action_mask is None else np.atleast_2d(np.asarray(action_mask, bool))
        if allowed is not None and not (allowed.shape == (len(rows), self._choices()) and allowed.any(1).all()):
            raise SattlError("action_mask must have an entry for each action, and allow one for each observation")
        actions, latent_goal = self._actor.act(rows, np.arange(len(rows)), deterministic, allowed=allowed)
        self.latent_goal = None if latent_goal is None else fetch(latent_goal[0] if single else latent_goal)
        return one_action(actions) if single else actions

    def _choices(self) -> int | None:
        """How many entries a mask has: those of a `Discrete` action, or of the one with which a `Tuple` begins."""
        space = self.network.spaces.action
        return getattr(space[0] if isinstance(space, spaces.Tuple) else space, "n", None)

    def follow(self, formula: Formulas, *, finish: Finish = "auto", seed: int = 0) -> Follower:
        """A follower of a formula. It has a memory of its own, so an agent can have many.

        Args:
            formula: what `TaskWrapper` takes. From a list or a sampler, each episode draws one.
            finish: for LTLf, as for `TaskWrapper`.
            seed: seeds the sampling of actions and of formulas.
        """
        actor = self.actor(require_whole("seed", seed, 0, 2**63 - 1))
        return Follower(actor, formula, Rules(finish=finish), seed)

    def actor(self, rng: ActionRng | int) -> Actor:
        """Its network with a fresh memory, which samples actions from `rng`."""
        return Actor(self.network, rng)


class AgentPlayer:
    """An agent as a `Player`. The agent's own memory and randomness stay as they are.

    Args:
        spaces: what shows it the tasks of the batches that it will play in. By default, its network's own.
    """

    is_batched = True

    def __init__(self, agent: Agent, deterministic: bool = False, spaces: Spaces | None = None) -> None:
        self.agent = agent
        self.world = agent.world
        self.is_deterministic = deterministic
        self._spaces = spaces or agent.network.spaces
        self._window = agent.recipe.world.window
        self._taken: list[Route] = []  # by a follower, for its last actions

    def begin(self, batch: Batch, rng: ActionRng) -> None:
        if not self._window:
            batch.check_instructions(refuse=True)
        self._batch = batch
        self._actor = self.agent.actor(rng)
        self._routes: dict[int, Routes] = {}  # by environment; they change only when it progresses

    def act(self, step: Transition, playing: NDArray[np.intp]) -> NDArray:
        if self._spaces.restarts_memory and step.progressed.any():
            self._actor.begin_tasks(step.progressed)
        labels = np.where(step.progressed, step.labels, UNTOLD)
        if not self._window:
            rows = self._spaces.show(self._batch, step.observations, np.arange(self._batch.count), labels)
            return self._actor.act(rows, playing, self.is_deterministic, allowed=step.action_mask)[0]
        assert isinstance(self._spaces, GuidedSpaces)
        stale = playing[step.progressed[playing]] if self._routes else playing
        self._routes.update(zip(stale.tolist(), self._batch.routes(stale, self._window), strict=True))
        routes = [self._routes[env] for env in playing.tolist()]
        rows = self._spaces.pack(step.observations)
        actions = self._actor.act(rows, playing, self.is_deterministic, routes, labels, step.action_mask)[0]
        self._taken = self._actor.taken(playing, routes)
        return self._batch.actions.join_rows(actions, np.array([route.guess for route in self._taken]))

    def describe_route(self) -> list[str]:
        """The route on which a follower chose the first of its last actions. Any other agent has none."""
        return self._taken[0].describe(self.agent.network.spaces.alphabet.labels) if self._taken else []


def load_agent(run: Path | str, *, device: str = "auto") -> Agent:
    """A run's agent, with its final weights or else those of its last checkpoint. It needs none of your code.

    Args:
        run: a run's folder or, for the agent that comes with sattl, a world's name.
        device: `cpu`, `cuda`, or `auto` for CUDA if there is a GPU.
    """
    folder = find_run(run)
    recipe = folder.recipe()
    network = recipe.build_network(folder.spaces())
    folder.load_weights(network)
    return Agent(recipe, network.to(pick_device(device)))


def source_of(agent: Agent, formula: AnyTasks, code: UserCode) -> Source:
    """The source in which an agent plays `formula`, with its run's settings. An environment must fit its spaces."""
    if agent.recipe.world.formula_object and code.formula is None:  # then these tasks must stand in for training's
        code = code._replace(formula=formula)
    source = build_source(agent.recipe.world, code, agent.recipe.run.threads)
    source.spaces.require_same(agent.network.spaces, "the agent")
    return source


def load_player(
    run: str, deterministic: bool, formula: Formulas, env: str | None, labeller: str | None
) -> tuple[AgentPlayer, Batch | None]:
    """The player that `sattl run` takes a run's name for. On a user's environment, also a batch of one to play in."""
    agent = load_agent(run)
    source = source_of(agent, formula, UserCode(env, labeller))
    batch = None if agent.world else source.trials(Request(formula=formula))[0].open(1)
    return AgentPlayer(agent, deterministic, source.spaces), batch
