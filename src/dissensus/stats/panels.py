"""Who voted on each item and how, or what a model expects of each of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

ANYONE = ""  # in the place of a name that is not known


@dataclass(frozen=True, eq=False)
class Panels:
    """An entry per vote, item after item, so that thousands of annotators take no more room than a few."""

    sizes: np.ndarray  # entries per item
    annotators: np.ndarray  # a name per entry
    labels: np.ndarray  # a class index per entry: the vote, or a model's decision
    probabilities: np.ndarray | None = None  # (entries, classes), of a model
    attributes: pd.DataFrame | None = None  # indexed by name

    @classmethod
    def asking(cls, names: Sequence[str], items: int, attributes: pd.DataFrame | None = None) -> Self:
        """The same annotators on every item."""
        annotators = np.tile(np.array(names, dtype=object), items)
        return cls(np.full(items, len(names)), annotators, np.zeros(len(annotators), int), None, attributes)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        sizes, annotators, labels = (
            np.concatenate([vars(part)[name] for part in parts]) for name in ("sizes", "annotators", "labels")
        )
        given = [part.probabilities for part in parts if part.probabilities is not None]
        probabilities = np.concatenate(given) if len(given) == len(parts) else None
        tables = [part.attributes for part in parts if part.attributes is not None]
        attributes = pd.concat(tables).groupby(level=0).first() if tables else None
        return cls(sizes, annotators, labels, probabilities, attributes)

    @cached_property
    def items(self) -> np.ndarray:
        """The item of each entry."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @cached_property
    def starts(self) -> np.ndarray:
        return self.sizes.cumsum() - self.sizes

    def entries(self, rows: np.ndarray) -> np.ndarray:
        """Those of these items."""
        sizes = self.sizes[rows]
        return np.repeat(self.starts[rows] - (sizes.cumsum() - sizes), sizes) + np.arange(sizes.sum())

    def __getitem__(self, rows: np.ndarray) -> Self:
        kept = self.entries(rows)
        probabilities = None if self.probabilities is None else self.probabilities[kept]
        parts = self.sizes[rows], self.annotators[kept], self.labels[kept], probabilities
        return type(self)(*parts, self.attributes)

    def answered(self, probabilities: np.ndarray) -> Self:
        """With a model's output in the place of the votes."""
        return replace(self, labels=probabilities.argmax(axis=1), probabilities=probabilities)

    def by_item(self, values: np.ndarray) -> list[np.ndarray]:
        return np.split(values, self.starts[1:]) if len(self.sizes) else []

    def mean(self, values: np.ndarray) -> np.ndarray:
        """For each item, of a value or a row per entry."""
        sums = np.zeros((len(self.sizes), *values.shape[1:]))
        np.add.at(sums, self.items, values)
        return (sums.T / self.sizes).T

    def places_in(self, other: "Panels") -> np.ndarray:
        """For each entry, that of `other` for the same item and annotator, or -1."""
        if np.array_equal(self.sizes, other.sizes) and np.array_equal(self.annotators, other.annotators):
            return np.arange(len(self.labels))
        ours, theirs = (pd.MultiIndex.from_arrays([side.items, side.annotators]) for side in (self, other))
        firsts = np.flatnonzero(~theirs.duplicated())
        return np.r_[firsts, -1][theirs[firsts].get_indexer(ours)]

    def median_shares(self, ordinal: bool) -> np.ndarray:
        """The shares of each panel's votes that are closest to the real ones, on average.

        Closest by the Wasserstein distance on a scale, and else by the Manhattan distance. Both are absolute
        losses, so the mean of the probabilities is not the best answer. Votes count as independent.
        """
        assert self.probabilities is not None
        shares = np.empty((len(self.sizes), classes := self.probabilities.shape[1]))
        for size in np.unique(self.sizes):
            rows = np.flatnonzero(self.sizes == size)
            chances = self.probabilities[self.entries(rows)].reshape(len(rows), size, classes)
            reached = _at_least(chances.cumsum(axis=2).clip(max=1) if ordinal else chances)
            if ordinal:
                counts = np.diff((reached >= 0.5).sum(axis=1), axis=1, prepend=0)
            else:  # each vote goes to the class that is likeliest to have one more
                likeliest = (-reached.reshape(len(rows), -1)).argsort(axis=1, kind="stable")[:, :size]
                counts = np.eye(classes)[likeliest % classes].sum(axis=1)
            shares[rows] = counts / size
        return shares


def _at_least(chances: np.ndarray) -> np.ndarray:
    """From each vote's chance to count (items, votes, classes), the chance of at least 1, 2, ... that do."""
    reached = np.zeros((len(chances), chances.shape[1] + 1, chances.shape[2]))
    reached[:, 0] = 1
    for chance in chances.transpose(1, 0, 2):
        reached[:, 1:] += chance[:, None] * (reached[:, :-1] - reached[:, 1:])
    return reached[:, 1:]
