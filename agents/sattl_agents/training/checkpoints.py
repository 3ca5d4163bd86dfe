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


def weights_of(learner: Learner) -> dict[str, Tensor]:
    return {NETWORK + name: tensor for name, tensor in learner.network.state_dict().items()}


def capture(learner: Learner) -> tuple[dict[str, Tensor], dict[str, Any]]:
    tensors = weights_of(learner)
    for name, parameter in learner.network.named_parameters():
        moments = learner.optimiser.adam.state.get(parameter, {})
        tensors |= {f"adam/{name}/{key}": value for key, value in moments.items()}
    for name, value in _episodes(learner).items():
        tensors[name] = value if isinstance(value, Tensor) else _as_tensor(value)
    tallies = [collector.tally.record() for collector in learner.collectors]
    return tensors, {"steps": learner.steps, "totals": dict(learner.totals), "tallies": tallies}


def restore(learner: Learner, tensors: dict[str, Tensor], record: dict[str, Any]) -> None:
    moments = (section(tensors, f"adam/{name}/") for name, _ in learner.network.named_parameters())
    adam, episodes = learner.optimiser.adam, _episodes(learner)
    try:
        learner.network.load_state_dict(section(tensors, NETWORK))
        adam.load_state_dict(adam.state_dict() | {"state": {i: saved for i, saved in enumerate(moments) if saved}})
        for name, value in episodes.items():
            value[...] = tensors[name] if isinstance(value, Tensor) else tensors[name].numpy()
    except (RuntimeError, KeyError, ValueError):
        raise SattlError("the checkpoint does not fit the settings in run.json. Undo any edits to them.") from None
    learner.steps = record["steps"]
    if "tallies" in record:  # the first release kept other totals
        learner.totals.update(record["totals"])
        for collector, tally in zip(learner.collectors, record["tallies"] if episodes else [], strict=False):
            collector.tally.restore(tally)
    for collector in learner.collectors:
        collector.batch.restored()
    if not episodes:
        log.info("Resuming with fresh episodes: those under way at the checkpoint could not be saved.")
        learner.begin_episodes()


def _as_tensor(array: NDArray) -> Tensor:
    """PyTorch knows only one of C's two names for a 64-bit integer."""
    return torch.from_numpy(array.copy().view(array.dtype.str))


def _episodes(learner: Learner) -> dict[str, Any]:
    """The episodes under way and the memories of them, to be read or overwritten; none if a batch has no state."""
    found: dict[str, Tensor | NDArray] = {}
    memories = learner.algorithm.memories([collector.batch.count for collector in learner.collectors])
    for index, (collector, own) in enumerate(zip(learner.collectors, memories, strict=True)):
        if (arrays := collector.batch.arrays()) is None:
            return {}
        parts: dict[str, Any] = {**arrays, **own, "state": collector.state, "returns": collector.tally.returns}
        found |= {f"workers/{index}/{name}": value for name, value in parts.items()}
    return found
