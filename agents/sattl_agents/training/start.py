"""Starts and resumes runs."""

import logging
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import torch

from sattl.errors import SattlError
from sattl.formats.migrations import SCORES
from sattl.hardware import usable_cores
from sattl_agents.agent import Agent, AgentPlayer, load_agent
from sattl_agents.algorithms.catalogue import ALGORITHMS
from sattl_agents.algorithms.optimiser import Optimiser
from sattl_agents.devices import fastest_precision, has_bfloat16, pick_device
from sattl_agents.evaluation.scores import score
from sattl_agents.networks.network import Network
from sattl_agents.networks.rn import RelationNet
from sattl_agents.recipe import Recipe
from sattl_agents.runs.folder import RunFolder, anchored, anchored_run, find_run
from sattl_agents.runs.records import versioned, write_json
from sattl_agents.settings.defaults import choose_algorithm
from sattl_agents.settings.tables import layered
from sattl_agents.sources.catalogue import build_source
from sattl_agents.sources.source import Request, Source
from sattl_agents.sources.user_code import AnyTasks, GivenEnv, GivenLabeller, UserCode, split_settings
from sattl_agents.training import initialisation
from sattl_agents.training.learner import Learner
from sattl_agents.training.loop import Loop, OnProgress

log = logging.getLogger("sattl")


def train(out: Path | str | None = None, *, on_progress: OnProgress | None = None, **settings: Any) -> Agent:
    """Train an agent.

    Args:
        out: the run's folder, which must be new or empty. By default, one in `runs/`.
        on_progress: gets each point of the learning curve.
        settings: those of `sattl train`. Here `env` and `labeller` may be functions, and `formula` anything
            that `TaskWrapper` takes.
    """
    values, code = split_settings(settings)
    return complete_run(RunFolder(create_run(out, plan(values), code)), code, None, on_progress)


def resume(
    run: Path | str,
    *,
    device: str | None = None,
    on_progress: OnProgress | None = None,
    env: GivenEnv = None,
    labeller: GivenLabeller = None,
    formula: AnyTasks = None,
) -> Agent:
    """Go on with a run until its budget is spent. A finished one is only loaded.

    Args:
        run: its folder.
        device: in place of the run's own.
        on_progress: as for `train`.
        env, labeller: for a run on your own environment, the same as before. It goes on with fresh episodes.
        formula: the same as before, if that was a function or another object that has no text.
    """
    return complete_run(RunFolder(run), UserCode(env, labeller, formula), device, on_progress)


def plan(given: Mapping[str, Any]) -> Recipe:
    """The recipe for a user's settings. Where it had to choose the learner, it says which and why."""
    given = layered(given)
    if isinstance(init := given.get("init"), str | Path):
        return find_run(init).recipe().then(**given | {"init": str(init)})
    recipe = Recipe.of(**given)
    if given.get("env") and "algorithm" not in given:
        log.info("Learning by %s, since %s. The setting algorithm overrules that.", *choose_algorithm(given))
    return recipe


def complete_run(folder: RunFolder, code: UserCode, device: str | None, on_progress: OnProgress | None) -> Agent:
    """Do what is left of a run: its training, and then its scoring."""
    recipe = folder.recipe()
    device = device or recipe.run.device
    if is_finished(folder):
        return load_agent(folder.path, device=device)
    place = recipe.world.place
    are_ids = isinstance(code.env, str) and ":" not in f"{place}{code.env}"  # a function may have moved
    if are_ids and recipe.world.world is None and place != code.env:
        raise SattlError(f"the run was begun on {place}, and cannot go on with {code.env}")
    source = build_source(recipe.world, code, recipe.run.threads)
    source.spaces.require_same(folder.spaces(), f"the run in {folder.path}")
    with folder.locked(), using_threads(recipe, source):
        folder.require_unedited()
        if not folder.weights.exists():
            with Learner(recipe, source, pick_device(device)) as learner:
                _warn_if_slow(learner)
                if not (folder.checkpoint.exists() or folder.previous.exists()):
                    _initialise(learner.network, recipe, folder, device, on_progress)
                initialisation.freeze_encoder(learner.network, recipe)
                Loop(learner, folder, on_progress).run()
        agent = load_agent(folder.path, device=device)
        if episodes := recipe.run.eval_episodes:
            results = score(AgentPlayer(agent, spaces=source.spaces), source, Request(), episodes, seed=0)
            write_json(folder.results, versioned(SCORES, {"results": results}))
    return agent


