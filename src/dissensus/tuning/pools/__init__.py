"""Where tasks run. Only the command's own process talks to the stores, whichever pool it uses."""

from dissensus.errors import InputError
from dissensus.tuning.pools.base import Pool
from dissensus.tuning.pools.machine import assign_gpus
from dissensus.tuning.pools.processes import ProcessPool
from dissensus.tuning.pools.serial import SerialPool

__all__ = ["Pool", "SerialPool", "open_pool"]


def open_pool(workers: int, scheduler: str, classical: int, neural: int, model_bytes: int) -> Pool:
    """For so many fits of each kind, of which the largest neural model takes `model_bytes`."""
    if scheduler:
        try:
            from dissensus.tuning.pools.cluster import ClusterPool
        except ModuleNotFoundError:
            raise InputError(
                "--scheduler needs Dask. Install this package with its extra: pip install '.[cluster]'."
            ) from None
        return ClusterPool(scheduler)
    gpus = assign_gpus(workers, classical, neural, model_bytes)
    return ProcessPool(gpus) if len(gpus) > 1 else SerialPool()
