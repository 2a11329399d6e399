"""An attribute of annotators as a few groups, read the same way in training, in use and in a report."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
import pandas as pd

from dissensus.corpus.columns import as_categories

_MOST_NUMBERS, _BANDS = 8, 4
_MOSTLY = 0.8
_MISSING = ("", "nan", "n/a", "null")


@dataclass(frozen=True)
class Grouping:
    names: list[str]
    edges: list[float]  # between the bands of a number such as age; empty for categories

    @classmethod
    def learn(cls, values: pd.Series, least: int = 2) -> Self:
        """`values` has one per annotator. A category needs `least` of them."""
        known = as_categories(values).loc[lambda found: ~found.isin(_MISSING)]
        numbers = pd.to_numeric(known, errors="coerce").loc[np.isfinite]
        if numbers.nunique() > _MOST_NUMBERS and len(numbers) >= _MOSTLY * len(known):
            edges = np.unique(np.quantile(numbers, np.arange(1, _BANDS) / _BANDS, method="lower")).tolist()
            inner = (f"over {low:g} up to {high:g}" for low, high in pairwise(edges))
            return cls([f"up to {edges[0]:g}", *inner, f"over {edges[-1]:g}"], edges)
        counts = known.value_counts()
        return cls(sorted(counts.index[counts >= least]), [])

    def codes(self, values: pd.Series) -> np.ndarray:
        """The group of each value, or -1."""
        if not self.edges:
            return pd.Index(self.names).get_indexer(as_categories(values))
        numbers = pd.to_numeric(as_categories(values), errors="coerce").to_numpy(float)
        return np.where(np.isfinite(numbers), np.searchsorted(self.edges, numbers), -1)
