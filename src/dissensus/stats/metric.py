"""What a metric is, and what it is computed from. `metrics.py` lists them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
from scipy import sparse

from dissensus.stats.panels import Panels
from dissensus.stats.predictions import Predictions
from dissensus.stats.ranking import Auc
from dissensus.stats.statistic import RankStatistic, Statistic, binned_terms
from dissensus.stats.truth import Truth


@dataclass(frozen=True, eq=False)
class Scored:
    """Predictions beside the truth on the same items, with what several metrics share."""

    truth: Truth
    predictions: Predictions
    medians: bool = True

    @cached_property
    def labelled(self) -> "Scored":
        return Scored(self.truth.labelled, self.predictions[self.truth.rows])

    @cached_property
    def uncalibrated(self) -> Self:
        plain = replace(self.predictions, probabilities=self.predictions.raw, views=None)
        return replace(self, predictions=plain)

    @cached_property
    def views(self) -> Panels | None:
        """The answer for each vote of the truth. Whoever was not asked about gets that for the population."""
        cast, given, own = self.truth.panels, self.predictions, self.predictions.views
        if cast is None or own is None:
            return None
        places = cast.places_in(own)
        places = np.where(places < 0, len(own.labels) + cast.items, places)
        known = own.probabilities
        probabilities = None if known is None else np.vstack([known, given.probabilities])[places]
        return replace(cast, labels=np.r_[own.labels, given.decisions][places], probabilities=probabilities)

    @property
    def untold(self) -> Self:
        """With the one answer for all."""
        return replace(self, predictions=replace(self.predictions, views=None))

    @property
    def tells_apart(self) -> bool:
        """Whether there are probabilities for each annotator."""
        return self.predictions.views is not None and self.predictions.views.probabilities is not None

    @property
    def by_means(self) -> Self:
        """To compare with a model that has no median shares: they alone would win an absolute loss."""
        return replace(self, medians=False)

    @cached_property
    def expected_shares(self) -> np.ndarray:
        """Of each item's votes: the mean over its own annotators, for a model that tells them apart."""
        if self.views is None or self.views.probabilities is None:
            return self.predictions.probabilities
        return self.views.mean(self.views.probabilities)

    @cached_property
    def decided_shares(self) -> np.ndarray:
        """The same for an absolute loss."""
        if self.views is None or self.views.probabilities is None or not self.medians:
            return self.expected_shares
        return self.views.median_shares(self.truth.ordinal)

    @property
    def vote_decisions(self) -> np.ndarray:
        """For each vote of the truth, which must know who cast them."""
        assert self.truth.panels is not None
        return self.views.labels if self.views else self.predictions.decisions[self.truth.panels.items]

    def vote_losses(self, costs: np.ndarray) -> np.ndarray:
        """Each item's mean over its votes of `costs`, which has decisions in rows and votes in columns."""
        if (cast := self.truth.panels) is None or self.views is None:
            return (costs[self.predictions.decisions] * self.truth.votes.shares).sum(axis=1)
        return cast.mean(costs[self.views.labels, cast.labels])

    @property
    def correct(self) -> np.ndarray:
        return self.predictions.decisions == self.truth.labels

    @property
    def confusion(self) -> np.ndarray:
        """Counts, with labels in rows and decisions in columns."""
        size, known = len(self.truth.classes), self.labelled
        return np.bincount(known.truth.labels * size + known.predictions.decisions, None, size**2).reshape(
            size, -1
        )

    @cached_property
    def class_terms(self) -> sparse.csr_array:
        """Three blocks with a term per class: hits, decisions and labels."""
        labels = self.truth.labels
        blocks = (np.where(self.correct, labels, -1), self.predictions.decisions, labels)
        return sparse.vstack([binned_terms(bins, len(self.truth.classes)) for bins in blocks], format="csr")

    @cached_property
    def auc(self) -> Auc:
        return Auc(self.truth.labels, self.predictions.probabilities)

    def either(self, other: "Scored") -> "Scored":
        """Every item twice, first with these predictions and then with the other's, for weights to choose."""
        twice = self.truth[np.tile(np.arange(len(self.truth)), 2)]
        return Scored(twice, Predictions.joined([self.predictions, other.predictions]))


@dataclass(frozen=True)
class Metric:
    """For example `Metric("error", "error rate", lambda s: mean(~s.correct), higher_is_better=False)`."""

    name: str
    title: str  # as it reads inside a sentence
    compute: Callable[..., Statistic | RankStatistic]  # of a Scored, and of a class index if `per_class`
    # Decisions and probabilities are scored on the labelled items, and votes on all.
    needs: Literal["decisions", "probabilities", "votes"] = "decisions"
    higher_is_better: bool = True
    share_of: Callable[..., int] | None = None  # for a share of items: how many those are
    per_class: bool = False  # stands for `<name>_<class>` of each class
    with_raw: bool = False  # also stands for `<name>_raw`, on the uncalibrated probabilities
    ordinal: bool = False  # only a scale has it
    pick: Literal["mode", "median"] = "mode"  # the decision that does best by it
    costs: Callable[[int], np.ndarray] | None = (
        None  # of a score per annotator: `vote_losses` for so many classes
    )

    @property
    def heading(self) -> str:
        return self.title[0].upper() + self.title[1:]

    @property
    def sign(self) -> int:
        return 1 if self.higher_is_better else -1

    def merit(self, value: float) -> float:
        """Higher is better, and an undefined value is the worst."""
        return -math.inf if math.isnan(value) else self.sign * value

    def counted(self, scored: Scored) -> Scored:
        """The items that this metric counts."""
        return scored if self.needs == "votes" else scored.labelled

    def statistic(self, scored: Scored) -> Statistic | RankStatistic:
        """A function of the weights of the counted items."""
        return self.compute(self.counted(scored))

    def draws(self, scored: Scored) -> np.ndarray:
        """On the sample and then on each resample. Those of one Truth are paired."""
        return self.counted(scored).truth.bootstrap.draws(self.statistic(scored))

    def value(self, scored: Scored) -> float:
        return float(self.statistic(scored)(np.ones((len(self.counted(scored).truth), 1), np.uint16))[0])
