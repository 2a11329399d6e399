"""The workers of a Dask cluster. They need this package, and neither the stores nor the corpus's files."""

import logging
import pickle
import queue
import time
import uuid
import warnings
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any

from distributed import Client, Future, KilledWorker, get_worker
from distributed.comm import get_address_host_port

from dissensus.console import say
from dissensus.errors import InputError
from dissensus.models.base import Callback
from dissensus.tuning.pools.base import WORKERS_DIED, Pool
from dissensus.tuning.pools.worker import News, deliver, work
from dissensus.tuning.task import CallbackError, Task
from dissensus.version import code_digest

_POLL_SECONDS = 0.1
_SECONDS_BETWEEN_COUNTS = 5


class ClusterPool(Pool):
    remote = True

    def __init__(self, address: str) -> None:
        self._address = address
        try:
            get_address_host_port(address)  # a client with a malformed address hangs when the process ends
            self._client = Client(address, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"--scheduler: no Dask scheduler answers at {address} ({error}). "
                "Give the address that it printed, such as tcp://127.0.0.1:8786."
            ) from None
        self._topic = f"dissensus-{uuid.uuid4().hex}"
        self._news: queue.Queue[tuple[float, tuple[str, News]]] = queue.Queue()
        self._client.subscribe_topic(self._topic, self._news.put)
        self._running: dict[str, tuple[Future, Task, Callback]] = {}
        self._workers = -1
        self._count_workers()

    @property
    def size(self) -> int:
        return max(1, self._workers)

    def has_room(self, neural: bool) -> bool:
        return len(self._running) < self.size

    def submit(self, task: Task, callback: Callback) -> None:
        self._check_connection()
        key = f"{type(task).__name__}-{uuid.uuid4().hex}"
        sealed = pickle.dumps(task)  # or the scheduler would open it, and Dask would look inside
        with warnings.catch_warnings():
            # Data that is scattered in advance would die with the worker that holds it.
            warnings.filterwarnings("ignore", "Sending large graph")
            future = self._client.submit(_work, sealed, key, self._topic, code_digest(), key=key)
        self._running[key] = future, task, callback

    def next_done(self) -> tuple[Task, Any] | None:
        while True:
            self._check_connection()
            for key, (future, task, callback) in self._running.items():
                if future.done():
                    del self._running[key]
                    return task, _result(future, callback)
            with suppress(queue.Empty):
                _, (key, news) = self._news.get(timeout=_POLL_SECONDS)
                if key in self._running:
                    deliver(news, self._running[key][2])
            if time.monotonic() - self._counted > _SECONDS_BETWEEN_COUNTS:
                self._count_workers()
                if self.has_room(True):
                    return None

    def close(self) -> None:
        # A client that is trying to reconnect logs a traceback for being closed.
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
        self._client.close()

    def _count_workers(self) -> None:
        before, self._workers, self._counted = self._workers, len(self._client.nthreads()), time.monotonic()
        if before and not self._workers:
            say(f"Waiting for a worker to join {self._address}")

    def _check_connection(self) -> None:
        if self._client.status != "running" or any(job[0].cancelled() for job in self._running.values()):
            raise ConnectionError(f"the Dask scheduler at {self._address} is gone, or cancelled a trial")


def _result(future: Future, callback: Callback) -> Any:
    try:
        result, curves = future.result()
    except KilledWorker:
        return WORKERS_DIED
    except (CancelledError, CallbackError):
        raise ConnectionError("the Dask cluster lost touch with a trial") from None
    for news in curves:
        deliver(news, callback)
    return result


def _work(sealed: bytes, key: str, topic: str, code: str) -> tuple[Any, list[News]]:
    worker = get_worker()
    if code != code_digest():
        raise InputError(
            f"the worker {worker.address} has other Dissensus code than this command. "
            "Install the same version on every machine."
        )

    def send(news: News) -> None:
        if worker.state.tasks[key].state == "cancelled":
            raise ConnectionError("the command that asked for this trial is gone")
        worker.log_event(topic, (key, news))

    return work(pickle.loads(sealed), send)
