"""Chance-corrected agreement, from a table of votes per item (rows) and class (columns).

Items with fewer than two votes say nothing about agreement and are left out. An undefined figure is NaN.
"""

from typing import Literal

import numpy as np

from dissensus.stats.bootstrap import SEED
from dissensus.stats.significance import ALPHA

Level = Literal["nominal", "ordinal"]

FEWEST_ITEMS_FOR_INTERVAL = 20
_MOST_BLOCKS = 2000
_FEWEST_BLOCKS = 100
_CELLS_IN_MEMORY = 5_000_000


def krippendorff_alpha(counts: np.ndarray, level: Level = "nominal") -> float:
    """For the ordinal level, the columns are in the order of the scale."""
    return float(_alpha(_coincidences(_pairable(counts)[None]), level)[0])


def alpha_interval(
    counts: np.ndarray, level: Level = "nominal", resamples: int = 2000
) -> tuple[float, float]:
    """A percentile bootstrap over items, whatever their order.

    A large corpus is dealt at random into equal blocks, and the blocks are resampled. Sums over random
    blocks vary as sums over items do, so the interval is the same and its cost stops growing.
    """
    counts = _pairable(counts)
    items, classes = counts.shape
    if items < FEWEST_ITEMS_FOR_INTERVAL:
        return np.nan, np.nan
    random = np.random.default_rng(SEED)
    at_once = max(1, _CELLS_IN_MEMORY // classes**2)
    per_block = -(-items // int(np.clip(at_once, _FEWEST_BLOCKS, _MOST_BLOCKS)))
    blocks = -(-items // per_block)
    dealt = np.zeros((blocks * per_block, classes))
    places = np.empty(items, int)
    # Sorting by a random mix of the columns undoes the order of the rows, in one pass for any class count.
    places[np.argsort(counts @ random.random(classes))] = random.permutation(len(dealt))[:items]
    dealt[places] = counts
    coincidences = _coincidences(dealt.reshape(blocks, per_block, classes)).reshape(blocks, -1)

    alphas = []
    for done in range(0, resamples, at_once):
        drawn = random.multinomial(blocks, np.full(blocks, 1 / blocks), min(at_once, resamples - done))
        alphas.append(_alpha((drawn @ coincidences).reshape(-1, classes, classes), level))
    defined = np.concatenate(alphas)
    defined = defined[np.isfinite(defined)]
    # Resamples that never vary (every item unanimous, say) would claim a certainty that isn't there.
    if not len(defined) or np.ptp(defined) < 1e-12:
        return np.nan, np.nan
    low, high = np.quantile(defined, [ALPHA / 2, 1 - ALPHA / 2])
    return float(low), float(high)


def fleiss_kappa(counts: np.ndarray) -> float:
    """Defined only where the items have the same number of votes."""
    counts = _pairable(counts)
    if len(np.unique(counts.sum(axis=1))) != 1:
        return np.nan
    by_chance = float(np.square(counts.sum(axis=0) / counts.sum()).sum())
    return (pairwise_agreement(counts) - by_chance) / (1 - by_chance) if by_chance < 1 else np.nan


def pairwise_agreement(counts: np.ndarray) -> float:
    """The chance that two different votes on an item match, averaged over items."""
    counts = _pairable(counts)
    totals = counts.sum(axis=1)
    matching = np.einsum("ic,ic->i", counts, counts) - totals
    return float(np.mean(matching / (totals * (totals - 1)))) if len(counts) else np.nan


def _pairable(counts: np.ndarray) -> np.ndarray:
    counts = np.asarray(counts, dtype=float)
    enough = counts.sum(axis=1) >= 2
    return counts if enough.all() else counts[enough]


def _coincidences(blocks: np.ndarray) -> np.ndarray:
    """Krippendorff's coincidence matrix of each block of items. Rows of zeros are padding."""
    weighted = blocks / np.maximum(blocks.sum(axis=2, keepdims=True) - 1, 1)
    matrices = weighted.transpose(0, 2, 1) @ blocks
    diagonal = np.arange(blocks.shape[2])
    matrices[:, diagonal, diagonal] -= weighted.sum(axis=1)  # a vote isn't paired with itself
    return matrices


def _alpha(coincidences: np.ndarray, level: Level) -> np.ndarray:
    totals = coincidences.sum(axis=2)
    if level == "ordinal":
        midranks = totals.cumsum(axis=1) - totals / 2
        distances = np.square(midranks[:, :, None] - midranks[:, None, :])
    else:
        distances = np.broadcast_to(1 - np.eye(totals.shape[1]), coincidences.shape)
    observed = np.einsum("bck,bck->b", coincidences, distances)
    expected = np.einsum("bc,bck,bk->b", totals, distances, totals)
    return 1 - (totals.sum(axis=1) - 1) * observed / np.where(expected > 0, expected, np.nan)
