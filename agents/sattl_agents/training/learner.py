"""A network, the batches that it plays in, and the algorithm that updates it."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self

import numpy as np
import torch

from sattl_agents.algorithms.catalogue import build_algorithm
from sattl_agents.algorithms.optimiser import Mapper, Optimiser
from sattl_agents.algorithms.rollout import Rollout
from sattl_agents.algorithms.schedules import phase_at
from sattl_agents.networks.catalogue import build_network
from sattl_agents.policy import Policy
from sattl_agents.sources.source import Source
from sattl_agents.spaces import Rows
from sattl_agents.training.collector import Collector
from sattl_agents.training.teacher import load_teacher

_EPISODES, _ACTIONS = 1, 2  # tags that keep training's random streams apart from each other and from evaluation's


class Learner:
    """Each batch is played, and its gradient found, in a thread of its own. Close it when done.

    Attributes:
        totals: of the updates' diagnostics, since the caller last cleared them.
    """

    def __init__(self, source: Source, device: torch.device) -> None:
        self.settings = settings = source.settings
        assert settings.envs is not None
        self.device, self.network = device, build_network(source.spaces, settings, settings.seed).to(device)
        counts = [len(share) for share in np.array_split(range(settings.envs), source.count_batches())]
        self._pool = ThreadPoolExecutor(len(counts))
        self._each: Mapper = self._pool.map if len(counts) > 1 and device.type == "cpu" else map
        self.optimiser = Optimiser(self.network, settings.max_grad_norm, len(counts), self._each)
        self.algorithm = build_algorithm(self.network, self.optimiser, settings, load_teacher(settings))
        self.collectors = [
            Collector(source.open(count, training=True), self.network, settings.precision) for count in counts
        ]
        self.steps = 0
        _keep_freed_memory()
        self.totals: dict[str, float] = defaultdict(float)
        try:
            self.begin_episodes()
        except BaseException:
            self.close()
            raise

    def begin_episodes(self) -> None:
        """Fresh ones, which depend on the seed and on the steps so far."""
        for index, collector in enumerate(self.collectors):
            key = (_EPISODES, index, *([self.steps] if self.steps else []))
            seeds = np.random.SeedSequence(self.settings.seed, spawn_key=key)
            collector.batch.reset(seeds.generate_state(collector.batch.count, np.uint64).astype(np.uint64))

    def update(self, progress: float) -> None:
        """`progress` is the share of the budget that is spent."""
        phase = phase_at(self.settings, self.settings.seed, self.steps, progress)

        def play(index: int) -> tuple[Any, Rows]:
            rollout = self.collect(index, progress)
            return self.algorithm.digest(rollout, phase), rollout.observations

        digests, seen = zip(*self._each(play, range(len(self.collectors))), strict=True)
        report = self.algorithm.update(digests, phase)
        for observations in seen:
            self.network.encoder.absorb(observations)
        self.steps += self.settings.rollout * sum(collector.batch.count for collector in self.collectors)
        for name, amount in (report | {"updates": 1}).items():
            self.totals[name] += amount

    def collect(self, index: int, progress: float) -> Rollout:
        collector = self.collectors[index]
        collector.batch.schedule(progress)
        with torch.set_grad_enabled(self.algorithm.reuses_graph):
            return collector.collect(self.settings.rollout, self._generator(index))._replace(batch=index)

    @torch.no_grad()
    def is_sound(self) -> bool:
        """Whether the weights, as the last update left them, are finite and give finite outputs."""
        output = Policy(self.network)(self.collectors[0].batch.observe(), self.collectors[0].state)
        tensors = (output.scores, output.values.square(), *self.network.parameters())
        return all(tensor.isfinite().all() for tensor in tensors)

    def close(self) -> None:
        self._pool.shutdown()
        for collector in self.collectors:
            collector.batch.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _generator(self, index: int) -> torch.Generator:
        """Seeded by the step count, so that a checkpoint needs no device's random state."""
        seed = np.random.SeedSequence(self.settings.seed, spawn_key=(_ACTIONS, index, self.steps)).generate_state(1)
        return torch.Generator(self.device).manual_seed(int(seed[0]))


def _keep_freed_memory() -> None:
    """glibc would hand each update's memory back to the system, until it has seen a block this large freed."""
    np.empty(31 << 20, np.uint8)
