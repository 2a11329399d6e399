"""One task at a time, in this process."""

from typing import Any

from dissensus.models.base import Callback
from dissensus.tuning.pools.base import Pool
from dissensus.tuning.task import Task


class SerialPool(Pool):
    def __init__(self) -> None:
        self._waiting: list[tuple[Task, Callback]] = []

    def has_room(self, neural: bool) -> bool:
        return not self._waiting

    def submit(self, task: Task, callback: Callback) -> None:
        self._waiting.append((task, callback))

    def next_done(self) -> tuple[Task, Any]:
        task, callback = self._waiting.pop()
        return task, task.run(callback)

    def close(self) -> None:
        self._waiting.clear()
