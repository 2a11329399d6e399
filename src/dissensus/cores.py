"""How much of the processor a fit may use."""

import os
from contextlib import AbstractContextManager
from functools import cache
from typing import Any

THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS")

_claimed = False


def claim_process() -> None:
    """For the command and its workers. Elsewhere we neither tune malloc nor start workers unasked."""
    global _claimed
    _claimed = True


def process_is_ours() -> bool:
    return _claimed


def available_cores() -> int:
    """Within the limits of a container or a batch job."""
    from joblib import cpu_count

    return min(cpu_count(), cpu_count(only_physical_cores=True))


def chosen_threads() -> int | None:
    """What OMP_NUM_THREADS asks for, which torch and LightGBM read by themselves."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return int(asked) or None if asked.isdecimal() else None


def one_blas_thread() -> AbstractContextManager:
    """On small products more threads gain nothing, and then spin while other work needs the cores."""
    return _thread_pools().limit(limits=1, user_api="blas")


@cache
def _thread_pools() -> Any:
    import scipy.linalg  # noqa: F401 (it has a BLAS of its own, which must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
