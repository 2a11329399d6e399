"""Run a command as a user would, and measure it with all its child processes."""

import os
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

DISSENSUS = Path(sys.executable).with_name("dissensus")


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    gigabytes: float  # the peak of all its processes together


def measure(*command: object) -> Cost:
    with tempfile.TemporaryFile("w+") as log:
        started, peak = time.perf_counter(), 0
        process = psutil.Popen(list(map(str, command)), stdout=log, stderr=log)
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            with suppress(psutil.Error):
                peak = max(
                    peak, sum(p.memory_info().rss for p in [process, *process.children(recursive=True)])
                )
            time.sleep(min(0.5, (time.perf_counter() - started) / 100 + 0.002))
        seconds, (_, status, usage) = time.perf_counter() - started, ended
        if status:
            log.seek(0)
            raise SystemExit(f"{command} failed:\n{log.read()[-3_000:]}")
    own_peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(seconds, usage.ru_utime + usage.ru_stime, max(peak, own_peak) / 1e9)
