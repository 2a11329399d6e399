"""A new model against the deployed one, with today's labels, on the items that neither has learnt."""

from dataclasses import dataclass
from math import isnan

import numpy as np

from dissensus.evaluation.heldout import HeldOut, Part
from dissensus.evaluation.results import Evaluation, Incumbent
from dissensus.evaluation.rows import Contrast
from dissensus.stats.bootstrap import Estimate
from dissensus.stats.metric import Metric, Scored
from dissensus.stats.predictions import Predictions
from dissensus.stats.scores import evaluate, paired_difference
from dissensus.stats.truth import Truth

LEAST_ITEMS = 30


@dataclass(frozen=True)
class Match:
    """On one part of the split."""

    new: Estimate
    deployed: Estimate
    contrast: Contrast  # new minus deployed


@dataclass(frozen=True)
class Duel:
    incumbent: Incumbent
    challenger: Evaluation
    objective: Metric
    validation: Match | None  # None where the incumbent has learnt every item
    test: Match | None

    @property
    def items(self) -> int:
        return self.validation.contrast.n if self.validation else 0

    @property
    def lead(self) -> float | None:
        """Of the challenger on validation, above 0 if it is better; None where too few items can tell."""
        match = self.validation
        if not match or (self.items < LEAST_ITEMS and not self.incumbent.same_validation):
            return None
        lead = self.objective.merit(match.new.value) - self.objective.merit(match.deployed.value)
        return None if isnan(lead) else lead


def duel(held: HeldOut, incumbent: Incumbent) -> Duel:
    """With the best model of the incumbent's condition."""
    challenger, objective = held.champions[incumbent.condition], held.objective(incumbent.condition)
    matches = (_match(part, objective, challenger, incumbent) for part in (held.validation, held))
    return Duel(incumbent, challenger, objective, *matches)


def incumbent_on_task(held: HeldOut, condition: str, version: str | None) -> float | None:
    """That version's objective on the task's validation items, if enough of them are new to it."""
    for incumbent in held.results.incumbents:
        if (incumbent.condition, incumbent.version) == (condition, version):
            scored = _scored(held.validation, held.validation.populations[condition], incumbent)[1].by_means
            return held.objective(condition).value(scored) if len(scored.truth.rows) >= LEAST_ITEMS else None
    return None


def _scored(part: Part, whole: Truth, incumbent: Incumbent) -> tuple[np.ndarray, Scored]:
    """The rows that are new to it, and its answers there."""
    rows = np.flatnonzero(part.item_ids.isin(incumbent.predictions["item_id"]))
    return rows, Scored(
        whole[rows], Predictions.from_table(incumbent.predictions, part.item_ids[rows], whole.classes)
    )


def _match(part: Part, objective: Metric, challenger: Evaluation, incumbent: Incumbent) -> Match | None:
    rows, theirs = _scored(part, part.samples[challenger.condition], incumbent)
    ours = Scored(theirs.truth, part.predictions(challenger)[rows])
    if not (size := len(objective.counted(ours).truth)):
        return None
    difference, p_value = paired_difference(objective, ours, theirs)
    contrast = Contrast(
        contrast="deployed",
        condition=challenger.condition,
        model=challenger.model,
        versus_condition=incumbent.condition,
        versus_model=incumbent.model,
        detail=f"version {incumbent.version}",
        tested_on=challenger.condition,
        metric=objective.name,
        estimate=difference,
        n=size,
        p_value=p_value,
    )
    new, deployed = (evaluate(side, [objective])[objective.name] for side in (ours, theirs))
    return Match(new, deployed, contrast)
