"""How many local workers to start, and which of them get a GPU."""

import os
import subprocess

import psutil

from dissensus.console import say
from dissensus.cores import available_cores, process_is_ours

_MOST_ON_A_GPU = 3  # one trial keeps it busy; others fill the time of loading, compiling and saving
_ACTIVATION_BYTES, _COPIES_OF_WEIGHTS = 12e9, 8  # with gradients, AdamW's state and the graphs' own
_WORKER_BYTES = 3e9


def assign_gpus(asked: int, classical: int, neural: int, model_bytes: int) -> list[str | None]:
    """For each worker its CUDA_VISIBLE_DEVICES, or None without a GPU in use. The counts are of fits.

    With 0 workers `asked`, the command takes the whole of a machine that has a GPU.
    """
    # A worker imports the program that starts it, which only the command is sure to allow.
    gpus = _gpus() if neural and (asked > 1 or (not asked and process_is_ours())) else []
    if asked <= 1 and not gpus:
        return [None]
    cores = available_cores()
    if asked > cores:
        say(f"--workers is lowered to {cores}, the number of cores")
    workers = min(cores, asked or max(1, int(psutil.virtual_memory().available // _WORKER_BYTES)))
    if not gpus:
        return [None] * workers
    # Sharing a GPU gains less than a worker for the classical trials does.
    room = min(workers, max(len(gpus), workers - bool(classical)))
    seats = (gpus * _trials_per_gpu(model_bytes))[: min(room, neural)]
    return [*seats, *[""] * min(classical, workers - len(seats))]


def _gpus() -> list[str]:
    """The values of CUDA_VISIBLE_DEVICES that each name one of this process's GPUs."""
    import torch

    if not torch.cuda.is_available():  # the count includes cards whose driver is too old for this torch
        return []
    count, visible = torch.cuda.device_count(), os.environ.get("CUDA_VISIBLE_DEVICES")
    return visible.split(",")[:count] if visible else [str(number) for number in range(count)]


def _trials_per_gpu(model_bytes: int) -> int:
    """One, unless every GPU is known to admit several processes and to have the memory."""
    query = ["nvidia-smi", "--query-gpu=compute_mode,memory.free", "--format=csv,noheader,nounits"]
    try:
        lines = subprocess.run(query, capture_output=True, text=True, timeout=20, check=True).stdout
        rows = [line.split(",") for line in lines.splitlines()]
        free = min(int(mebibytes) * 2**20 * (mode == "Default") for mode, mebibytes in rows)
    except (OSError, ValueError, subprocess.SubprocessError):
        return 1
    return max(1, min(_MOST_ON_A_GPU, int(free // (_ACTIVATION_BYTES + _COPIES_OF_WEIGHTS * model_bytes))))
