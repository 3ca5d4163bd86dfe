"""All that a learner needs to go on as if it had never stopped, as named tensors."""

import logging
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from sattl.errors import SattlError
from sattl_agents.runs.folder import NETWORK, section
from sattl_agents.training.learner import Learner

log = logging.getLogger("sattl")

_EPISODES = "workers/"
_ALGORITHM = "algorithm/"


def weights_of(learner: Learner) -> dict[str, Tensor]:
    """The network's, under the names that files give them."""
    return {NETWORK + name: tensor for name, tensor in learner.network.state_dict().items()}


def capture(learner: Learner, is_last: bool = False) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """A learner's tensors, and the rest of it as JSON. The last leaves out what the algorithm has gathered."""
    tensors = weights_of(learner)
    for name, parameter in learner.network.named_parameters():
        moments = learner.optimiser.adam.state.get(parameter, {})
        tensors |= {f"adam/{name}/{key}": value for key, value in moments.items()}
    tensors |= _capture_episodes(learner)
    if not is_last:
        tensors |= {_ALGORITHM + name: tensor for name, tensor in learner.algorithm.save().items()}
    tallies = [collector.tally.record() for collector in learner.collectors]
    return tensors, {"steps": learner.steps, "totals": dict(learner.totals), "tallies": tallies}


def restore(learner: Learner, tensors: dict[str, Tensor], record: dict[str, Any]) -> None:
    """Put a learner where `capture` found one."""
    learner.steps = record["steps"]
    learner.totals.update(record["totals"])
    try:
        learner.network.load_state_dict(section(tensors, NETWORK))
        for name, parameter in learner.network.named_parameters():
            learner.optimiser.adam.restore(parameter, section(tensors, f"adam/{name}/"))
        if gathered := section(tensors, _ALGORITHM):
            learner.algorithm.restore(gathered)
        if section(tensors, _EPISODES):
            _restore_episodes(learner, tensors, record["tallies"])
        else:
            log.info("Resuming with fresh episodes: those under way at the checkpoint could not be saved.")
            learner.begin_episodes()
    except SattlError:
        raise
    except (RuntimeError, KeyError, ValueError):
        raise SattlError("the checkpoint does not fit the settings in run.json. Undo any edits to them.") from None


def _capture_episodes(learner: Learner) -> dict[str, Tensor]:
    """The episodes under way and the memories of them; or nothing, if a batch cannot save its own."""
    tensors: dict[str, Tensor] = {}
    for index, (collector, memories) in enumerate(zip(learner.collectors, _memories(learner), strict=True)):
        if (arrays := collector.batch.save()) is None:
            return {}
        parts = {name: _as_tensor(array) for name, array in (arrays | {"returns": collector.tally.returns}).items()}
        tensors |= {f"{_EPISODES}{index}/{name}": tensor for name, tensor in (parts | memories).items()}
    return tensors


def _restore_episodes(learner: Learner, tensors: dict[str, Tensor], tallies: list[dict[str, Any]]) -> None:
    for index, (collector, memories) in enumerate(zip(learner.collectors, _memories(learner), strict=True)):
        saved = section(tensors, f"{_EPISODES}{index}/")
        collector.batch.restore({name: tensor.numpy() for name, tensor in saved.items()})
        collector.tally.returns[:] = saved["returns"].numpy()
        for name, memory in memories.items():
            memory[...] = saved[name]
    for collector, tally in zip(learner.collectors, tallies, strict=False):
        collector.tally.restore(tally)


def _memories(learner: Learner) -> list[dict[str, Tensor]]:
    """Per batch, the network's state and the algorithm's own tensors."""
    own = learner.algorithm.memories([collector.batch.count for collector in learner.collectors])
    return [tensors | {"state": collector.state} for collector, tensors in zip(learner.collectors, own, strict=True)]


def _as_tensor(array: NDArray) -> Tensor:
    """PyTorch knows only one of C's two names for a 64-bit integer."""
    return torch.from_numpy(array.copy().view(array.dtype.str))
