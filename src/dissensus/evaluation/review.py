"""What asking a person gains, on all labelled test items of a model's task."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dissensus.evaluation.heldout import HeldOut
from dissensus.evaluation.results import Evaluation
from dissensus.evaluation.rows import tidy
from dissensus.stats.bootstrap import Estimate, estimate
from dissensus.stats.ranking import Auc
from dissensus.stats.review import ReviewRule, ReviewSpec, risk_curve
from dissensus.stats.scores import score_estimate
from dissensus.stats.statistic import Statistic, difference, mean
from dissensus.stats.truth import Truth

BUDGETS = (0.05, 0.1, 0.2, 0.3, 0.5)
SERVED = "served"


@dataclass(frozen=True)
class ReviewRow:
    """A row of review.csv."""

    condition: str
    model: str
    setting: str  # SERVED, or another review budget
    slice: str
    metric: str
    estimate: Estimate
    n: int
    run_id: str


@dataclass(frozen=True)
class ReviewFigures:
    evaluation: Evaluation
    sample: Truth
    calibrated_on: int  # validation items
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


def review_figures(held: HeldOut, evaluation: Evaluation) -> ReviewFigures | None:
    """None for an evaluation that has no review rule."""
    scored = held.in_use(evaluation).labelled
    sample, given, labels, correct = scored.truth, scored.predictions, scored.truth.labels, scored.correct
    if (flagged := given.needs_review) is None or (sets := given.sets) is None:
        return None
    covered, everyone = sets[np.arange(len(labels)), labels], np.ones(len(labels), bool)

    measures: dict[tuple[str, str, str], tuple[Statistic, np.ndarray]] = {}

    def add(
        metric: str, values: np.ndarray, among: np.ndarray, part: str = "all", setting: str = SERVED
    ) -> None:
        measures[metric, part, setting] = mean(values, among), among

    def add_gain(flags: np.ndarray, setting: str) -> None:
        add("reviewed", flags, everyone, setting=setting)
        add("accuracy", correct, ~flags, "answered", setting)
        add("errors_caught", flags, ~correct, setting=setting)
        measures["accuracy_lift", "answered", setting] = (
            difference(mean(correct, ~flags), mean(correct)),
            ~flags,
        )

    add("accuracy", correct, everyone)
    add("accuracy", correct, flagged, "flagged")
    add_gain(flagged, SERVED)
    known = held.validation.in_use(evaluation).labelled
    unread = False if given.unread is None else given.unread  # release 0.2 did not store it
    for budget in BUDGETS:
        add_gain(
            ReviewRule.fit(known, ReviewSpec(review_budget=budget)).flags(given) | unread, budget_name(budget)
        )
    add("set_size", sets.sum(axis=1), everyone)
    add("set_coverage", covered, everyone)
    for index, name in enumerate(sample.classes):
        add("set_coverage", covered, labels == index, f"label:{name}")
    disagreed = sample.votes.disagreed
    if contested := 0 < disagreed.sum() < len(labels):
        add("disagreed", disagreed, everyone)
        add("disagreed", disagreed, flagged, "flagged")
        add("reviewed", flagged, disagreed, "disagreed")

    draws = sample.bootstrap.draws_of({key: statistic for key, (statistic, _) in measures.items()})
    sizes = {key: int(among.sum()) for key, (_, among) in measures.items()}
    if contested:
        key, confidence = ("disagreement_auc", "all", SERVED), given.confidence
        doubt = Auc(disagreed.astype(int), np.column_stack([confidence, -confidence]))
        draws[key], sizes[key] = sample.bootstrap.apply(doubt)[0], len(labels)
    who = evaluation.condition, evaluation.model
    rows = {
        key: ReviewRow(*who, *key[::-1], _estimate(key[0], values, sizes[key]), sizes[key], evaluation.run_id)
        for key, values in draws.items()
    }
    return ReviewFigures(evaluation, sample, len(known.truth), rows, *risk_curve(scored))


def _estimate(metric: str, draws: np.ndarray, size: int) -> Estimate:
    if metric == "accuracy_lift":  # exactly 0 where nothing is flagged
        return estimate(draws)
    return score_estimate(draws, None if metric in ("set_size", "disagreement_auc") else size)


def review_frame(figures: list[ReviewFigures]) -> pd.DataFrame:
    return tidy([row for found in figures for row in found.rows.values()], ReviewRow)
