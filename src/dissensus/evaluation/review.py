"""What asking a person gains, on all labelled test items of a model's task."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dissensus.evaluation.heldout import HeldOut
from dissensus.evaluation.results import Evaluation
from dissensus.evaluation.rows import tidy
from dissensus.stats.bootstrap import Estimate
from dissensus.stats.metric import Scored
from dissensus.stats.ranking import Auc
from dissensus.stats.review import Abstention, ReviewSpec, risk_curve
from dissensus.stats.scores import Measure, estimates, mean_among
from dissensus.stats.statistic import RankStatistic, difference, mean
from dissensus.stats.truth import Truth

BUDGETS = (0.05, 0.1, 0.2, 0.3, 0.5)
TARGET_ERRORS = (0.05, 0.1, 0.2)
SERVED = "served"


@dataclass(frozen=True)
class ReviewRow:
    """A row of review.csv."""

    condition: str
    model: str
    setting: str  # SERVED, or another review budget or target error
    slice: str
    metric: str
    estimate: Estimate
    n: int
    run_id: str


@dataclass(frozen=True)
class ReviewFigures:
    evaluation: Evaluation
    sample: Truth
    known: Truth  # the validation items that the rule was fitted on
    rows: dict[tuple[str, str, str], ReviewRow]  # by metric, slice and setting
    answered: np.ndarray  # the curve of risk against coverage
    risk: np.ndarray

    def of(self, metric: str, part: str = "all", setting: str = SERVED) -> Estimate:
        return self.rows[metric, part, setting].estimate

    @property
    def has_disagreement(self) -> bool:
        return ("disagreement_auc", "all", SERVED) in self.rows


def budget_name(budget: float) -> str:
    return f"budget {budget:g}"


def error_name(error: float) -> str:
    return f"error {error:g}"


def review_figures(held: HeldOut, evaluation: Evaluation) -> ReviewFigures | None:
    """None for an evaluation that has no review rule."""
    scored = held.in_use(evaluation).labelled
    sample, given, labels, correct = scored.truth, scored.predictions, scored.truth.labels, scored.correct
    if (flagged := given.needs_review) is None or (sets := given.sets) is None:
        return None
    covered, disagreed = sets[np.arange(len(labels)), labels], sample.votes.disagreed
    served = {
        ("accuracy", "all"): mean_among(correct),
        ("accuracy", "flagged"): mean_among(correct, flagged),
        **_gain(correct, flagged),
        **_by_class(scored, flagged),
        ("set_size", "all"): mean_among(sets.sum(axis=1)),
        ("set_coverage", "all"): mean_among(covered),
    }
    for index, name in enumerate(sample.classes):
        served["set_coverage", f"label:{name}"] = mean_among(covered, labels == index)
    if 0 < disagreed.sum() < len(labels):
        doubt = Auc(disagreed.astype(int), np.column_stack([given.confidence, -given.confidence]))
        served |= {
            ("disagreed", "all"): mean_among(disagreed),
            ("disagreed", "flagged"): mean_among(disagreed, flagged),
            ("reviewed", "disagreed"): mean_among(flagged, disagreed),
            ("disagreement_auc", "all"): Measure(RankStatistic(doubt), len(labels)),
        }
    known, by_setting = held.validation.in_use(evaluation).labelled, {SERVED: served}
    unread = False if given.unread is None else given.unread  # release 0.2 did not store it
    for budget in BUDGETS:
        flags = Abstention(ReviewSpec(review_budget=budget), known).flags(given)
        by_setting[budget_name(budget)] = _gain(correct, flags | unread)
    for error in TARGET_ERRORS:
        flags = Abstention(ReviewSpec(target_error=error), known).flags(given) | unread
        by_setting[error_name(error)] = _gain(correct, flags) | _by_class(scored, flags)
    measures = {(*key, setting): found for setting, each in by_setting.items() for key, found in each.items()}
    rows = {
        key: ReviewRow(
            evaluation.condition, evaluation.model, *key[::-1], value, measures[key].n, evaluation.run_id
        )
        for key, value in estimates(sample.bootstrap, measures).items()
    }
    return ReviewFigures(evaluation, sample, known.truth, rows, *risk_curve(scored))


def _gain(correct: np.ndarray, flagged: np.ndarray) -> dict[tuple[str, str], Measure]:
    lift = difference(mean(correct, ~flagged), mean(correct))
    return {
        ("reviewed", "all"): mean_among(flagged),
        ("accuracy", "answered"): mean_among(correct, ~flagged),
        ("errors_caught", "all"): mean_among(flagged, ~correct),
        ("accuracy_lift", "answered"): Measure(lift, int((~flagged).sum())),
    }


def _by_class(scored: Scored, flagged: np.ndarray) -> dict[tuple[str, str], Measure]:
    measures = {}
    for index, name in enumerate(scored.truth.classes):
        own, passed = scored.truth.labels == index, (scored.predictions.decisions == index) & ~flagged
        measures["reviewed", f"label:{name}"] = mean_among(flagged, own)
        measures["unreviewed_error", f"label:{name}"] = mean_among(~scored.correct & ~flagged, own)
        measures["unreviewed_error", f"answered:{name}"] = mean_among(~scored.correct, passed)
    return measures


def review_frame(figures: list[ReviewFigures]) -> pd.DataFrame:
    return tidy([row for found in figures for row in found.rows.values()], ReviewRow)
