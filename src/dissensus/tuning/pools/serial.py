"""One task at a time, in this process."""

from dissensus.models.base import Watcher
from dissensus.tuning.fitting import run_task
from dissensus.tuning.pools.base import Pool
from dissensus.tuning.task import FitTask, Result


class SerialPool(Pool):
    def __init__(self) -> None:
        self._waiting: list[tuple[FitTask, Watcher]] = []

    def has_room(self, neural: bool) -> bool:
        return not self._waiting

    def submit(self, task: FitTask, watcher: Watcher) -> None:
        self._waiting.append((task, watcher))

    def next_done(self) -> tuple[FitTask, Result]:
        task, watcher = self._waiting.pop()
        return task, run_task(task, watcher)

    def close(self) -> None:
        self._waiting.clear()
