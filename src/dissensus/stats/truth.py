"""What predictions are scored against: the votes on some items, and the labels that follow from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from dissensus.stats.bootstrap import Bootstrap
from dissensus.stats.panels import Panels

NO_LABEL = -1


@dataclass(frozen=True)
class Tally:
    """Votes per item (rows) and class (columns)."""

    counts: np.ndarray

    @property
    def totals(self) -> np.ndarray:
        return self.counts.sum(axis=1)

    @property
    def shares(self) -> np.ndarray:
        return self.counts / self.totals[:, None]

    @property
    def tied(self) -> np.ndarray:
        """No single class has the most votes."""
        return (self.counts == self.counts.max(axis=1, keepdims=True)).sum(axis=1) > 1

    @property
    def majority(self) -> np.ndarray:
        """One class has more than half of the votes."""
        return 2 * self.counts.max(axis=1) > self.totals

    @property
    def disagreed(self) -> np.ndarray:
        """More than one class has a vote."""
        return (self.counts > 0).sum(axis=1) > 1

    @property
    def unanimous(self) -> np.ndarray:
        """Two votes or more, all for one class. An item with one vote is neither this nor disagreed."""
        return (self.totals >= 2) & ~self.disagreed

    @property
    def plurality(self) -> np.ndarray:
        """The index of the most-voted class, or NO_LABEL for a tie."""
        return np.where(self.tied, NO_LABEL, self.counts.argmax(axis=1))


@dataclass(frozen=True, eq=False)
class Truth:
    """An item without a label, such as a tie, counts only in the scores against the votes."""

    classes: tuple[str, ...]
    labels: np.ndarray  # a class index per item, or NO_LABEL
    votes: Tally
    groups: np.ndarray | None = None  # items of one group are resampled together
    ordinal: bool = False  # the classes are in the order of a scale
    panels: Panels | None = None  # the same votes one by one, where it is known who cast them

    @classmethod
    def of(cls, labels: np.ndarray, classes: Sequence[str], groups: np.ndarray | None = None) -> Self:
        """From labels alone, each of which then counts as one vote."""
        labels = np.asarray(labels, dtype=int)
        return cls(tuple(classes), labels, Tally(np.eye(len(classes))[labels]), groups)

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: np.ndarray) -> Self:
        groups = None if self.groups is None else self.groups[rows]
        votes, panels = Tally(self.votes.counts[rows]), self.panels and self.panels[rows]
        return replace(self, labels=self.labels[rows], votes=votes, groups=groups, panels=panels)

    def labelling(self, kept: np.ndarray) -> Self:
        """The same items, with a label only for those that a condition keeps."""
        return replace(self, labels=np.where(kept, self.labels, NO_LABEL))

    @cached_property
    def rows(self) -> np.ndarray:
        """The positions of the items that have a label."""
        return np.flatnonzero(self.labels != NO_LABEL)

    @cached_property
    def labelled(self) -> Self:
        return self if len(self.rows) == len(self) else self[self.rows]

    @property
    def class_sizes(self) -> np.ndarray:
        """How many items have each label."""
        return np.bincount(self.labels[self.rows], minlength=len(self.classes))

    @cached_property
    def bootstrap(self) -> Bootstrap:
        """Stratified by label or, where some items have none, by most-voted class."""
        return Bootstrap(self.labels if self.labelled is self else self.votes.plurality, self.groups)
