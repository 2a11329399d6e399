"""The area under the ROC curve under many item weights at once, sorting only once."""

from itertools import permutations

import numpy as np

from dissensus.stats.metrics import mean_of_defined
from dissensus.stats.statistic import binned_terms, ratio


class Auc:
    """Macro one-vs-rest and one-vs-one AUC over the classes that occur among the labels.

    Both follow from one count for each two classes: how often an item of the first outranks an item of
    the second on the first's probability, with ties as a half.
    """

    def __init__(self, labels: np.ndarray, probabilities: np.ndarray) -> None:
        self._size = probabilities.shape[1]
        self._support = binned_terms(labels, self._size)
        members = [np.flatnonzero(labels == label) for label in range(self._size)]
        self._pairs = []
        for own, other in permutations(range(self._size), 2):
            scores = probabilities[:, own]
            rivals = members[other][np.argsort(scores[members[other]], kind="stable")]
            below = np.searchsorted(scores[rivals], scores[members[own]], "left")
            up_to = np.searchsorted(scores[rivals], scores[members[own]], "right")
            self._pairs.append((own, other, members[own], rivals, below, up_to))

    def __call__(self, weights: np.ndarray) -> dict[str, np.ndarray]:
        counts = weights.astype(np.int32)  # running sums of integers are several times as fast
        wins = np.zeros((self._size, self._size, weights.shape[1]))
        for own, other, items, rivals, below, up_to in self._pairs:
            running = np.zeros((len(rivals) + 1, weights.shape[1]), dtype=np.int32)
            np.cumsum(counts[rivals], axis=0, out=running[1:])
            beaten = running[below] + running[up_to]
            wins[own, other] = np.einsum("ib,ib->b", counts[items], beaten, dtype=np.int64) / 2
        support = self._support @ weights
        against_rest = ratio(wins.sum(axis=1), support * (support.sum(axis=0) - support))
        against_one = ratio(wins, support[:, None] * support)[~np.eye(self._size, dtype=bool)]
        return {"auc": mean_of_defined(against_rest), "auc_ovo": mean_of_defined(against_one)}
