"""Signs of life in a store that several machines share.

A pre-empted job may come back in a new home, which cannot tell from a lock that the old one is dead.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

_PREFIX = "alive."
_SECONDS_BETWEEN_BEATS = 60
SECONDS_UNTIL_DEAD = 600


@contextmanager
def beating(client: MlflowClient, experiment_id: str, home_id: str) -> Iterator[None]:
    stopped = threading.Event()

    def beat() -> None:
        client.set_experiment_tag(experiment_id, _PREFIX + home_id, str(round(time.time())))

    def keep_beating() -> None:
        while not stopped.wait(_SECONDS_BETWEEN_BEATS):
            with suppress(MlflowException):
                beat()

    beat()
    threading.Thread(target=keep_beating, daemon=True).start()
    try:
        yield
    finally:
        stopped.set()
    forget(client, experiment_id, home_id)


def dead_homes(client: MlflowClient, experiment_id: str) -> list[str]:
    tags = client.get_experiment(experiment_id).tags
    beats = {name.removeprefix(_PREFIX): value for name, value in tags.items() if name.startswith(_PREFIX)}
    return [home for home, last in beats.items() if time.time() - int(last) > SECONDS_UNTIL_DEAD]


def forget(client: MlflowClient, experiment_id: str, home_id: str) -> None:
    with suppress(MlflowException):  # another home may have been quicker
        client.delete_experiment_tag(experiment_id, _PREFIX + home_id)
