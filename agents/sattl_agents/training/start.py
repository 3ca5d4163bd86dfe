"""Starts and resumes runs."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from sattl.hardware import usable_cores
from sattl_agents.agent import Agent, load_agent
from sattl_agents.devices import pick_device
from sattl_agents.evaluation import evaluate
from sattl_agents.networks.catalogue import build_network
from sattl_agents.networks.network import Network
from sattl_agents.networks.rn import RelationNet
from sattl_agents.runs.folder import RunFolder, anchored, anchored_run
from sattl_agents.runs.records import write_json
from sattl_agents.settings import Settings
from sattl_agents.training.a2c import A2C, count_workers
from sattl_agents.training.initialisation import spread_tiles, start_gently
from sattl_agents.training.loop import Loop, Progress
from sattl_agents.training.pretraining import load_encoder, pretraining_for
from sattl_agents.training.schedules import training_sizes
from sattl_agents.training.teacher import load_teacher
from sattl_envs.scenario import build_simulator
from sattl_envs.worlds import find_world

log = logging.getLogger("sattl")


def train(out: Path | str | None = None, *, on_progress: Progress | None = None, **settings: Any) -> Agent:
    """Train an agent into the new folder `out`. The keywords are the settings of `sattl train`."""
    return resume(create_run(out, Settings.of(**settings)), on_progress=on_progress)


def resume(run: Path | str, *, device: str | None = None, on_progress: Progress | None = None) -> Agent:
    """Go on with a run until its budget is spent. A finished one is only loaded."""
    folder = RunFolder(run)
    settings = folder.settings()
    device = device or settings.device
    if not is_finished(folder):
        with folder.locked(), using_threads(settings):
            if not folder.weights.exists():
                learner = A2C(settings, pick_device(device))
                _warn_if_slow(learner)
                if not (folder.checkpoint.exists() or folder.previous.exists()):
                    _initialise(learner.network, settings.changed(device=device), folder, on_progress)
                learner.network.encoder.cnn.requires_grad_(not settings.frozen_encoder)
                Loop(learner, folder, on_progress).run()
            if settings.eval_episodes:
                agent = load_agent(folder.path, device=device)
                write_json(folder.results, {"results": evaluate(agent, episodes=settings.eval_episodes)})
    return load_agent(folder.path, device=device)


def create_run(out: Path | str | None, settings: Settings) -> Path:
    """Make the run's folder, once nothing in the settings can fail."""
    settings = fit_to_machine(settings)
    check(settings)
    folder = RunFolder(out or Path("runs") / f"{settings.world}-{settings.net}-{time.strftime('%Y%m%d-%H%M%S')}")
    folder.create(settings)
    return folder.path


def fit_to_machine(settings: Settings) -> Settings:
    """Settle the defaults that depend on the machine, so that the run keeps them wherever it resumes."""
    on_gpu = pick_device(settings.device).type == "cuda"
    slow = "rn" in (settings.net.removesuffix("-lg"), settings.state_module)  # keep its updates to seconds
    return anchored(settings, Path()).changed(
        envs=settings.envs or (2048 if on_gpu else 32 if slow else 512),
        threads=settings.threads or (1 if on_gpu else min(usable_cores(), 4)),
    )


def check(settings: Settings) -> None:
    """Raise whatever building the network, the worlds, the encoder or the teacher would."""
    network = build_network(settings)
    build_simulator(settings.world, 1, split=settings.split, size=training_sizes(settings), formula=settings.tasks)
    if settings.encoder:
        load_encoder(network, settings, anchored_run(settings.encoder))
    if settings.teacher:
        load_teacher(settings)


def is_finished(folder: RunFolder) -> bool:
    return folder.weights.exists() and (folder.results.exists() or not folder.settings().eval_episodes)


def _initialise(network: Network, settings: Settings, folder: RunFolder, on_progress: Progress | None) -> None:
    """Only at the start. A checkpoint has the encoder, so the run that it came from may then be gone."""
    if settings.gentle:
        start_gently(network)
    if settings.encoder:
        load_encoder(network, settings, anchored_run(settings.encoder))
    elif settings.pretrain:
        source = RunFolder(folder.pretraining)
        log.info("Pretraining the encoder on reach tasks, in %s", source.path)
        if not source.description.exists():
            create_run(source.path, pretraining_for(settings))
        resume(source.path, device=settings.device, on_progress=on_progress)
        log.info("Training with the encoder frozen")
        load_encoder(network, settings, source)
    elif settings.spread:
        spread_tiles(network.encoder.cnn, find_world(settings.world), settings.split)


def _warn_if_slow(learner: A2C) -> None:
    cost = sum(module.multiply_adds for module in learner.network.modules() if isinstance(module, RelationNet))
    if cost > 10**7 and learner.device.type == "cpu":
        log.warning(
            "rn costs %dM multiply-adds a step, so it is meant for a GPU. On a CPU expect tens of steps a second.",
            cost // 10**6,
        )


@contextmanager
def using_threads(settings: Settings) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads((settings.threads or 1) // count_workers(settings))
    try:
        yield
    finally:
        torch.set_num_threads(before)
