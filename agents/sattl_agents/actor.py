"""Turns rows into actions by a trained network, for `Agent`, `Follower` and `AgentPlayer` alike."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sattl.episodes.seeds import Mask
from sattl.routes.roles import Role, Route, Routes
from sattl_agents.cycles import Stalls, Trail
from sattl_agents.devices import fetch, send
from sattl_agents.networks.encoder import Rows
from sattl_agents.networks.network import Network
from sattl_agents.policy import Policy
from sattl_agents.route_choice import NO_ROUTE, Offers, best_routes
from sattl_envs.players import ActionRng

_REPEAT_COST = 3.0  # off an option's score, for each visit that a `Trail` counts against it


class Actor:
    """Keeps the network's memory of each episode of a batch, and the route that each follows.

    Args:
        rng: what actions are sampled from: a stream per episode, or the seed of one generator for the whole batch.
    """

    def __init__(self, network: Network, rng: ActionRng | int) -> None:
        self.network = network
        self.seed(rng)
        self.forget()

    @property
    def count(self) -> int | None:
        """How many environments it is in, or None before it has acted."""
        return None if self._state is None else len(self._state)

    def seed(self, rng: ActionRng | int) -> None:
        """Sample actions from this from now on."""
        self._rng = rng if isinstance(rng, ActionRng) else torch.Generator(self.network.device).manual_seed(rng)

    def forget(self, which: Mask | None = None) -> None:
        """Restart the memory of the marked environments, or forget the whole batch."""
        if which is None:
            self._state: Tensor | None = None
            self._followed = np.zeros(0, np.intp)  # per environment, the number of its route
            self._trails: dict[int, Trail] = {}  # by environment
            self._stalls = Stalls(0)
            self._policy: Policy | None = None
        elif self._state is not None:
            self._state = self._state * send(~which[:, None], self.network.device)
            self._followed[which] = NO_ROUTE
            self._trails = {env: trail for env, trail in self._trails.items() if not which[env]}
            self._stalls.begin_tasks(which)

    def begin_tasks(self, which: Mask) -> None:
        """In the marked environments, restart what the network remembers only for one task."""
        if self._state is not None:
            remembering = send(~which, self.network.device)
            self._state = self.network.carry(self._state, torch.ones_like(remembering), remembering)
            self._followed[which] = NO_ROUTE
            self._stalls.begin_tasks(which)
            for env in self._trails.keys() & np.flatnonzero(which).tolist():
                self._trails[env].begin_task()

    @torch.no_grad()
    def act(
        self,
        rows: Rows,
        playing: NDArray[np.intp],
        deterministic: bool,
        routes: Sequence[Routes] = (),
        labels: NDArray | None = None,
        allowed: Mask | None = None,
    ) -> tuple[NDArray, Tensor | None]:
        """The actions and the latent goals for those of a batch's `rows` that are `playing`.

        Args:
            deterministic: take the likeliest actions, in place of sampling.
            routes: for a follower, those of each that is playing. It acts on the one that its critic values most.
            labels: with routes, as for `Spaces.show`.
            allowed: the batch's mask on actions, in a world that forbids some.
        """
        network = self.network
        self._policy = self._policy or Policy(network)
        if self._state is None:
            self._state = network.fresh_state(len(rows))
            self._followed = np.full(len(rows), NO_ROUTE)
            self._stalls = Stalls(len(rows))
        if stuck := {env for env, trail in self._trails.items() if trail.is_stuck}:  # it may be misled by what is ahead
            routes = [own.myopic() if env in stuck else own for env, own in zip(playing.tolist(), routes, strict=True)]
        asked = np.repeat(playing, [len(one.rest) for one in routes]) if routes else playing
        seen = rows
        rows = rows[asked]
        if routes and labels is not None:
            rows = network.spaces.with_routes(rows, routes, labels[asked])
        output = self._policy(rows, self._state[send(asked, network.device)])
        if len(asked) > len(playing):
            offers = Offers.of(routes)
            followed = torch.from_numpy(self._followed[playing])
            values = offers.padded(output.values)
            chosen = best_routes(values, offers, followed, network.spaces.rewards, float(network.discount)).numpy()
            self._followed[playing] = chosen
            output = output.take(send(asked.searchsorted(playing) + chosen, network.device))
        scores = output.scores
        if allowed is not None:
            scores = network.policy.masked(scores, send(allowed[playing], network.device))
        if deterministic:
            actions = network.policy.likeliest(scores)
        elif routes and network.is_greedy:
            actions = self._sample_afresh(scores, output.values, seen, playing, routes)
        else:
            actions = self._sample(scores, playing)
        self._state[send(playing, network.device)] = network.next_state(actions, output.memory)
        return network.policy.to_env(fetch(actions)), output.latent_goal

    def taken(self, playing: NDArray[np.intp], routes: Sequence[Routes]) -> list[Route]:
        """For each environment that has just acted on its `routes`, the one that it followed."""
        return [own.one(max(route, 0)) for own, route in zip(routes, self._followed[playing].tolist(), strict=True)]

    def _sample(self, scores: Tensor, playing: NDArray[np.intp]) -> Tensor:
        if isinstance(self._rng, ActionRng):
            uniform = self._rng.uniform(playing, scores.shape[1])
            return self.network.policy.sample_by(scores, send(uniform, self.network.device))
        return self.network.policy.sample(scores, self._rng)

    def _sample_afresh(
        self, scores: Tensor, values: Tensor, rows: Rows, playing: NDArray[np.intp], routes: Sequence[Routes]
    ) -> Tensor:
        """`_sample` for a greedy network, which the errors of its values can trap. A task of staying is left alone."""
        has_goal = np.array([Role.GOAL in route.tasks[0] for route in self.taken(playing, routes)])
        head: Any = self.network.policy
        if head.layout.amounts:
            temperatures = self._stalls.temperatures(playing, fetch(values), float(self.network.discount))
            return self._sample(scores / send(temperatures[:, None] ** has_goal[:, None], scores.device), playing)
        trails = [self._trails.setdefault(env, Trail()) for env in playing.tolist()]
        repeats = np.zeros(scores.shape, np.float32)
        for trail, env, counts in zip(trails, playing, repeats, strict=True):
            trail.arrive(hash(b"".join(rows[key][env].tobytes() for key in rows.dtype.names or ())), counts)
        costs = _REPEAT_COST * repeats * has_goal[:, None]
        actions = self._sample(head.shy_of(scores, send(costs, scores.device)), playing)
        for trail, options in zip(trails, fetch(head.options_of(actions)).tolist(), strict=True):
            trail.leave(tuple(options))
        return actions

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_policy": None}


def one_action(actions: NDArray) -> Any:
    """The first of a batch of actions, with a discrete one as a plain integer."""
    return int(actions[0]) if actions.ndim == 1 and actions.dtype.kind in "iu" else actions[0]
