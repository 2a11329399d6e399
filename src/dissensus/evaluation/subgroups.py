"""Whom a model fails: its figures on the items about each subgroup."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import nan

import numpy as np
import pandas as pd

from dissensus.corpus.subgroups import harmless_classes
from dissensus.evaluation.heldout import HeldOut
from dissensus.evaluation.results import Evaluation
from dissensus.evaluation.rows import tidy
from dissensus.stats.bootstrap import Estimate
from dissensus.stats.metric import Scored
from dissensus.stats.subgroups import AUCS, MEMBER, OUTSIDER, UNANNOTATED, Bias, Subgroup, bias

ALL_ITEMS = "(all items)"
POWER_MEAN = "(power mean)"


@dataclass(frozen=True)
class SubgroupRow:
    """A row of subgroups.csv."""

    column: str
    subgroup: str
    metric: str
    estimate: Estimate
    n_harmless: int | None
    n_harmful: int | None
    large: bool | None = None
    p_holm: float = nan


@dataclass(frozen=True)
class SubgroupFigures:
    harmless: tuple[str, ...]  # the classes on the negative side
    harmful: tuple[str, ...]
    keys: list[tuple[str, str]]  # the column and the name of each of `bias.subgroups`
    bias: Bias

    def named(self) -> list[tuple[str, Subgroup]]:
        """Large ones first, by falling false-positive rate. Namesakes are told apart by their column."""
        names = [name for _, name in self.keys]
        shown = [f"{name} ({column})" if names.count(name) > 1 else name for column, name in self.keys]
        return sorted(zip(shown, self.bias.subgroups, strict=True), key=lambda entry: _rank(entry[1]))

    def rows(self) -> Iterator[SubgroupRow]:
        whole = self.bias
        for metric, value in (("auc", whole.auc), ("false_positive_rate", whole.false_positive_rate)):
            yield SubgroupRow("", ALL_ITEMS, metric, value, whole.negatives, whole.positives)
        for metric in AUCS:
            yield SubgroupRow("", POWER_MEAN, metric, whole.power_means[metric], None, None)
        for (column, name), found in zip(self.keys, whole.subgroups, strict=True):
            sizes = (found.negatives, found.positives, found.large)
            for metric, value in {**found.aucs, "false_positive_rate": found.false_positive_rate}.items():
                yield SubgroupRow(column, name, metric, value, *sizes)
            yield SubgroupRow(column, name, "false_positive_gap", found.gap, *sizes, found.p_holm)


def _rank(subgroup: Subgroup) -> tuple[bool, float]:
    if subgroup.large:
        return False, -subgroup.false_positive_rate.value
    return True, -(subgroup.negatives + subgroup.positives)


def measure_subgroups(
    memberships: pd.DataFrame, item_ids: pd.Index, scored: Scored, harmless: Sequence[str]
) -> SubgroupFigures:
    """For each subgroup that has a member among the labelled items. `item_ids` name all of `scored`."""
    item_ids, truth, given = item_ids[scored.truth.rows], scored.labelled.truth, scored.labelled.predictions
    rows = memberships.assign(position=item_ids.get_indexer(memberships["item_id"]))
    rows = rows[rows["position"] >= 0]
    unannotated = rows[rows["subgroup"].isna()]
    members = rows.groupby(["column", "subgroup"])["position"]
    keys, standing = [], np.full((members.ngroups, len(item_ids)), OUTSIDER, dtype=np.int8)
    for row, ((column, name), positions) in zip(standing, members, strict=True):
        keys.append((column, name))
        row[unannotated["position"][unannotated["column"] == column]] = UNANNOTATED
        row[positions] = MEMBER
    harmful = np.array([name not in harmless for name in truth.classes])
    scores, flagged = given.probabilities[:, harmful].sum(axis=1), harmful[given.decisions]
    return SubgroupFigures(
        tuple(harmless),
        tuple(name for name in truth.classes if name not in harmless),
        keys,
        bias(truth.bootstrap, harmful[truth.labels], scores, flagged, standing),
    )


def subgroup_figures(held: HeldOut, evaluation: Evaluation) -> SubgroupFigures | None:
    """On all labelled test items of the model's task. None without subgroups, or without a harmless side."""
    study, corpus = held.study, held.results.corpus
    if study.subgroups is None or corpus.subgroups is None:
        return None
    task, scored = held.task(evaluation.condition), held.in_use(evaluation)
    harmless = harmless_classes(study.subgroups, task, corpus.classes, study.tasks.values())
    return measure_subgroups(corpus.subgroups, held.item_ids, scored, harmless) if harmless else None


def champion_subgroups(held: HeldOut) -> dict[str, SubgroupFigures]:
    """The figures of each condition's champion."""
    found = {condition: subgroup_figures(held, champion) for condition, champion in held.champions.items()}
    return {condition: figures for condition, figures in found.items() if figures}


def subgroup_frame(held: HeldOut, by_condition: dict[str, SubgroupFigures]) -> pd.DataFrame:
    """subgroups.csv, from what `champion_subgroups` returns."""
    rows = [(held.champions[name], row) for name, figures in by_condition.items() for row in figures.rows()]
    frame = tidy([row for _, row in rows], SubgroupRow).astype({"n_harmless": "Int64", "n_harmful": "Int64"})
    frame.insert(0, "condition", [champion.condition for champion, _ in rows])
    frame.insert(1, "model", [champion.model for champion, _ in rows])
    return frame.assign(run_id=[champion.run_id for champion, _ in rows])
