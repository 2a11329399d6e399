"""The contract of a pool."""

from abc import ABC, abstractmethod

from dissensus.models.base import Callback
from dissensus.tuning.task import Failure, FitTask, Result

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
    def submit(self, task: FitTask, callback: Callback) -> None: ...

    @abstractmethod
    def next_done(self) -> tuple[FitTask, Result] | None:
        """Wait for a task to end; None if there may be more room before that.

        Callbacks are called meanwhile, and may hear of a step twice.
        """

    @abstractmethod
    def close(self) -> None:
        """Give up whatever still runs."""
