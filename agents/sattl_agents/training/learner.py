"""A network, the batches that it plays in, and the algorithm that updates it."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self

import numpy as np
import torch

from sattl.errors import require_known
from sattl_agents.algorithms.algorithm import Algorithm, Phase
from sattl_agents.algorithms.catalogue import ALGORITHMS
from sattl_agents.algorithms.imitation import Imitation
from sattl_agents.algorithms.optimiser import Mapper, Optimiser
from sattl_agents.algorithms.rollout import Rollout
from sattl_agents.networks.encoder import Rows
from sattl_agents.policy import Policy
from sattl_agents.recipe import Recipe
from sattl_agents.sources.source import Source
from sattl_agents.training.collector import Collector
from sattl_agents.training.initialisation import load_teacher

# Tags that keep training's random streams apart from each other and from evaluation's.
_EPISODES = 1
_ACTIONS = 2

_WARM_UP = 0.2  # with `init`, the share of the run over which the rate rises, lest the first updates wreck the agent


class Learner:
    """Each batch is played, and its gradient found, in a thread of its own. Close it when done.

    Attributes:
        totals: of the updates' diagnostics, since the caller last cleared them.
    """

    def __init__(self, recipe: Recipe, source: Source, device: torch.device) -> None:
        settings = recipe.algorithm
        assert settings.envs is not None
        self.recipe = recipe
        self.device = device
        self.network = recipe.build_network(source.spaces).to(device)
        counts = [len(share) for share in np.array_split(range(settings.envs), source.count_batches(settings.envs))]
        self._pool = ThreadPoolExecutor(len(counts))
        self._each: Mapper = self._pool.map if len(counts) > 1 and device.type == "cpu" else map
        self.optimiser = Optimiser(self.network, settings.max_grad_norm, len(counts), self._each)
        self.algorithm = self._build_algorithm()
        self._batches = [source.open(count) for count in counts]
        self.steps = 0
        self.totals: dict[str, float] = defaultdict(float)
        _keep_freed_memory()
        try:
            self.collectors = [
                Collector(batch, self.network, settings.precision, sampler)
                for batch, sampler in zip(self._batches, self.algorithm.attach(self._batches), strict=True)
            ]
            self.begin_episodes()
        except BaseException:
            self.close()
            raise

    def begin_episodes(self) -> None:
        """Begin fresh episodes, which depend on the seed and on the steps so far."""
        for index, collector in enumerate(self.collectors):
            seeds = self._seeds(_EPISODES, index).generate_state(collector.batch.count, np.uint64)
            collector.batch.reset(seeds.astype(np.uint64))

    def update(self, progress: float) -> None:
        """Play a rollout in each batch, and learn from them. `progress` is the share of the budget that is spent."""
        settings = self.recipe.algorithm
        rate = settings.learning_rate_at(self.steps, progress)
        if self.recipe.run.init:
            rate *= min(progress / _WARM_UP, 1)
        phase = Phase(rate, progress, (self.recipe.run.seed, self.steps))

        def play(index: int) -> tuple[Any, Rows]:
            rollout = self.collect(index, progress)
            return self.algorithm.digest(rollout, phase), rollout.observations

        digests, seen = zip(*self._each(play, range(len(self.collectors))), strict=True)
        report = self.algorithm.update(digests, phase)
        for observations in seen:
            self.network.encoder.update_statistics(observations)
        self.steps += settings.rollout * sum(collector.batch.count for collector in self.collectors)
        for name, amount in (report | {"updates": 1}).items():
            self.totals[name] += amount

    def collect(self, index: int, progress: float) -> Rollout:
        """The next rollout of one batch."""
        collector = self.collectors[index]
        collector.batch.schedule(progress)
        with torch.set_grad_enabled(self.algorithm.reuses_graph):
            return collector.collect(self.recipe.algorithm.rollout, self._generator(index))._replace(batch=index)

    @torch.no_grad()
    def is_finite(self) -> bool:
        """Whether the weights, as the last update left them, are finite and give finite outputs."""
        output = Policy(self.network)(self.collectors[0].batch.observe(), self.collectors[0].state)
        tensors = (output.scores, output.values.square(), *self.network.parameters())
        return all(tensor.isfinite().all() for tensor in tensors)

    def close(self) -> None:
        """End its threads, and its batches' processes."""
        self._pool.shutdown()
        for batch in self._batches:
            batch.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _build_algorithm(self) -> Algorithm:
        settings = self.recipe.algorithm
        if teacher := load_teacher(self.recipe):
            return Imitation(self.network, self.optimiser, settings, teacher)
        require_known("algorithm", settings.algorithm, ALGORITHMS)
        return ALGORITHMS[settings.algorithm](self.network, self.optimiser, settings)

    def _generator(self, batch: int) -> torch.Generator:
        """What a batch's next actions are sampled from."""
        seed = int(self._seeds(_ACTIONS, batch).generate_state(1)[0])
        return torch.Generator(self.device).manual_seed(seed)

    def _seeds(self, tag: int, batch: int) -> np.random.SeedSequence:
        """The seeds of one random stream. They depend on the steps so far, so a checkpoint needs no random state."""
        return np.random.SeedSequence(self.recipe.run.seed, spawn_key=(tag, batch, self.steps))


def _keep_freed_memory() -> None:
    """Stop glibc from handing each update's memory back to the system, as it does until a block this large is freed."""
    np.empty(31 << 20, np.uint8)
