"""How far the scoring is, and what it found."""

import time
from collections import Counter

import pandas as pd
from rich.console import Console
from rich.status import Status

from dissensus.console import duration, say
from dissensus.errors import listing

_SECONDS_BETWEEN_LINES = 10


class Progress:
    """A live line in a terminal, and a line now and then in a log. A stream does not know its length."""

    def __init__(self) -> None:
        self.rows = self.without_text = self.with_line_breaks = 0
        self.to_review: int | None = None  # a model may have no review rule
        self.labels: Counter[str] = Counter()
        self._status = Status("Scoring", console=Console(stderr=True))
        self._started = self._last_line = time.monotonic()

    def __enter__(self) -> "Progress":
        if self._status.console.is_terminal:
            self._status.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._status.stop()

    def count(self, texts: pd.Series, answers: pd.DataFrame) -> None:
        self.rows += len(answers)
        self.without_text += int((texts == "").sum())
        self.with_line_breaks += int(texts.str.contains("\n", regex=False).sum())
        self.labels.update(answers["label"].tolist())
        if "needs_review" in answers:
            self.to_review = (self.to_review or 0) + int(answers["needs_review"].sum())
        now = time.monotonic()
        line = f"Scored {self.rows:,} rows in {duration(now - self._started)}"
        if self._status.console.is_terminal:
            self._status.update(line)
        elif now - self._last_line >= _SECONDS_BETWEEN_LINES:
            self._last_line = now
            say(line)

    def summary(self) -> list[str]:
        """A line for each finding."""
        if not self.rows:
            return []
        lines = [f"Labels: {listing(f'{name} ({count:,})' for name, count in self.labels.most_common())}"]
        if self.to_review is not None:
            lines.append(f"Need review: {self.to_review:,} ({self.to_review / self.rows:.1%})")
        if self.without_text:
            lines.append(f"Without a text: {self.without_text:,}")
        if self.with_line_breaks:  # a stray quotation mark can join rows into one
            lines.append(f"Texts of several lines: {self.with_line_breaks:,}")
        return lines
