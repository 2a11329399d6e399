"""Abstention and prediction sets, fitted on labelled validation items."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from dissensus.settings import Settings
from dissensus.stats.decisions import cut_below, supported_precision
from dissensus.stats.metric import Scored
from dissensus.stats.predictions import Predictions
from dissensus.stats.truth import Truth

DEFAULT_BUDGET = 0.2


class ReviewSpec(Settings):
    review_budget: float | None = Field(default=None, ge=0, le=1)  # the share that people can look at
    target_error: float | None = Field(default=None, ge=0, le=1)  # in each class, without a person
    set_coverage: float = Field(default=0.9, gt=0, lt=1)

    @model_validator(mode="after")
    def _check_one_aim(self) -> Self:
        if self.review_budget is not None and self.target_error is not None:
            raise ValueError("give a review budget or a target error, not both.")
        return self

    @property
    def budget(self) -> float:
        return DEFAULT_BUDGET if self.review_budget is None else self.review_budget


@dataclass(frozen=True)
class Abstention:
    """It keeps its validation items' labels and predictions, so that a stored model can take another spec."""

    spec: ReviewSpec
    known: Scored

    def flags(self, given: Predictions) -> np.ndarray:
        """Whether each item needs review.

        A target error bounds two shares for each class: of its items, those that pass with another label,
        and of the items that pass with its label, the wrong ones. So no class pays for another.
        """
        return self._rivalled(given) | (given.confidence < self._least_confidence[given.decisions])

    def sets(self, given: Predictions) -> np.ndarray:
        """Items by classes: whether the class is in the item's prediction set."""
        return _sets(given, self._least_in_set)

    def _rivalled(self, given: Predictions) -> np.ndarray:
        if self.spec.target_error is None:
            return np.zeros(len(given), bool)
        return _sets(given, self._least_of_rival).sum(axis=1) > 1

    @cached_property
    def _least_in_set(self) -> np.ndarray:
        return self._conformal(self.spec.set_coverage)

    @cached_property
    def _least_of_rival(self) -> np.ndarray:
        return self._conformal(1 - (self.spec.target_error or 0))

    @cached_property
    def _least_confidence(self) -> np.ndarray:
        """For each decision. A budget is shared by all of them."""
        given, wrong = self.known.predictions, ~self.known.correct
        if self.spec.target_error is None:
            return np.full(len(given.classes), _least_confidence(given.confidence, wrong, self.spec))
        passing = ~self._rivalled(given)
        among = (passing & (given.decisions == index) for index in range(len(given.classes)))
        return np.array([_least_confidence(given.confidence[rows], wrong[rows], self.spec) for rows in among])

    def _conformal(self, coverage: float) -> np.ndarray:
        """Split conformal prediction within each class. Of one that is too rare, it covers every item."""
        least = []
        for index, scores in enumerate(self.known.predictions.probabilities.T):
            needed = np.where(self.known.correct, 1, scores)[self.known.truth.labels == index]
            uncovered = len(needed) - math.ceil((len(needed) + 1) * coverage - 1e-9)
            least.append(cut_below(np.sort(np.r_[0, needed]), 1 + max(uncovered, 0)))
        return np.array(least)

    def to_dict(self) -> dict[str, Any]:
        given = self.known.predictions
        arrays = {
            "labels": self.known.truth.labels,
            "decisions": given.decisions,
            "probabilities": given.probabilities,
        }
        return {"spec": self.spec.model_dump(), **{name: array.tolist() for name, array in arrays.items()}}


@dataclass(frozen=True)
class PooledAbstention:
    """The rule of a model of format 1, which has one threshold for all classes."""

    spec: ReviewSpec
    confidences: np.ndarray
    wrong: np.ndarray
    least_in_set: np.ndarray

    def flags(self, given: Predictions) -> np.ndarray:
        return given.confidence < _least_confidence(self.confidences, self.wrong, self.spec, pooled=True)

    def sets(self, given: Predictions) -> np.ndarray:
        return _sets(given, self.least_in_set)


def read_abstention(stored: dict[str, Any], classes: tuple[str, ...]) -> Abstention | PooledAbstention:
    spec, arrays = ReviewSpec(**stored["spec"]), {k: np.array(v) for k, v in stored.items() if k != "spec"}
    if "labels" not in arrays:
        return PooledAbstention(spec, **arrays)
    given = replace(Predictions.of(arrays["probabilities"], classes), decisions=arrays["decisions"])
    return Abstention(spec, Scored(Truth.of(arrays["labels"], classes), given))


def too_rare(known: Truth, miss: float) -> dict[str, int]:
    """The classes with too few items to hold so small a share of misses, and their sizes."""
    sizes = zip(known.classes, known.class_sizes.tolist(), strict=True)
    return {name: size for name, size in sizes if (size + 1) * miss < 1 - 1e-9}


def _sets(given: Predictions, least: np.ndarray) -> np.ndarray:
    """The decision is always offered, so no set is empty."""
    return (given.probabilities >= least) | (np.arange(len(given.classes)) == given.decisions[:, None])


def _least_confidence(
    confidences: np.ndarray, wrong: np.ndarray, spec: ReviewSpec, pooled: bool = False
) -> float:
    order, size = confidences.argsort(kind="stable"), len(confidences)
    rising = confidences[order]
    if spec.target_error is None:
        return cut_below(rising, math.floor(spec.budget * size + 1e-9))
    errors, passed = wrong[order][::-1].cumsum()[::-1], np.arange(size, 0, -1)
    risks = (errors + 1) / (passed + 1) if pooled else 1 - supported_precision(passed - errors, passed)
    safe = np.flatnonzero((np.diff(rising, prepend=-1) > 0) & (risks <= spec.target_error))
    return cut_below(rising, safe[0] if len(safe) else size)


def risk_curve(known: Scored) -> tuple[np.ndarray, np.ndarray]:
    """For each threshold: the share of items that the model answers, and its error rate on them."""
    confidences = known.predictions.confidence
    order = (-confidences).argsort(kind="stable")
    answered = np.flatnonzero(np.diff(confidences[order], append=-1)) + 1
    errors = (~known.correct)[order].cumsum()
    return answered / len(order), errors[answered - 1] / answered
