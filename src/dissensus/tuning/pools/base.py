"""The contract of a pool."""

from abc import ABC, abstractmethod
from typing import Any

from dissensus.models.base import Callback
from dissensus.tuning.task import Failure, Task

WORKERS_DIED = Failure("every worker that tried it died, perhaps for lack of memory")


class Pool(ABC):
    remote = False  # its workers cannot read this machine's files

    @property
    def size(self) -> int:
        """How many tasks run at a time."""
        return 1

    @abstractmethod
    def has_room(self, neural: bool) -> bool:
        """Whether such a task would start at once. True while nothing is running."""

    @abstractmethod
    def submit(self, task: Task, callback: Callback) -> None: ...

    @abstractmethod
    def next_done(self) -> tuple[Task, Any] | None:
        """The next task to end, with its result or WORKERS_DIED; None if there may be more room first.

        Callbacks are called meanwhile, and may hear of a step twice.
        """

    @abstractmethod
    def close(self) -> None:
        """Give up whatever still runs."""
