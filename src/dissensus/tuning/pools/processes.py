"""Worker processes on this machine, which divide its cores and GPUs."""

import multiprocessing
from contextlib import suppress
from multiprocessing.connection import wait
from typing import Any

from dissensus.console import say
from dissensus.cores import THREAD_VARIABLES, available_cores, chosen_threads
from dissensus.models.base import Callback
from dissensus.tuning.child import serve
from dissensus.tuning.pools.base import WORKERS_DIED, Pool
from dissensus.tuning.pools.worker import deliver
from dissensus.tuning.task import Task

# A forked child would inherit the study's lock, CUDA's state and OpenMP's threads.
_SPAWN = multiprocessing.get_context("spawn")
_ATTEMPTS = 3  # of a task whose process dies


def worker_environments(gpus: list[str | None]) -> list[dict[str, str]]:
    share = available_cores() // len(gpus)
    limits = dict.fromkeys(THREAD_VARIABLES, str(max(1, min(share, chosen_threads() or share))))
    return [limits if gpu is None else {**limits, "CUDA_VISIBLE_DEVICES": gpu} for gpu in gpus]


class _Worker:
    def __init__(self, environment: dict[str, str]) -> None:
        self.environment = environment
        self.job: tuple[Task, Callback] | None = None
        self.attempts = 0
        self.start()

    def start(self) -> None:
        self.connection, far_end = _SPAWN.Pipe()
        self.process = _SPAWN.Process(target=serve, args=(far_end, self.environment))
        self.process.start()
        far_end.close()

    def send(self, task: Task) -> None:
        self.attempts += 1
        with suppress(ConnectionError):  # its death shows when its answer is awaited
            self.connection.send(task)

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.connection.close()


class ProcessPool(Pool):
    def __init__(self, gpus: list[str | None]) -> None:
        """A worker for each of `gpus`. One with a GPU leaves classical trials to any without."""
        self._workers = [_Worker(environment) for environment in worker_environments(gpus)]
        self._for_kind = {
            neural: [w for w, gpu in zip(self._workers, gpus, strict=True) if bool(gpu) == neural]
            or self._workers
            for neural in (False, True)
        }

    @property
    def size(self) -> int:
        return len(self._workers)

    def has_room(self, neural: bool) -> bool:
        return bool(self._free(neural))

    def submit(self, task: Task, callback: Callback) -> None:
        worker = self._free(task.gpu)[-1]
        worker.job, worker.attempts = (task, callback), 0
        worker.send(task)

    def next_done(self) -> tuple[Task, Any]:
        while True:
            busy = {worker.connection: (worker, *worker.job) for worker in self._workers if worker.job}
            ready = wait(list(busy))
            for worker, task, callback in (job for connection, job in busy.items() if connection in ready):
                if (result := self._listen(worker, task, callback)) is not None:
                    worker.job = None
                    return task, result

    def close(self) -> None:
        for worker in self._workers:
            worker.stop()

    def _free(self, neural: bool) -> list[_Worker]:
        return [worker for worker in self._for_kind[neural] if worker.job is None]

    def _listen(self, worker: _Worker, task: Task, callback: Callback) -> Any | None:
        try:
            kind, content = worker.connection.recv()
        except (EOFError, OSError):
            worker.stop()
            worker.start()
            if worker.attempts == _ATTEMPTS:
                return WORKERS_DIED
            say("A worker died. Its task starts again.")
            worker.send(task)
            return None
        if kind == "error":
            raise content
        if kind == "done":
            return content
        deliver(content, callback)
        return None
