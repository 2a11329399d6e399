"""Predictions against the votes themselves. `counts` has a row per item and a column per class."""

import numpy as np
from scipy import sparse
from scipy.special import entr

from dissensus.stats.calibration import log_probabilities
from dissensus.stats.metrics import class_terms
from dissensus.stats.statistic import Statistic, correlation, mean


def vote_share_statistics(counts: np.ndarray, probabilities: np.ndarray) -> dict[str, Statistic]:
    shares = counts / counts.sum(axis=1, keepdims=True)
    of_votes, of_model = _entropy(shares), _entropy(probabilities)
    divergence = _entropy((shares + probabilities) / 2) - (of_votes + of_model) / 2
    return {
        "vote_cross_entropy": mean(-(shares * log_probabilities(probabilities)).sum(axis=1)),
        "vote_jensen_shannon": mean(np.maximum(divergence, 0) / np.log(2)),
        "vote_manhattan": mean(np.abs(shares - probabilities).sum(axis=1)),
        "vote_entropy_correlation": correlation(of_votes, of_model),
    }


def _entropy(distributions: np.ndarray) -> np.ndarray:
    return entr(distributions).sum(axis=1)


class HeldOutVotes:
    """Each vote in turn, with the class that most of its item's other votes chose as the label."""

    def __init__(self, counts: np.ndarray) -> None:
        self._counts = counts
        self._votes = np.eye(counts.shape[1])
        # Votes for one class on one item have the same others, so they are handled as one.
        self._labels = np.column_stack([_sole_leader(counts - vote) for vote in self._votes])
        has_others = counts.sum(axis=1) >= 2
        self._labels[~has_others] = -1
        self.scored = int(counts[self._labels >= 0].sum())
        self.alone = int(counts[~has_others].sum())
        self.tied = int(counts.sum()) - self.scored - self.alone

    def terms(self, probabilities: np.ndarray | None = None) -> sparse.csr_array:
        """The `class_terms` of the votes themselves, or of a model that answers in the place of each."""
        parts = []
        for index, vote in enumerate(self._votes):
            answers = np.broadcast_to(vote, self._counts.shape) if probabilities is None else probabilities
            parts.append(class_terms(self._labels[:, index], answers) * self._counts[:, index])
        return sparse.csr_array(sum(parts))


def _sole_leader(counts: np.ndarray) -> np.ndarray:
    leaders = counts == counts.max(axis=1, keepdims=True)
    return np.where(leaders.sum(axis=1) == 1, counts.argmax(axis=1), -1)
