"""When to ask a person, and which classes to offer. Both are fitted on labelled validation items."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from dissensus.settings import Settings
from dissensus.stats.metric import Scored
from dissensus.stats.predictions import Predictions

DEFAULT_BUDGET = 0.2


class ReviewSpec(Settings):
    review_budget: float | None = Field(default=None, ge=0, le=1)  # the share that people can look at
    target_error: float | None = Field(default=None, ge=0, le=1)  # among the items that nobody looks at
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
class ReviewRule:
    """It keeps the validation items' confidences, so that a stored model can take another budget."""

    spec: ReviewSpec
    confidences: np.ndarray  # rising
    wrong: np.ndarray  # in the same order
    least_in_set: float

    @classmethod
    def fit(cls, known: Scored, spec: ReviewSpec) -> Self:
        labels, probabilities = known.truth.labels, known.predictions.probabilities
        confidences, wrong = known.predictions.confidence, ~known.correct
        order = confidences.argsort(kind="stable")
        # Split conformal prediction. The most probable class is always offered, so no set is empty.
        needed = np.sort(np.where(wrong, probabilities[np.arange(len(labels)), labels], 1))
        uncovered = len(labels) - math.ceil((len(labels) + 1) * spec.set_coverage - 1e-9)
        return cls(spec, confidences[order], wrong[order], cut_below(needed, uncovered))

    @property
    def threshold(self) -> float:
        """Items that are less sure than this need review."""
        size = len(self.confidences)
        if self.spec.target_error is None:
            return cut_below(self.confidences, math.floor(self.spec.budget * size + 1e-9))
        # One error is added for the next item, or a lucky handful of sure items would pass any target.
        risks = (self.wrong[::-1].cumsum()[::-1] + 1) / (np.arange(size, 0, -1) + 1)
        first_of_equals = np.diff(self.confidences, prepend=-1) > 0
        safe = np.flatnonzero(first_of_equals & (risks <= self.spec.target_error))
        return cut_below(self.confidences, safe[0] if len(safe) else size)

    def flags(self, predictions: Predictions) -> np.ndarray:
        return predictions.confidence < self.threshold

    def sets(self, predictions: Predictions) -> np.ndarray:
        """Items by classes: whether the class is in the item's prediction set."""
        members = predictions.probabilities >= self.least_in_set
        members[np.arange(len(members)), predictions.decisions] = True
        return members

    def to_dict(self) -> dict[str, object]:
        arrays = {"confidences": self.confidences.tolist(), "wrong": self.wrong.astype(int).tolist()}
        return {"spec": self.spec.model_dump(), "least_in_set": self.least_in_set, **arrays}

    @classmethod
    def from_dict(cls, stored: dict) -> Self:
        arrays = np.array(stored["confidences"]), np.array(stored["wrong"], dtype=bool)
        return cls(ReviewSpec(**stored["spec"]), *arrays, stored["least_in_set"])


def cut_below(rising: np.ndarray, count: int) -> float:
    """A number with at most `count` of these probabilities below it.

    It lies midway between two of them, so that rounding moves none across.
    """
    if count >= len(rising):
        return 2.0
    below = int(np.searchsorted(rising, rising[max(count, 0)]))
    return float(rising[below - 1 : below + 1].mean()) if below else 0.0


def risk_curve(known: Scored) -> tuple[np.ndarray, np.ndarray]:
    """For each threshold: the share of items that the model answers, and its error rate on them."""
    confidences = known.predictions.confidence
    order = (-confidences).argsort(kind="stable")
    answered = np.flatnonzero(np.diff(confidences[order], append=-1)) + 1
    errors = (~known.correct)[order].cumsum()
    return answered / len(order), errors[answered - 1] / answered
