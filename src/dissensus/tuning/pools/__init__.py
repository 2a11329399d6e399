"""Where tasks run. Only the command's own process talks to the stores, whichever pool it uses."""

import os

from dissensus.console import say
from dissensus.cores import available_cores
from dissensus.errors import InputError
from dissensus.tuning.pools.base import Pool
from dissensus.tuning.pools.processes import ProcessPool
from dissensus.tuning.pools.serial import SerialPool

__all__ = ["Pool", "SerialPool", "open_pool"]


def open_pool(workers: int, scheduler: str, neural: bool) -> Pool:
    if scheduler:
        try:
            from dissensus.tuning.pools.cluster import ClusterPool
        except ModuleNotFoundError:
            raise InputError(
                "--scheduler needs Dask. Install this package with its extra: pip install '.[cluster]'."
            ) from None
        return ClusterPool(scheduler)
    if workers > 1 and workers > (cores := available_cores()):
        say(f"--workers is lowered to {cores}, the number of cores")
        workers = cores
    return SerialPool() if workers <= 1 else ProcessPool(workers, _gpus() if neural else [])


def _gpus() -> list[str]:
    """The values of CUDA_VISIBLE_DEVICES that each name one of this process's GPUs."""
    import torch

    count, visible = torch.cuda.device_count(), os.environ.get("CUDA_VISIBLE_DEVICES")
    return visible.split(",")[:count] if visible else [str(number) for number in range(count)]
