"""The start of a local worker process. It imports nothing heavy before its limits are set."""

import multiprocessing
import os
import signal
import threading
from multiprocessing.connection import Connection


def serve(connection: Connection, environment: dict[str, str]) -> None:
    os.environ.update(environment)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the parent too, which decides
    threading.Thread(target=_end_with_parent, daemon=True).start()
    from dissensus.tuning.pools.worker import work

    try:
        while True:
            task = connection.recv()
            try:
                answer = "done", work(task, lambda news: connection.send(("news", news)))[0]
            except Exception as error:
                answer = "error", error
            connection.send(answer)
    except (EOFError, ConnectionError):
        os._exit(1)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
