"""Starts and resumes runs."""

import logging
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from sattl.errors import SattlError, require_known
from sattl.hardware import usable_cores
from sattl_agents.agent import Agent, AgentPlayer, load_agent
from sattl_agents.algorithms.catalogue import ALGORITHMS
from sattl_agents.devices import has_bfloat16, pick_device
from sattl_agents.evaluation.scores import score
from sattl_agents.networks.catalogue import build_network
from sattl_agents.networks.network import Network
from sattl_agents.networks.rn import RelationNet
from sattl_agents.runs.folder import RunFolder, anchored, anchored_run
from sattl_agents.runs.records import write_json
from sattl_agents.settings import Settings
from sattl_agents.sources.catalogue import build_source, source_kind
from sattl_agents.sources.given import Given, split_settings
from sattl_agents.sources.source import Request, Source
from sattl_agents.training.initialisation import start_gently
from sattl_agents.training.learner import Learner
from sattl_agents.training.loop import Loop, OnProgress
from sattl_agents.training.teacher import load_teacher

log = logging.getLogger("sattl")


def train(out: Path | str | None = None, *, on_progress: OnProgress | None = None, **settings: Any) -> Agent:
    """Train an agent.

    Args:
        out: the run's folder, which must be new or empty. By default, one in `runs/`.
        on_progress: gets each point of the learning curve.
        settings: those of `sattl train`. Here `env` and `labeller` may be functions, and `formula` anything
            that `TaskWrapper` takes.
    """
    values, given = split_settings(settings)
    return go_on(RunFolder(create_run(out, Settings.of(**values), given)), given, None, on_progress)


def resume(
    run: Path | str,
    *,
    device: str | None = None,
    on_progress: OnProgress | None = None,
    env: Any = None,
    labeller: Any = None,
    formula: Any = None,
) -> Agent:
    """Go on with a run until its budget is spent. A finished one is only loaded.

    Args:
        run: its folder.
        device: in place of the run's own.
        on_progress: as for `train`.
        env, labeller: for a run on your own environment, the same as before. It goes on with fresh episodes.
        formula: the same as before, if that was a function or another object that has no text.
    """
    return go_on(RunFolder(run), Given(env, labeller, formula), device, on_progress)


def go_on(folder: RunFolder, given: Given, device: str | None, on_progress: OnProgress | None) -> Agent:
    settings = folder.settings()
    device = device or settings.device
    if is_finished(folder):
        return load_agent(folder.path, device=device)
    are_ids = isinstance(given.env, str) and ":" not in f"{settings.env}{given.env}"  # a function may have moved
    if are_ids and settings.env not in (None, given.env):
        raise SattlError(f"the run was begun on {settings.env}, and cannot go on with {given.env}")
    source = build_source(settings, given)
    source.spaces.require_same(folder.spaces(), f"the run in {folder.path}")
    with folder.locked(), using_threads(source):
        folder.require_unedited()
        if not folder.weights.exists():
            with Learner(source, pick_device(device)) as learner:
                _warn_if_slow(learner)
                if not (folder.checkpoint.exists() or folder.previous.exists()):
                    _initialise(learner.network, source, folder, device, on_progress)
                source.freeze(learner.network)
                Loop(learner, folder, on_progress).run()
        agent = load_agent(folder.path, device=device)
        if settings.eval_episodes:
            write_json(
                folder.results,
                {"results": score(AgentPlayer(agent), source, Request(), settings.eval_episodes, seed=0)},
            )
    return agent


def create_run(out: Path | str | None, settings: Settings, given: Given | None = None) -> Path:
    """Make the run's folder, once nothing in the settings can fail."""
    settings = fit_to_machine(settings)
    source = check(settings, given)
    name = re.sub(r"[^\w.]+", "-", f"{settings.place}-{settings.net}-{time.strftime('%Y%m%d-%H%M%S')}")
    folder = RunFolder(out or Path("runs") / name)
    folder.create(settings, None if source_kind(settings).spaces_of(settings) else source.spaces)
    return folder.path


def fit_to_machine(settings: Settings) -> Settings:
    """Settle the defaults that depend on the machine, so that the run keeps them wherever it resumes."""
    threads = settings.threads or min(usable_cores(), 4)
    if pick_device(settings.device).type == "cuda" and not settings.env:
        threads = 1  # their shares of the environments would only take turns on the GPU
    return anchored(settings, Path()).with_envs().changed(threads=threads)


def check(settings: Settings, given: Given | None = None) -> Source:
    """Raise whatever building the source, the network, the algorithm, the encoder or the teacher would."""
    source = build_source(settings, given)
    network = build_network(source.spaces, settings)
    source.check()
    require_known("algorithm", settings.algorithm, ALGORITHMS)
    if settings.encoder:
        source.initialise(network, anchored_run(settings.encoder).path)
    load_teacher(settings)
    return source


def is_finished(folder: RunFolder) -> bool:
    if not folder.weights.exists():
        return False
    folder.require_unedited()
    return folder.results.exists() or not folder.settings().eval_episodes


def _initialise(
    network: Network, source: Source, folder: RunFolder, device: str, on_progress: OnProgress | None
) -> None:
    """Only at the start. A checkpoint has the encoder, so the run that it came from may then be gone."""
    settings = source.settings
    pretrained = anchored_run(settings.encoder).path if settings.encoder else None
    if settings.gentle:
        start_gently(network)
    if first := source.pretraining():
        pretrained = folder.pretraining
        log.info("Pretraining the encoder on reach tasks, in %s", pretrained)
        if not RunFolder(pretrained).description.exists():
            create_run(pretrained, first.changed(device=device))
        resume(pretrained, device=device, on_progress=on_progress)
        log.info("Training with the encoder frozen")
    source.initialise(network, pretrained)


def _warn_if_slow(learner: Learner) -> None:
    cost = sum(module.multiply_adds for module in learner.network.modules() if isinstance(module, RelationNet))
    if cost > 10**7 and learner.device.type == "cpu":
        log.warning(
            "rn costs %dM multiply-adds a step, so it is meant for a GPU. On a CPU expect tens of steps a second.",
            cost // 10**6,
        )
    if learner.settings.precision == "bfloat16" and not has_bfloat16(learner.device):
        log.warning("This processor only emulates bfloat16, so --precision float32 would be faster.")


@contextmanager
def using_threads(source: Source) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(source.count_torch_threads())
    try:
        yield
    finally:
        torch.set_num_threads(before)
