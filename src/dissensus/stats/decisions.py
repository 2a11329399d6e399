"""From a trained model's output to calibrated probabilities and, apart from them, to decisions."""

import math
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from dissensus.settings import Settings, spell_boolean
from dissensus.stats.bootstrap import wilson
from dissensus.stats.calibration import Calibration
from dissensus.stats.metric import Metric, Scored
from dissensus.stats.panels import Panels
from dissensus.stats.predictions import Predictions
from dissensus.stats.truth import Truth

_MOST_LUCK = 0.1


class DecisionSpec(Settings):
    """An operating point, as a study file asks for it."""

    label: str = Field(alias="class")
    precision: float | None = Field(default=None, gt=0, le=1)
    recall: float | None = Field(default=None, gt=0, le=1)

    @field_validator("label", mode="before")
    @classmethod
    def _spell_boolean(cls, given: Any) -> Any:
        return spell_boolean(given)

    @model_validator(mode="after")
    def _check_one_aim(self) -> Self:
        if (self.precision is None) == (self.recall is None):
            raise ValueError("give the class with either 'precision' or 'recall'.")
        return self


@dataclass(frozen=True)
class OperatingPoint:
    """One class is the decision from a threshold on its calibrated probability, and never below it."""

    label: str
    measure: Literal["precision", "recall"]
    target: float
    threshold: float  # of the closest point, where the target is out of reach
    reachable: float  # the highest target that the validation items support

    @classmethod
    def fit(cls, known: Scored, spec: DecisionSpec) -> Self:
        """The most recall at that precision, or the most precision at that recall."""
        index = known.truth.classes.index(spec.label)
        scores = known.predictions.probabilities[:, index]
        order = (-scores).argsort(kind="stable")
        decided = np.flatnonzero(np.diff(scores[order], append=-1)) + 1  # equal scores go together
        hits = (known.truth.labels[order] == index).cumsum()[decided - 1]
        target = spec.precision or spec.recall or 1.0
        figures = supported_precision(hits, decided) if spec.precision else hits / (hits[-1] + 1)
        meeting = np.flatnonzero(figures >= min(target, figures.max()) - 1e-9)
        chosen = meeting[hits[meeting].argmax()] if spec.precision else meeting[0]
        threshold = cut_below(scores[order][::-1], len(scores) - decided[chosen])
        return cls(
            spec.label, "precision" if spec.precision else "recall", target, threshold, float(figures.max())
        )

    @property
    def reached(self) -> bool:
        return self.reachable >= self.target - 1e-9

    @property
    def shortfall(self) -> str:
        """Rounded down, so that the figure can be put in the study file."""
        return (
            f"it cannot reach a {self.measure} of {self.target:g} for {self.label}: its answers on "
            f"validation support at most {math.floor(self.reachable * 1_000) / 1_000:g}"
        )


@dataclass(frozen=True)
class DecisionRule:
    """The mode, and the median label, come from the raw output, so that calibration moves neither."""

    calibration: Calibration = Calibration()
    pick: Literal["mode", "median"] = "mode"
    point: OperatingPoint | None = None
    personal: Calibration | None = None  # of the answers for single annotators, where that differs
    ordinal: bool = False
    of_votes: bool = False  # the median is that of the calibrated vote shares

    @classmethod
    def fit(
        cls,
        truth: Truth,
        raw: np.ndarray,
        objective: Metric,
        spec: DecisionSpec | None = None,
        views: Panels | None = None,
    ) -> Self:
        """Calibrated to the vote shares if the objective scores against them, and else to the labels.

        `views` is the model's output for each vote of `truth`, and is calibrated to those votes.
        """
        if objective.needs == "votes":
            calibration = Calibration.fit(truth.votes.shares, raw)
        else:
            calibration = Calibration.fit(np.eye(raw.shape[1])[truth.labelled.labels], raw[truth.rows])
        of_votes = objective.needs == "votes" and objective.pick == "median"
        rule = cls(calibration, objective.pick, ordinal=truth.ordinal, of_votes=of_votes)
        if views is not None and views.probabilities is not None and truth.panels is not None:
            cast = np.eye(raw.shape[1])[truth.panels.labels]
            rule = replace(rule, personal=Calibration.fit(cast, views.probabilities))
        if spec is None:
            return rule
        return replace(rule, point=OperatingPoint.fit(Scored(truth, rule(raw, truth.classes)).labelled, spec))

    def __call__(self, raw: np.ndarray, classes: tuple[str, ...], views: Panels | None = None) -> Predictions:
        probabilities = self.calibration(raw)
        decisions = self.choose(probabilities if self.of_votes else raw)
        if views is not None and views.probabilities is not None:
            personal = (self.personal or self.calibration)(views.probabilities)
            views = replace(views, labels=self.choose(personal), probabilities=personal)
        if self.point:
            index = classes.index(self.point.label)
            others = np.where(
                decisions == index,
                np.where(np.arange(len(classes)) == index, -1, raw).argmax(axis=1),
                decisions,
            )
            decisions = np.where(probabilities[:, index] >= self.point.threshold, index, others)
        return Predictions(classes, raw, probabilities, decisions, views=views)

    def choose(self, probabilities: np.ndarray) -> np.ndarray:
        return (probabilities if self.pick == "mode" else probabilities.cumsum(axis=1) >= 0.5).argmax(axis=1)

    def to_dict(self) -> dict[str, Any]:
        stored = asdict(self)
        return stored.pop("calibration") | stored

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        """Format 1 has a temperature alone."""
        calibration = Calibration(stored["temperature"], stored.get("offsets", (0.0,)))
        point, personal = (
            stored.get("point") and OperatingPoint(**stored["point"]),
            stored.get("personal"),
        )
        return cls(
            calibration,
            stored.get("pick", "mode"),
            point,
            personal and Calibration(**personal),
            stored.get("ordinal", False),
            stored.get("of_votes", False),
        )


def as_objective(metric: Metric, truth: Truth, raw: np.ndarray, views: Panels | None = None) -> float:
    """The score of raw output once it is calibrated and decided on for that metric."""
    return metric.value(
        Scored(truth, DecisionRule.fit(truth, raw, metric, views=views)(raw, truth.classes, views))
    )


def supported_precision(hits: np.ndarray, decided: np.ndarray) -> np.ndarray:
    """What new items can be expected to reach, where the best of many thresholds is picked.

    One error is added for the next item. A lucky handful would still pass, so the interval must be near too.
    """
    return np.minimum(hits / (decided + 1), wilson(hits / decided, decided)[0] + _MOST_LUCK)


def cut_below(rising: np.ndarray, count: int) -> float:
    """A number with at most `count` of these probabilities below it.

    It lies midway between two of them, so that rounding moves none across.
    """
    if count >= len(rising):
        return 2.0
    below = int(np.searchsorted(rising, rising[max(count, 0)]))
    return float(rising[below - 1 : below + 1].mean()) if below else 0.0
