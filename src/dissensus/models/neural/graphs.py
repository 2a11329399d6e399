"""Record a function's work on a GPU once, and replay it."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

import torch


class CudaGraphs:
    """They share their memory, so a function must leave its results in tensors that it did not make."""

    def __init__(self) -> None:
        self._pool = torch.cuda.graph_pool_handle()

    def run(self, work: Callable[[], None]) -> None:
        """On the stream of the captures, for work that may be recorded later.

        A weight's autograd node keeps its first stream while it lives, and the compiler's garbage keeps some
        alive. One of another stream would break the capture.
        """
        stream, outer = _capture_stream(), torch.cuda.current_stream()
        stream.wait_stream(outer)
        try:
            with torch.cuda.stream(stream):
                work()
        finally:
            outer.wait_stream(stream)

    def record(self, work: Callable[[], None]) -> Callable[[], None]:
        """Runs `work` once before, and leaves the results of that run."""
        graph, stream = torch.cuda.CUDAGraph(), _capture_stream()
        generator = torch.cuda.default_generators[torch.cuda.current_device()]
        torch.cuda.synchronize()
        try:
            with torch.cuda.stream(stream):
                with _refusing_to_wait():
                    work()
                state = generator.clone_state()
                try:
                    with torch.cuda.graph(graph, self._pool, stream, capture_error_mode="thread_local"):
                        work()
                except BaseException:
                    generator.graphsafe_set_state(state)  # or it may go on waiting for the capture's end
                    raise
        finally:
            torch.cuda.synchronize()
        return graph.replay


@cache
def _capture_stream() -> "torch.cuda.Stream":
    """One for all fits, as cuBLAS keeps a workspace for each."""
    return torch.cuda.Stream()


@contextmanager
def _refusing_to_wait() -> Iterator[None]:
    """A wait for the GPU is a plain error here. In a capture, it would leave CUDA in a bad state."""
    before = torch.cuda.get_sync_debug_mode()
    with warnings.catch_warnings(action="ignore"):  # that the mode is a prototype
        torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode(before)
