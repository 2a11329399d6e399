"""Each vote against the other votes on its item."""

from collections.abc import Callable, Sequence

import numpy as np

from dissensus.stats.metric import Metric, Scored
from dissensus.stats.predictions import Predictions
from dissensus.stats.truth import NO_LABEL, Tally, Truth


class HeldOutVotes:
    """Each vote in turn, with the class that most of its item's other votes chose as the label."""

    def __init__(self, counts: np.ndarray, classes: Sequence[str]) -> None:
        # Votes for one class on one item have the same others, so they are one row with a weight.
        items, votes = np.nonzero(counts * (counts.sum(axis=1, keepdims=True) >= 2))
        labels = Tally(counts[items] - np.eye(len(classes))[votes]).plurality
        self._items, self._votes, labels = (part[labels != NO_LABEL] for part in (items, votes, labels))
        self._truth, self._weights = Truth.of(labels, classes), counts[self._items, self._votes]
        self.scored, self.alone = int(self._weights.sum()), int(counts[counts.sum(axis=1) < 2].sum())
        self.tied = int(counts.sum()) - self.scored - self.alone

    def statistic(
        self, metric: Metric, model: Predictions | None = None
    ) -> Callable[[np.ndarray], np.ndarray]:
        """Of the items' weights: the score of the votes, or of a model that answers in the place of each."""
        classes = self._truth.classes
        answers = (
            Predictions.of(np.eye(len(classes))[self._votes], classes)
            if model is None
            else model[self._items]
        )
        by_vote = metric.statistic(Scored(self._truth, answers))
        return lambda weights: by_vote(weights[self._items] * self._weights[:, None])
