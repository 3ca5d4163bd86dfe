"""Replays an update's work on a GPU, where launching a thousand small operations takes far longer than doing them."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import torch
from torch import Tensor

Result = TypeVar("Result")

_MOST_RECORDINGS = 512  # each keeps its results in memory


class Tape:
    """Calls the functions into which an update's work on the device is cut. This one does no more than that.

    So that they can be recorded, each update must make the same calls, with tensors of the same shapes. Nothing but
    those tensors' values may change, and a function must neither send nor fetch. Results last until the next update.

    Attributes:
        records: whether it needs those fixed shapes.
    """

    records = False

    def __call__(self, function: Callable[..., Result], *arguments: Any) -> Result:
        return function(*arguments)

    @contextmanager
    def update(self) -> Iterator[None]:
        """Surrounds the calls of one update."""
        yield


class CudaTape(Tape):
    """The first update warms the libraries up. The second records each call as a CUDA graph, and the rest replay them.

    A recording's results keep the history that autograd gave them, so a later one can differentiate them.
    """

    records = True

    def __init__(self) -> None:
        self._stream, self._pool = torch.cuda.Stream(), torch.cuda.graph_pool_handle()
        self._recordings: list[_Recording] = []
        self._calls, self._is_warm, self._is_on = 0, False, False

    def __call__(self, function: Callable[..., Result], *arguments: Any) -> Result:
        position, self._calls = self._calls, self._calls + 1
        if not self._is_on:
            return function(*arguments)
        if position == len(self._recordings):
            self._recordings.append(_Recording(function, arguments, self._pool, self._stream))
        return self._recordings[position].replay(arguments)

    @contextmanager
    def update(self) -> Iterator[None]:
        self._calls, self._is_on = 0, self._is_warm and self.records
        if self._is_on and not self._recordings:
            gc.collect()  # to free an old graph during a recording would spoil it
        self._stream.wait_stream(torch.cuda.current_stream())
        try:
            with torch.cuda.stream(self._stream):
                yield
        finally:
            torch.cuda.current_stream().wait_stream(self._stream)
            self._is_on = False
        self._is_warm, self.records = True, self._calls <= _MOST_RECORDINGS


class _Recording:
    """It reads the tensors that it was first given, and writes those that it first returned."""

    def __init__(self, function: Callable[..., Any], arguments: Any, pool: Any, stream: torch.cuda.Stream) -> None:
        self.graph, self.inputs = torch.cuda.CUDAGraph(), list(_find(Tensor, arguments))
        for generator in _find(torch.Generator, arguments):
            self.graph.register_generator_state(generator)
        with torch.cuda.graph(self.graph, pool, stream):
            self.result = function(*arguments)

    def replay(self, arguments: Any) -> Any:
        for kept, given in zip(self.inputs, _find(Tensor, arguments), strict=True):
            if given is not kept:
                kept.detach().copy_(given.detach())
        self.graph.replay()
        return self.result


def _find(kind: type[Result], value: Any) -> Iterator[Result]:
    if isinstance(value, kind):
        yield value
    elif isinstance(value, tuple | list | dict):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _find(kind, part)
