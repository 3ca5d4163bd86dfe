"""A stand-in for CUDA graphs, by which a tape can be tested without a GPU."""

from contextlib import nullcontext
from unittest.mock import Mock

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from sattl_agents.tape import CudaTape


class Graph(TorchDispatchMode):
    """As the real one does, it repeats the same operations on the same memory, and runs no Python of theirs."""

    def __init__(self):
        super().__init__()
        self.operations, self.replays = [], 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        assert operation is not torch.ops.aten.lift_fresh.default, "CUDA cannot record a copy from the host"
        result = operation(*args, **kwargs or {})
        if not operation.is_view and torch.Tag.inplace_view not in operation.tags:
            self.operations.append((operation, *tree_map_only(torch.Tensor, torch.detach, (args, kwargs, result))))
        return result

    def register_generator_state(self, generator):
        pass

    def replay(self):
        """Unlike the real one, it has done the work once already, while it recorded."""
        self.replays += 1
        for operation, args, kwargs, result in self.operations if self.replays > 1 else []:
            for kept, new in zip(tree_leaves(result), tree_leaves(operation(*args, **kwargs or {})), strict=True):
                if isinstance(kept, torch.Tensor):
                    kept.copy_(new)


def imitate_cuda(monkeypatch):
    """Learners on the CPU then get a `CudaTape`, and do without what only a CPU has."""
    for name, value in {
        "Stream": Mock,
        "current_stream": Mock,
        "graph_pool_handle": Mock,
        "stream": nullcontext,
        "CUDAGraph": Graph,
        "graph": lambda graph, pool, stream: graph,
    }.items():
        monkeypatch.setattr(torch.cuda, name, value)
    monkeypatch.setattr("sattl_agents.tape.gc", Mock())
    monkeypatch.setattr("sattl_agents.training.learner._tape_for", lambda device: CudaTape())
    monkeypatch.setattr("sattl_agents.fast.operations._suits_kernels", lambda tensor: False)
    monkeypatch.setattr(
        "sattl_agents.sources.grid.encoders.TileReader._read_changes", lambda self, rows: self.encoder.read(rows)
    )
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)
