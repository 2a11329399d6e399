"""Tests of differences, and their correction for multiplicity."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.stats import chi2_contingency, mannwhitneyu

from dissensus.stats.bootstrap import SEED, sampling_units
from dissensus.stats.statistic import Statistic, binned_terms

ALPHA = 0.05
SWAPS = 9999
_BLOCK_CELLS = 500_000
_SMALLEST_EXPECTED_COUNT = 5  # below it, the chi-square distribution is a poor approximation


class ChiSquare(NamedTuple):
    statistic: float
    df: int
    p: float
    cramers_v: float
    reliable: bool


def paired_test(
    first: Statistic, second: Statistic, groups: np.ndarray | None = None, swaps: int = SWAPS
) -> float:
    """The two-sided p-value of a permutation test on one statistic of two models on the same items.

    If the models are interchangeable, swapping their answers on any item (or group) changes nothing.
    """
    units = sampling_units(first.terms.shape[1], groups)
    changes = (second.terms - first.terms) @ binned_terms(units, units.max() + 1).T
    changes = changes[:, np.unique(changes.nonzero()[1])].toarray()  # where both agree, a swap does nothing
    sums = [statistic.terms.sum(axis=1)[:, None] for statistic in (first, second)]

    def difference(swapped: np.ndarray) -> np.ndarray:
        moved = changes @ swapped.astype(float)
        return first.finish(sums[0] + moved) - second.finish(sums[1] - moved)

    return swap_test(difference, changes.shape[1], swaps)


def swap_test(difference: Callable[[np.ndarray], np.ndarray], units: int, swaps: int) -> float:
    """`difference` takes a (units, swaps) table with a 1 for each unit whose two answers change places."""
    if np.isnan(observed := abs(difference(np.zeros((units, 1), np.uint8))[0])):
        return np.nan
    random, step, differences = np.random.default_rng(SEED), max(64, _BLOCK_CELLS // max(units, 1)), []
    for start in range(0, swaps, step):
        width = min(step, swaps - start)
        coins = random.integers(256, size=(units, -(-width // 8)), dtype=np.uint8)
        differences.append(difference(np.unpackbits(coins, axis=1, count=width)))
    swapped = np.abs(np.concatenate(differences))
    return float((1 + (swapped >= observed - 1e-12).sum()) / (1 + (~np.isnan(swapped)).sum()))


def holm(p_values: Sequence[float]) -> np.ndarray:
    """Holm's adjusted p-values. A NaN is no test: it stays, and costs the others nothing."""
    adjusted = np.array(p_values, dtype=float)
    order = np.argsort(adjusted)[: (~np.isnan(adjusted)).sum()]
    adjusted[order] = np.minimum(np.maximum.accumulate(adjusted[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted


def mann_whitney(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """U of the first sample and the two-sided p-value; NaN if a sample is empty."""
    if not len(first) or not len(second):
        return np.nan, np.nan
    if np.ptp(np.concatenate([first, second]).astype(float)) == 0:
        return len(first) * len(second) / 2, 1.0
    result = mannwhitneyu(first.astype(float), second.astype(float), alternative="two-sided")
    return float(result.statistic), float(result.pvalue)


def equal_shares_test(parts: np.ndarray, wholes: np.ndarray) -> ChiSquare | None:
    """Pearson's, without continuity correction. None where there is nothing to compare."""
    table = np.column_stack([parts, wholes - parts])[wholes > 0]
    if len(table) < 2 or not table.any(axis=0).all():
        return None
    test = chi2_contingency(table, correction=False)
    reliable = bool(test.expected_freq.min() >= _SMALLEST_EXPECTED_COUNT)
    return ChiSquare(test.statistic, test.dof, test.pvalue, np.sqrt(test.statistic / table.sum()), reliable)
