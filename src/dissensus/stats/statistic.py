"""A statistic as a function of sums over items, so that a resample costs one matrix product."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse


def ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """NaN where the denominator is 0."""
    return numerator / np.where(denominator == 0, np.nan, denominator)


@dataclass(frozen=True)
class Statistic:
    terms: sparse.csr_array  # (terms, items): what each item adds to each sum
    finish: Callable[[np.ndarray], np.ndarray]  # from (terms, resamples) sums to a value per resample

    def __call__(self, weights: np.ndarray) -> np.ndarray:
        """The statistic under each column of the (items, resamples) `weights`."""
        return self.finish(self.terms @ weights)

    @property
    def value(self) -> float:
        return float(self(np.ones((self.terms.shape[1], 1)))[0])


@dataclass(frozen=True)
class RankStatistic:
    """One that goes by the order of the items, and so is no function of sums."""

    compute: Callable[[np.ndarray], np.ndarray]  # from whole-number weights to several statistics' values
    row: int = 0

    def __call__(self, weights: np.ndarray) -> np.ndarray:
        return self.compute(weights)[self.row]


def stack_terms(terms: Sequence[np.ndarray]) -> sparse.csr_array:
    return sparse.csr_array(np.array(terms, dtype=float))


def binned_terms(bins: np.ndarray, count: int, values: np.ndarray | float = 1.0) -> sparse.csr_array:
    """A term per bin, to which each of its items adds its value. Items in a negative bin add nothing."""
    items = np.flatnonzero(bins >= 0)
    added = np.broadcast_to(values, bins.shape)[items].astype(float)
    return sparse.csr_array((added, (bins[items], items)), shape=(count, len(bins)))


def mean(values: np.ndarray, among: np.ndarray | None = None) -> Statistic:
    """The mean of `values`. `among` is a mask of the items that count, or a weight for each."""
    among = np.ones(len(values)) if among is None else among
    return Statistic(stack_terms([np.where(among, values * among, 0), among]), lambda sums: ratio(*sums))


def difference(first: Statistic, second: Statistic) -> Statistic:
    cut = first.terms.shape[0]
    return Statistic(
        sparse.vstack([first.terms, second.terms], format="csr"),
        lambda sums: first.finish(sums[:cut]) - second.finish(sums[cut:]),
    )


def correlation(x: np.ndarray, y: np.ndarray) -> Statistic:
    """Pearson's r; NaN where either side is constant."""

    def finish(sums: np.ndarray) -> np.ndarray:
        mean_x, mean_y, mean_xx, mean_yy, mean_xy = ratio(sums[1:], sums[0])
        variances = np.array([mean_xx - mean_x**2, mean_yy - mean_y**2])
        variances[variances < 1e-12] = 0  # what is left of a constant after rounding
        return ratio(mean_xy - mean_x * mean_y, np.sqrt(variances.prod(axis=0)))

    return Statistic(stack_terms([np.ones(len(x)), x, y, x * x, y * y, x * y]), finish)


def mean_of_defined(values: np.ndarray) -> np.ndarray:
    return ratio(np.nansum(values, axis=0), (~np.isnan(values)).sum(axis=0))
