"""An explanation against the tokens that annotators marked, in one post."""

import numpy as np

from dissensus.stats.statistic import ratio


def token_f1(marked: np.ndarray, picked: np.ndarray) -> float:
    return float(2 * (marked & picked).sum() / (marked.sum() + picked.sum()))


def chance_token_f1(marked: np.ndarray, picked: np.ndarray) -> float:
    """The expected F1 of as many tokens, picked at random."""
    return float(2 * picked.sum() * marked.mean() / (marked.sum() + picked.sum()))


def average_precision(marked: np.ndarray, weights: np.ndarray) -> float:
    """The area under the precision-recall curve, in steps.

    Tied tokens count as if they came in a random order. Many have a weight of exactly 0, and the trapezoid
    rule would reward that while scikit-learn's steps would punish it.
    """
    _, level, sizes = np.unique(-weights, return_inverse=True, return_counts=True)
    hits = np.bincount(level, marked)
    # For each rank: the tokens and hits of higher weights, and the size and hits of its own tie.
    ahead, hits_ahead, size, hit = (
        np.repeat(values, sizes) for values in (sizes.cumsum() - sizes, hits.cumsum() - hits, sizes, hits)
    )
    ranks = np.arange(1, len(marked) + 1)
    hits_so_far = hits_ahead + 1 + (ranks - ahead - 1) * np.nan_to_num(ratio(hit - 1, size - 1))
    return float((hit / size * hits_so_far / ranks).sum() / marked.sum())


def chance_average_precision(marked: np.ndarray) -> float:
    """That of a random order. In a short post it lies well above the share of marked tokens."""
    return average_precision(marked, np.zeros(len(marked)))
