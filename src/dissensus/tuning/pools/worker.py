"""The side of a pool that runs in another process."""

import threading
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from dissensus.cores import claim_process
from dissensus.models.base import Callback
from dissensus.tuning.fitting import run_task
from dissensus.tuning.task import CallbackError, FitTask, Result, TuningData

News = tuple[str, tuple[int, ...], dict[str, float]]  # a method of Callback, with its arguments
_SECONDS_BETWEEN_NEWS = 1

_one_at_a_time = threading.Lock()  # torch has one random generator per process
_last_data: dict[str, TuningData] = {}


class _Relay(Callback):
    def __init__(self, send: Callable[[News], Any]) -> None:
        self._send, self._last = send, 0.0
        self.curves: list[News] = []

    def progress(self, done: int, total: int) -> None:
        if time.monotonic() - self._last >= _SECONDS_BETWEEN_NEWS:
            self._last = time.monotonic()
            self._tell(("progress", (done, total), {}))

    def curve(self, step: int, **values: float) -> None:
        self.curves.append(("curve", (step,), values))
        self._tell(self.curves[-1])

    def _tell(self, news: News) -> None:
        try:
            self._send(news)
        except Exception as error:
            raise CallbackError from error


def work(task: FitTask, send: Callable[[News], Any]) -> tuple[Result, list[News]]:
    """The result, and the curves once more: on a cluster the result may overtake them."""
    claim_process()
    with _one_at_a_time:
        # The last task's items carry the features that were derived from them.
        if task.data.key not in _last_data:
            _last_data.clear()
        relay, data = _Relay(send), _last_data.setdefault(task.data.key, task.data)
        return run_task(replace(task, data=data), relay), relay.curves


def deliver(news: News, callback: Callback) -> None:
    method, numbers, values = news
    getattr(callback, method)(*numbers, **values)
