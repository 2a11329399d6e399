"""How far the scoring is, and what it found."""

from collections import Counter

import pandas as pd

from dissensus.console import LiveLine, duration
from dissensus.errors import listing


class Progress(LiveLine):
    """A stream does not know its length, so no time left is shown."""

    def __init__(self) -> None:
        super().__init__("Scoring")
        self.rows = self.without_text = self.with_line_breaks = self.strangers = 0
        self.to_review: int | None = None  # a model may have no review rule
        self.labels: Counter[str] = Counter()

    def add(self, texts: pd.Series, answers: pd.DataFrame, fields: int = 1) -> None:
        self.rows += len(answers)
        self.without_text += int((texts == "").sum())
        self.with_line_breaks += int((texts.str.count("\n") >= fields).sum())
        self.labels.update(answers["label"].tolist())
        if "needs_review" in answers:
            self.to_review = (self.to_review or 0) + int(answers["needs_review"].sum())
        self.show(f"{self.rows:,} rows in {duration(self.seconds)}")

    def summary(self) -> list[str]:
        """A line for each finding."""
        if not self.rows:
            return []
        lines = [f"Labels: {listing(f'{name} ({count:,})' for name, count in self.labels.most_common())}"]
        if self.to_review is not None:
            lines.append(f"Need review: {self.to_review:,} ({self.to_review / self.rows:.1%})")
        if self.strangers:
            lines.append(f"For an annotator whom the model does not know: {self.strangers:,}")
        if self.without_text:
            lines.append(f"Without a text: {self.without_text:,}")
        if self.with_line_breaks:  # a stray quotation mark can join rows into one
            lines.append(f"Texts of several lines: {self.with_line_breaks:,}")
        return lines
