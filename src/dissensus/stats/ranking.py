"""The area under the ROC curve under many item weights at once, sorting only once."""

from itertools import permutations

import numpy as np

from dissensus.stats.statistic import mean_of_defined, ratio


class Auc:
    """Macro one-vs-rest and one-vs-one AUC over the classes that occur among the labels.

    Both follow from one count for each two classes: how often an item of the first outranks an item of
    the second on the first's probability, with ties as a half.
    """

    def __init__(self, labels: np.ndarray, probabilities: np.ndarray) -> None:
        self._size = probabilities.shape[1]
        members = [np.flatnonzero(labels == label) for label in range(self._size)]
        self._pairs = []
        for own, other in permutations(range(self._size), 2):
            scores = probabilities[:, own]
            rivals = members[other][np.argsort(scores[members[other]], kind="stable")]
            below = np.searchsorted(scores[rivals], scores[members[own]], "left")
            up_to = np.searchsorted(scores[rivals], scores[members[own]], "right")
            self._pairs.append((own, other, members[own], rivals, below, up_to))

    def __call__(self, weights: np.ndarray) -> np.ndarray:
        """Two rows, one-vs-rest and one-vs-one, for the (items, resamples) whole-number `weights`."""
        width = weights.shape[1]
        # Running sums take most of the time. Counts are small and never negative, so several resamples can
        # share a 64-bit word and be added as one, with no carry from one to the next.
        small = 2 * weights.sum(axis=0, dtype=np.uint32).max() <= np.iinfo(np.uint16).max
        counts: np.ndarray = np.zeros(
            (len(weights), width + -width % 4), dtype=np.uint16 if small else np.uint32
        )
        counts[:, :width] = weights
        wins = np.zeros((self._size, self._size, counts.shape[1]))
        support = np.zeros(wins.shape[1:])
        for own, other, items, rivals, below, up_to in self._pairs:
            running = np.zeros((len(rivals) + 1, counts.shape[1]), dtype=counts.dtype)
            np.cumsum(counts.take(rivals, axis=0).view(np.uint64), axis=0, out=running[1:].view(np.uint64))
            beaten = running.take(below, axis=0) + running.take(up_to, axis=0)
            wins[own, other] = np.einsum("ib,ib->b", counts.take(items, axis=0), beaten, dtype=float) / 2
            support[other] = running[-1]
        against_rest = ratio(wins.sum(axis=1), support * (support.sum(axis=0) - support))
        against_one = ratio(wins, support[:, None] * support)[~np.eye(self._size, dtype=bool)]
        return np.stack([mean_of_defined(against_rest), mean_of_defined(against_one)])[:, :width]
