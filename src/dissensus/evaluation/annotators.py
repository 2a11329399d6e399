"""Whose view a model misses: its score per annotator, for each group of annotators."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import t as student

from dissensus.corpus.attributes import Grouping
from dissensus.evaluation.baseline import habits
from dissensus.evaluation.heldout import HeldOut
from dissensus.evaluation.results import Evaluation
from dissensus.stats.bootstrap import Estimate, estimate
from dissensus.stats.metric import Metric, Scored
from dissensus.stats.metrics import metrics_for
from dissensus.stats.panels import ANYONE, Panels
from dissensus.stats.significance import ALPHA
from dissensus.stats.statistic import Statistic, ratio, stack_terms
from dissensus.stats.truth import Truth

LEAST_ANNOTATORS = 5  # a smaller group would show single people
LOAD = "training votes"
_MOST_GROUPS = 8
_LOADS = {"none": 0, "1 to 9": 9, "10 to 99": 99, "100 or more": np.inf}


@dataclass(frozen=True)
class GroupScore:
    """A mean over the group's votes. A row of annotators.csv."""

    attribute: str
    group: str
    annotators: int
    votes: int
    metric: str
    estimate: Estimate
    baseline: float  # each annotator's commonest vote
    gap: float  # to the votes of the attribute's other groups
    gap_low: float  # of an interval over annotators, corrected for the number of groups
    gap_high: float


def annotator_metric(truth: Truth) -> Metric:
    return metrics_for((), ordinal=True)["annotator_distance" if truth.ordinal else "annotator_error"]


def champion_groups(held: HeldOut) -> dict[str, list[GroupScore]]:
    """By condition, for those that learn perspectives and for any whose annotators have attributes."""

    def wanted(champion: Evaluation) -> bool:
        personal = held.study.conditions[champion.condition].target == "perspectives"
        cast = held.populations[champion.condition].panels
        return cast is not None and (personal or cast.attributes is not None)

    return {
        e.condition: group_scores(held.in_use(e), held.training(e.condition))
        for e in filter(wanted, held.champions.values())
    }


def group_scores(scored: Scored, training: Truth | None = None) -> list[GroupScore]:
    """By each attribute and, given the `training` votes, by how many of those an annotator has cast."""
    truth, metric = scored.truth, annotator_metric(scored.truth)
    if (cast := truth.panels) is None or metric.costs is None:
        return []
    costs = metric.costs(len(truth.classes))
    losses, usual = (
        costs[scored.vote_decisions, cast.labels],
        costs[habits(training or truth, cast).labels, cast.labels],
    )
    people, names = pd.factorize(cast.annotators)
    groups = list(_groups(cast, pd.Index(names), training))
    by_person = np.bincount(people, losses), np.bincount(people)
    scores = []
    for attribute, name, members, others in groups:
        own = members[people]
        sums = [np.bincount(cast.items, values, len(truth)) for values in (losses * own, own)]
        value = estimate(truth.bootstrap.draws(Statistic(stack_terms(sums), lambda sums: ratio(*sums))))
        gap = _gap(*by_person, members, others, len(groups))
        sizes = int(members.sum()), int(own.sum())
        scores.append(GroupScore(attribute, name, *sizes, metric.name, value, float(usual[own].mean()), *gap))
    return scores


def _groups(
    cast: Panels, names: pd.Index, training: Truth | None
) -> Iterator[tuple[str, str, np.ndarray, np.ndarray]]:
    """Attribute, group, and masks of the `names` that are in it and in the attribute's other groups."""
    coded = {}
    if training is not None and training.panels is not None:
        loads = pd.Series(training.panels.annotators).value_counts().reindex(names, fill_value=0)
        coded[LOAD] = list(_LOADS), np.searchsorted(list(_LOADS.values()), loads)
    for attribute, values in pd.DataFrame(cast.attributes).reindex(names).items():
        grouping = Grouping.learn(values, LEAST_ANNOTATORS)
        coded[str(attribute)] = grouping.names, grouping.codes(values)
    for attribute, (titles, codes) in coded.items():
        codes = np.where(names == ANYONE, -1, codes)
        sizes = np.bincount(codes[codes >= 0], minlength=len(titles))
        shown = [
            code
            for code in sorted((-sizes).argsort(kind="stable")[:_MOST_GROUPS])
            if sizes[code] >= LEAST_ANNOTATORS
        ]
        for code in shown if shown[1:] else ():
            yield attribute, titles[code], codes == code, (codes >= 0) & (codes != code)


def _gap(
    losses: np.ndarray, votes: np.ndarray, members: np.ndarray, others: np.ndarray, tests: int
) -> Estimate:
    """One person's votes are alike, so the annotators are the sample. Corrected by Bonferroni."""
    means, variances, freedom = [], [], []
    for side in (members, others):
        means.append(losses[side].sum() / votes[side].sum())
        residuals = (losses[side] - means[-1] * votes[side]) / votes[side].sum()
        freedom.append(side.sum() - 1)
        variances.append((residuals**2).sum() * side.sum() / freedom[-1])
    gap, reach = means[0] - means[1], student.isf(ALPHA / 2 / tests, min(freedom)) * sum(variances) ** 0.5
    return Estimate(float(gap), float(gap - reach), float(gap + reach))
