"""Make do with the memory that there is."""

import ctypes
import platform
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Lock
from typing import TypeVar

import torch

from dissensus.cores import process_is_ours
from dissensus.errors import InputError

T = TypeVar("T")

_keeping = Lock()


def is_lack_of_memory(error: Exception) -> bool:
    """MPS has no error class for it."""
    return isinstance(error, torch.OutOfMemoryError) or "MPS backend out of memory" in str(error)


def if_it_fits(work: Callable[..., T], *arguments: object) -> T | None:
    """None if the GPU ran out of memory. By then the error is gone, and with it the tensors that it held."""
    try:
        return work(*arguments)
    except RuntimeError as error:
        if not is_lack_of_memory(error):
            raise
        return None


@contextmanager
def explaining_lack_of_memory() -> Iterator[None]:
    """For the cases that smaller batches cannot help."""
    try:
        yield
    except RuntimeError as error:
        if not is_lack_of_memory(error):
            raise
        raise lack_of_memory() from None


def lack_of_memory() -> InputError:
    return InputError(
        "the GPU has too little free memory for this model, even with one item at a time. Stop other "
        "programs that use it, lower 'max_length', choose a smaller model, or set CUDA_VISIBLE_DEVICES='' to "
        "use the CPU."
    )


@contextmanager
def keeping_freed_memory() -> Iterator[None]:
    """glibc returns each large tensor to the kernel, and the next step pays a page fault for every 4 kB."""
    # The setting holds for the whole process, so only the outermost use changes it, and only in ours.
    if not process_is_ours() or platform.libc_ver()[0] != "glibc" or not _keeping.acquire(blocking=False):
        yield
        return
    libc = ctypes.CDLL(None)
    trim_threshold, mmap_threshold, mmap_max = -1, -3, -4  # from malloc.h
    libc.mallopt(mmap_max, 0)
    libc.mallopt(trim_threshold, 2**31 - 1)
    try:
        yield
    finally:
        libc.mallopt(mmap_max, 65_536)
        # glibc no longer adapts these two, so they get the highest values that it would reach.
        libc.mallopt(mmap_threshold, 2**25)
        libc.mallopt(trim_threshold, 2**26)
        libc.malloc_trim(0)
        _keeping.release()
