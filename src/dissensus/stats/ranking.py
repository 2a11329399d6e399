"""Statistics of a ranking under many item weights at once, sorting only once.

Weights are whole numbers, items by resamples.
"""

from itertools import permutations

import numpy as np

from dissensus.stats.statistic import binned_terms, mean_of_defined, ratio


def running_sums(weights: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Over the items in `order`, after a row of zeros."""
    # They take most of the time. Counts are never negative, so two resamples can share a 64-bit word.
    width = weights.shape[1]
    running = np.zeros((len(order) + 1, width + width % 2), dtype=np.uint32)
    running[1:, :width] = weights.take(order, axis=0)
    np.cumsum(running.view(np.uint64), axis=0, out=running.view(np.uint64))
    return running[:, :width]


class Wins:
    """For each of some items, the weight of its pairs with rivals of a lower score. A tie counts half."""

    def __init__(self, scores: np.ndarray, own: np.ndarray, rivals: np.ndarray) -> None:
        self.items = np.flatnonzero(own)
        self._rivals = np.flatnonzero(rivals)[np.argsort(scores[rivals])]
        self._ends = [np.searchsorted(scores[self._rivals], scores[own], side) for side in ("left", "right")]

    def __call__(self, weights: np.ndarray, kept: str = "ib") -> np.ndarray:
        running = running_sums(weights, self._rivals)
        beaten = running.take(self._ends[0], axis=0) + running.take(self._ends[1], axis=0)
        return np.einsum(f"ib,ib->{kept}", weights.take(self.items, axis=0), beaten, dtype=float) / 2

    def total(self, weights: np.ndarray) -> np.ndarray:
        return self(weights, "b")


class Auc:
    """Macro one-vs-rest and one-vs-one AUC, as two rows, over the classes that occur among the labels."""

    def __init__(self, labels: np.ndarray, probabilities: np.ndarray) -> None:
        size = probabilities.shape[1]
        self._members = binned_terms(labels, size).astype(np.uint32)
        self._wins = [
            Wins(probabilities[:, a], labels == a, labels == b) for a, b in permutations(range(size), 2)
        ]

    def __call__(self, weights: np.ndarray) -> np.ndarray:
        support = (self._members @ weights).astype(float)
        wins = np.array([pair.total(weights) for pair in self._wins]).reshape(
            len(support), -1, weights.shape[1]
        )
        others = np.array([np.delete(support, own, axis=0) for own in range(len(support))])
        against_rest = ratio(wins.sum(axis=1), support * others.sum(axis=1))
        against_one = ratio(wins, support[:, None] * others).reshape(-1, weights.shape[1])
        return np.stack([mean_of_defined(against_rest), mean_of_defined(against_one)])


class AveragePrecision:
    """The area under the precision-recall curve in steps, as in scikit-learn; one row."""

    def __init__(self, positive: np.ndarray, scores: np.ndarray) -> None:
        self._falling = np.argsort(-scores)
        self._positives = self._falling[positive[self._falling]]
        own = -scores[self._positives]
        self._decided, self._hits = (
            np.searchsorted(ranked, own, "right") for ranked in (-scores[self._falling], own)
        )

    def __call__(self, weights: np.ndarray) -> np.ndarray:
        hits, decided = running_sums(weights, self._positives), running_sums(weights, self._falling)
        precision = hits.take(self._hits, axis=0) / np.maximum(decided.take(self._decided, axis=0), 1)
        return ratio(np.einsum("ib,ib->b", weights.take(self._positives, axis=0), precision), hits[-1])[None]
