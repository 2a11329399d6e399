"""Estimate the disk that the missing fits need, before any of them starts."""

import shutil

from dissensus.console import say
from dissensus.errors import InputError
from dissensus.home import Home
from dissensus.tuning.searching import SearchJob

_WORTH_SAYING = 1e9


def disk_need(job: SearchJob, model_bytes: int) -> int:
    """The weights that stay in trials and repeats, and their copies in the evaluations."""
    repeats = len(job.missing_repeats())
    trials = len(job.missing_trials) if job.keeps_all else min(1, len(job.missing_trials))
    return model_bytes * (trials + min(1, trials) + 2 * repeats)


def check_disk(home: Home, stored: int, largest: int) -> None:
    """A model also passes through the home's scratch folder."""
    need, free = 2 * largest + (stored if home.artifacts else 0), shutil.disk_usage(home.folder).free
    if need > free:
        raise InputError(
            f"the missing fits need about {_size(need)} in {home.folder}, where {_size(free)} is free. "
            "Make room, give another --home, lower --trials, or set 'keep_weights: best' in the study."
        )
    if stored >= _WORTH_SAYING:
        place = f"of the {_size(free)} that is free" if home.artifacts else "on the tracking server"
        say(f"The models will take about {_size(stored)} {place}")


def _size(count: int) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"
