"""Stratified bootstrap resamples, held as how often each item was drawn."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache
from statistics import NormalDist
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
from scipy import sparse

from dissensus.cores import one_blas_thread
from dissensus.stats.statistic import RankStatistic, Statistic

RESAMPLES = 1000
SEED = 0
_Z = NormalDist().inv_cdf(0.975)
LEAST_GROUPS = 20  # resampling fewer gives intervals that are far too narrow
_LEAST_PER_STRATUM = 5
_BLOCK_CELLS = 256_000  # a block of weights fits the processor's cache
_KEPT_CELLS = 40_000_000  # above this, weights are drawn again for each use
_DENSE_TERMS = 100  # up to this many, a dense product beats a sparse one

Key = TypeVar("Key")


class Estimate(NamedTuple):
    """A value with its 95% confidence interval. NaN stands for undefined."""

    value: float
    low: float
    high: float

    def __neg__(self) -> "Estimate":
        return Estimate(-self.value, -self.high, -self.low)


def estimate(draws: np.ndarray, share_of: int | None = None) -> Estimate:
    """The one rule for intervals: percentiles of what `Bootstrap.draws` returns, where it is defined.

    Resampling is too sure of a share near 0 or 1, so that of `share_of` items is widened to Wilson's
    interval. Any other figure that no resample moves is not certain for that, and gets no interval.
    """
    value, defined = float(draws[0]), draws[1:][~np.isnan(draws[1:])]
    if np.isnan(value) or not len(defined):
        return Estimate(value, np.nan, np.nan)
    ends = [*np.percentile(defined, [2.5, 97.5]).tolist(), *(wilson(value, share_of) if share_of else ())]
    return with_width(value, float(min(ends)), float(max(ends)))


def with_width(value: float, low: float, high: float) -> Estimate:
    return Estimate(value, low, high) if high - low > 1e-9 else Estimate(value, np.nan, np.nan)


def wilson(share: Any, size: Any) -> tuple[Any, Any]:
    """Of numbers or arrays. SciPy's comes with an exact test, which is too slow for thousands of shares."""
    pull = _Z**2 / size
    centre = (share + pull / 2) / (1 + pull)
    reach = (pull * share * (1 - share) + pull**2 / 4) ** 0.5 / (1 + pull)
    return np.maximum(centre - reach, 0.0), np.minimum(centre + reach, 1.0)


def sampling_units(size: int, groups: np.ndarray | None) -> np.ndarray:
    """Number what is drawn as one: a group, or an item that has none."""
    if groups is None:
        return np.arange(size)
    codes = pd.factorize(np.asarray(groups, dtype=object))[0]
    return pd.factorize(np.where(codes < 0, size + np.arange(size), codes))[0]


def too_few_groups(groups: np.ndarray | None) -> bool:
    return groups is not None and len(np.unique(sampling_units(len(groups), groups))) < min(
        LEAST_GROUPS, len(groups)
    )


class Bootstrap:
    """Every statistic drawn from one Bootstrap sees the same resamples, so their differences are paired.

    With `groups`, whole groups are drawn, each in the stratum that most of its items are in. Too few
    groups give no resamples, and so undefined intervals.
    """

    def __init__(
        self, strata: np.ndarray, groups: np.ndarray | None = None, count: int = RESAMPLES, seed: int = SEED
    ) -> None:
        self._count, self._seed = 0 if too_few_groups(groups) else count, seed
        self._units = sampling_units(len(strata), groups)
        self._strata = _strata_of_units(self._units, pd.factorize(np.asarray(strata))[0])
        self._kept = list(self._draw_weights()) if len(strata) * count <= _KEPT_CELLS else None

    def weights(self) -> Iterator[np.ndarray]:
        """Blocks of (items, resamples) counts. The very first column is the sample itself."""
        return self._draw_weights() if self._kept is None else iter(self._kept)

    def apply(self, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """A function of the weights, for the sample and then for each resample along the last axis."""
        with one_blas_thread():
            return np.concatenate([function(block) for block in self.weights()], axis=-1)

    def draws_of(self, statistics: Mapping[Key, Statistic | RankStatistic]) -> dict[Key, np.ndarray]:
        """Each statistic of the sample and then of each resample. What they share is computed once."""
        shared = {id(s.terms): s.terms for s in statistics.values() if isinstance(s, Statistic)}
        sums, ranks = {}, cache(self.apply)
        if shared:
            stacked = sparse.vstack(list(shared.values()), format="csr")
            terms = stacked.toarray() if stacked.shape[0] <= _DENSE_TERMS else stacked
            ends = np.cumsum([part.shape[0] for part in shared.values()])
            sums = dict(
                zip(shared, np.split(self.apply(lambda w: terms @ w.astype(float)), ends[:-1]), strict=True)
            )
        return {
            key: s.finish(sums[id(s.terms)]) if isinstance(s, Statistic) else ranks(s.compute)[s.row]
            for key, s in statistics.items()
        }

    def draws(self, statistic: Statistic | RankStatistic) -> np.ndarray:
        return self.draws_of({None: statistic})[None]

    def _draw_weights(self) -> Iterator[np.ndarray]:
        random = np.random.default_rng(self._seed)
        units = len(self._strata)
        members = [np.flatnonzero(self._strata == stratum) for stratum in np.unique(self._strata)]
        step = 16 * max(1, _BLOCK_CELLS // (16 * max(len(self._units), 1)))
        for start in range(0, self._count + 1, step):
            width = min(step, self._count + 1 - start)
            counts = np.empty((units, width), dtype=np.uint16)
            for stratum in members:
                cells = random.integers(len(stratum), size=(len(stratum), width)) * width + np.arange(width)
                counts[stratum] = np.bincount(cells.ravel(), minlength=cells.size).reshape(cells.shape)
            if start == 0:
                counts[:, 0] = 1
            yield counts if units == len(self._units) else counts[self._units]


def _strata_of_units(units: np.ndarray, strata: np.ndarray) -> np.ndarray:
    if not len(units) or units.max() + 1 == len(units):
        return strata
    counts = np.zeros((units.max() + 1, strata.max() + 1), dtype=np.int32)
    np.add.at(counts, (units, strata), 1)
    leading = counts.argmax(axis=1)
    # A group that is nearly alone in its stratum would be in every resample.
    sparse_stratum = np.unique(leading, return_counts=True)[1].min() < _LEAST_PER_STRATUM
    return np.zeros_like(leading) if sparse_stratum else leading
