"""One task at a time, in this process."""

from dissensus.models.base import Callback
from dissensus.tuning.fitting import run_task
from dissensus.tuning.pools.base import Pool
from dissensus.tuning.task import FitTask, Result


class SerialPool(Pool):
    def __init__(self) -> None:
        self._waiting: list[tuple[FitTask, Callback]] = []

    def has_room(self, neural: bool) -> bool:
        return not self._waiting

    def submit(self, task: FitTask, callback: Callback) -> None:
        self._waiting.append((task, callback))

    def next_done(self) -> tuple[FitTask, Result]:
        task, callback = self._waiting.pop()
        return task, run_task(task, callback)

    def close(self) -> None:
        self._waiting.clear()
