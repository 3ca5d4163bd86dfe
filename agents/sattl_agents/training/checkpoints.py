"""All that a learner needs to go on exactly as if it had never stopped, as named tensors."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from sattl.errors import SattlError
from sattl_agents.runs.folder import NETWORK, section
from sattl_agents.training.a2c import A2C
from sattl_agents.training.rollouts import Worker
from sattl_agents.training.teacher import Teacher


def weights_of(learner: A2C) -> dict[str, Tensor]:
    return {NETWORK + name: tensor for name, tensor in learner.network.state_dict().items()}


def capture(learner: A2C) -> tuple[dict[str, Tensor], dict[str, Any]]:
    tensors = weights_of(learner) | {name: holder.state for name, holder in _memories(learner).items()}
    for name, parameter in learner.network.named_parameters():
        tensors |= {f"adam/{name}/{key}": value for key, value in learner.optimizer.state.get(parameter, {}).items()}
    tensors |= {name: torch.from_numpy(array.copy()) for name, array in _arrays(learner).items()}
    return tensors, {"steps": learner.steps, "totals": dict(learner.totals)}


def restore(learner: A2C, tensors: dict[str, Tensor], record: dict[str, Any]) -> None:
    moments = (section(tensors, f"adam/{name}/") for name, _ in learner.network.named_parameters())
    state = {index: saved for index, saved in enumerate(moments) if saved}
    try:
        learner.network.load_state_dict(section(tensors, NETWORK))
        learner.optimizer.load_state_dict(learner.optimizer.state_dict() | {"state": state})
        for name, holder in _memories(learner).items():
            holder.state = holder.state.clone().copy_(tensors[name])
        for name, array in _arrays(learner).items():
            array[...] = tensors[name].numpy()
    except (RuntimeError, KeyError, ValueError):
        raise SattlError("the checkpoint does not fit the settings in run.json. Undo any edits to them.") from None
    if any(w.simulator.episodes["shape"].max() >= len(w.simulator.shapes) for w in learner.workers):
        raise SattlError("the checkpoint was made with other tasks than run.json names. Undo any edits to it.")
    learner.steps = record["steps"]
    learner.totals.update(record["totals"])


def _memories(learner: A2C) -> dict[str, Worker | Teacher]:
    return {
        f"workers/{index}/{name}": holder
        for index, worker in enumerate(learner.workers)
        for name, holder in (("state", worker), ("teacher", worker.teacher))
        if holder
    }


def _arrays(learner: A2C) -> dict[str, np.ndarray]:
    arrays: dict[str, np.ndarray] = {}
    for index, worker in enumerate(learner.workers):
        episodes = worker.simulator.episodes
        own = {f"episodes/{name}": episodes[name] for name in episodes.dtype.names or ()}
        own |= {"grids": worker.simulator.grids, "returns": worker.returns}
        own |= {"seen": worker.curiosity.seen} if worker.curiosity else {}
        arrays |= {f"workers/{index}/{name}": array for name, array in own.items()}
    return arrays