def create_run(out: Path | str | None, recipe: Recipe, code: UserCode | None = None) -> Path:
    """Make the run's folder, once nothing in the recipe can fail."""
    recipe = fit_to_machine(recipe)
    recipe = recipe.changed(**build_source(recipe.world, code).survey())
    source = check(recipe, code)
    if read_as := recipe.flat().get("read_as"):
        log.info("Reading the observation as %s. The setting read_as overrules that.", ", ".join(read_as))
    name = re.sub(r"[^\w.]+", "-", f"{recipe.world.place}-{recipe.network.net}-{time.strftime('%Y%m%d-%H%M%S')}")
    folder = RunFolder(out or Path("runs") / name)
    folder.create(recipe, source.spaces)
    return folder.path


def fit_to_machine(recipe: Recipe) -> Recipe:
    """Settle the defaults that depend on the machine, so that the run keeps them wherever it resumes."""
    threads = recipe.run.threads or min(usable_cores(), 4)
    if pick_device(recipe.run.device).type == "cuda" and recipe.world.world:
        threads = 1  # in our worlds, their shares of the environments would only take turns on the GPU
    if recipe.algorithm.precision == "auto":
        recipe = recipe.changed(precision=fastest_precision(recipe.run.device))
    return anchored(recipe, Path()).with_envs().changed(threads=threads)


def check(recipe: Recipe, code: UserCode | None = None) -> Source:
    """Raise whatever building the source, the network, the encoder or the teacher would. Returns the source."""
    source = build_source(recipe.world, code, recipe.run.threads)
    network = recipe.build_network(source.spaces)
    algorithm = ALGORITHMS[recipe.algorithm.algorithm](network, Optimiser(network, 0, 1, map), recipe.algorithm)
    with closing(source.open(1)) as batch:
        algorithm.attach([batch])
    if recipe.run.init:
        _begin_with(anchored_run(recipe.run.init), network)
    elif pretrained := initialisation.named_encoder(recipe):
        initialisation.set_encoder(network, recipe, pretrained)
    initialisation.load_teacher(recipe)
    return source


def is_finished(folder: RunFolder) -> bool:
    """Whether a run has been trained and, if it is to be, scored."""
    if not folder.weights.exists():
        return False
    folder.require_unedited()
    return folder.results.exists() or not folder.recipe().run.eval_episodes


def _initialise(
    network: Network, recipe: Recipe, folder: RunFolder, device: str, on_progress: OnProgress | None
) -> None:
    """Set the weights with which a run begins. A checkpoint has the encoder, so its own run may later be gone."""
    if recipe.run.init:
        _begin_with(anchored_run(recipe.run.init), network)
        return
    pretrained = initialisation.named_encoder(recipe)
    if recipe.network.gentle:
        initialisation.start_gently(network)
    if first := initialisation.pretraining_for(recipe):
        pretrained = folder.pretraining
        log.info("Pretraining the encoder on reach tasks, in %s", pretrained)
        if not RunFolder(pretrained).description.exists():
            create_run(pretrained, first.changed(device=device))
        resume(pretrained, device=device, on_progress=on_progress)
        log.info("Training with the encoder frozen")
    initialisation.set_encoder(network, recipe, pretrained)


def _begin_with(trained: RunFolder, network: Network) -> None:
    """Give a network a trained agent's weights, if it sees and does the same."""
    stored = trained.spaces()
    network.spaces.require_same(stored, f"the agent in {trained.path}")
    theirs, ours = (getattr(spaces, "alphabet", None) for spaces in (stored, network.spaces))
    if theirs and ours and theirs.labels != ours.labels:
        raise SattlError(f"the agent in {trained.path} follows formulas over other labels. Leave out atoms and labels.")
    trained.load_weights(network)


def _warn_if_slow(learner: Learner) -> None:
    cost = sum(module.multiply_adds for module in learner.network.modules() if isinstance(module, RelationNet))
    if cost > 10**7 and learner.device.type == "cpu":
        log.warning(
            "rn costs %dM multiply-adds a step, so it is meant for a GPU. On a CPU expect tens of steps a second.",
            cost // 10**6,
        )
    if learner.recipe.algorithm.precision == "bfloat16" and not has_bfloat16(learner.device):
        log.warning("This processor only emulates bfloat16. For speed, stop and set precision to float32 in run.json.")


@contextmanager
def using_threads(recipe: Recipe, source: Source) -> Iterator[None]:
    """Give PyTorch the threads that the run's environments leave it."""
    before = torch.get_num_threads()
    torch.set_num_threads(source.count_torch_threads(recipe.algorithm.envs or 1))
    try:
        yield
    finally:
        torch.set_num_threads(before)
