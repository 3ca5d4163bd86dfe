"""A stand-in for CUDA graphs on a CPU. Like them it repeats operations and no Python, and refuses the host's data."""

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

aten = torch.ops.aten
THROUGH_THE_HOST = {aten._local_scalar_dense, aten.nonzero, aten.masked_select, aten.lift_fresh, aten.is_nonzero}


class StandInGraph(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.operations = []

    def __torch_dispatch__(self, operation, types, arguments=(), keywords=None):
        assert operation.overloadpacket not in THROUGH_THE_HOST, f"a CUDA graph cannot have {operation}"
        result = operation(*arguments, **keywords or {})
        if not operation.is_view:
            self.operations.append((operation, arguments, keywords or {}, result))
        return result

    @torch.no_grad()
    def replay(self):
        for operation, arguments, keywords, result in self.operations:
            again = operation(*arguments, **keywords)
            for kept, new in zip(tree_leaves(result), tree_leaves(again), strict=True):
                if kept is not new and kept is not None:
                    kept.copy_(new)


def capture(work, earlier):
    with StandInGraph() as graph:
        result = work()
    return graph, result


def one_hot(indices, classes):
    """As on a GPU. On a CPU, PyTorch's reads the indices to check their range."""
    return (indices[..., None] == torch.arange(classes)).long()
