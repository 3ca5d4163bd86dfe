"""Replays a network's work as CUDA graphs. A GPU takes longer to be given its small operations than to do them.

A graph repeats the operations of one call, on whatever its inputs and the weights then hold. So a recorded function
must compute on the device alone, never branch on a tensor's value, and change nothing but what it returns.
"""

import gc
from collections.abc import Callable, Hashable
from functools import cache
from typing import Any, Generic, ParamSpec, TypeVar

import numpy as np
import torch
from torch import Tensor

from sattl_agents.devices import send
from sattl_agents.networks.network import ActorCritic, Network

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

DEVICES_WITH_GRAPHS = ("cuda",)
_KEEPING_THE_RULES = ("sattl_agents.", "torch.nn.")  # a user's own module may keep state that a graph would freeze


def can_record(network: Network) -> bool:
    """Whether a network is on a GPU, and is known to keep the rules. That of replay branches on its tensors."""
    is_ours = all(type(module).__module__.startswith(_KEEPING_THE_RULES) for module in network.modules())
    return network.device.type in DEVICES_WITH_GRAPHS and isinstance(network, ActorCritic) and is_ours


class Recorded(Generic[Arguments, Result]):
    """A function that is recorded once for each shape of its arguments, and then replayed.

    Its arguments and results may be nested in tuples, lists and dictionaries. Numbers and arrays reach it as tensors,
    and an array of records as a dictionary of them. The tensors that it returns are copies. Any other object is the
    same at each call, and the tensors inside it are overwritten.
    """

    def __init__(self, function: Callable[Arguments, Result], device: torch.device) -> None:
        self._function: Callable[..., Result] = function
        self._device = device
        self._recordings: dict[Hashable, tuple[list[Tensor], torch.cuda.CUDAGraph, Result]] = {}

    def __call__(self, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        given = _map_leaves(self._load, (arguments, keywords))
        shapes = tuple((leaf.shape, leaf.dtype) if isinstance(leaf, Tensor) else leaf for leaf in _leaves(given))
        if shapes not in self._recordings:
            self._recordings[shapes] = self._record(*_map_leaves(_copy, given))
        inputs, graph, result = self._recordings[shapes]
        for kept, tensor in zip(inputs, _tensors(given), strict=True):
            kept.copy_(tensor)
        graph.replay()
        return _map_leaves(_copy, result)

    def _record(self, arguments: tuple, keywords: dict) -> tuple[list[Tensor], torch.cuda.CUDAGraph, Result]:
        """The tensors that the graph reads, the graph, and the result that it writes."""
        earlier = [graph for _, graph, _ in self._recordings.values()]
        graph, result = _capture(lambda: self._function(*arguments, **keywords), earlier)
        return _tensors((arguments, keywords)), graph, result

    def _load(self, leaf: Any) -> Any:
        if isinstance(leaf, np.ndarray) and leaf.dtype.names:
            return {key: self._load(leaf[key]) for key in leaf.dtype.names}
        if isinstance(leaf, np.ndarray):
            return send(np.array(leaf, leaf.dtype.str, order="C"), self._device)
        return torch.full((), leaf, device=self._device) if isinstance(leaf, int | float) else leaf


def _capture(work: Callable[[], Result], earlier: list[torch.cuda.CUDAGraph]) -> tuple[torch.cuda.CUDAGraph, Result]:
    """The graph of some work, and the result that its replays write. It shares the `earlier` graphs' working memory."""
    stream = _side_stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        work()  # the libraries set themselves up on first use, which cannot be recorded
    gc.collect()  # to free an old graph during the recording would spoil it
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, earlier[0].pool() if earlier else None, stream, capture_error_mode="thread_local"):
        result = work()
    return graph, result


@cache
def _side_stream() -> torch.cuda.Stream:
    """The default stream cannot be recorded, and cuBLAS keeps memory for each stream that it has seen."""
    return torch.cuda.Stream()


def _map_leaves(function: Callable[[Any], Any], nest: Any) -> Any:
    """The same nest of tuples, lists and dictionaries, with `function` applied to everything else."""
    if isinstance(nest, dict):
        return {key: _map_leaves(function, part) for key, part in nest.items()}
    if isinstance(nest, tuple | list):
        return getattr(nest, "_make", type(nest))([_map_leaves(function, part) for part in nest])
    return function(nest)


def _leaves(nest: Any) -> list[Any]:
    found: list[Any] = []
    _map_leaves(found.append, nest)
    return found


def _tensors(nest: Any) -> list[Tensor]:
    return [leaf for leaf in _leaves(nest) if isinstance(leaf, Tensor)]


def _copy(leaf: Any) -> Any:
    return leaf.clone(memory_format=torch.contiguous_format) if isinstance(leaf, Tensor) else leaf
