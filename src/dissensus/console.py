"""Progress for people. It goes to standard error, so that standard output stays free for results."""

import time
from collections import defaultdict
from typing import Self

from rich.console import Console
from rich.status import Status
from rich.text import Text

_console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
_SECONDS_BETWEEN_LINES = 30


def say(message: str) -> None:
    _console.print(message)


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5_400 else f"{seconds / 3_600:.1f} h"


class Workload:
    """Counts fits, and estimates the time left from each model's seconds per training item."""

    def __init__(self) -> None:
        self._waiting: dict[str, int] = defaultdict(int)
        self._timed: dict[str, tuple[float, int]] = {}
        self._done = self.total = 0

    def add(self, model: str, items: int, fits: int) -> None:
        self._waiting[model] += items * fits
        self.total += fits

    def finish(self, model: str, items: int, seconds: float, outcome: str, at_a_time: int = 1) -> None:
        self._done += 1
        self._waiting[model] -= items
        spent, covered = self._timed.get(model, (0, 0))
        self._timed[model] = spent + seconds, covered + items
        line = f"[{self._done}/{self.total}] {outcome} ({duration(seconds)})"
        if self._done < self.total:
            left = sum(
                self._waiting[name] * spent / covered for name, (spent, covered) in self._timed.items()
            )
            untimed = any(waiting and name not in self._timed for name, waiting in self._waiting.items())
            line += f"; {'at least' if untimed else 'about'} {duration(left / at_a_time)} left"
        say(line)


class LiveLine:
    """A line that changes in a terminal; a line now and then in a log, or where it is not `live`."""

    def __init__(self, name: str, live: bool = True) -> None:
        self.name, self._live = name, live and _console.is_terminal
        self._status = Status(Text(name), console=_console)
        self._started = self._last_line = time.monotonic()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def start(self) -> None:
        if self._live:
            self._status.start()

    def stop(self) -> None:
        self._status.stop()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def show(self, news: str) -> None:
        if self._live:
            self._status.update(Text(f"{self.name}: {news}"))
        elif time.monotonic() - self._last_line >= _SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            say(f"  {self.name}: {news}")

    def count(self, unit: str, done: int, total: int) -> None:
        left = self.seconds * (total - done) / done
        self.show(f"{unit} {done:,} of {total:,}, up to {duration(left)} left")
