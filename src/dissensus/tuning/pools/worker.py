"""The side of a pool that runs in another process."""

import threading
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from dissensus.cores import claim_process
from dissensus.models.base import Callback
from dissensus.tuning.task import CallbackError, FitTask, Task, TuningData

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


def work(task: Task, send: Callable[[News], Any]) -> tuple[Any, list[News]]:
    """The result, and the curves once more: on a cluster the result may overtake them."""
    claim_process()
    with _one_at_a_time:
        if isinstance(task, FitTask):  # the last task's items carry the features derived from them
            if task.data.key not in _last_data:
                _last_data.clear()
            task = replace(task, data=_last_data.setdefault(task.data.key, task.data))
        relay = _Relay(send)
        return task.run(relay), relay.curves


def deliver(news: News, callback: Callback) -> None:
    method, numbers, values = news
    getattr(callback, method)(*numbers, **values)
