"""What features beside the text add: overall, by when they are known, and column by column."""

from dataclasses import dataclass, replace

import numpy as np

from dissensus.evaluation.comparisons import objective_contrast, text_only_twin
from dissensus.evaluation.heldout import HeldOut
from dissensus.evaluation.results import Evaluation
from dissensus.evaluation.rows import Contrast, corrected
from dissensus.stats.bootstrap import estimate
from dissensus.stats.metric import Scored
from dissensus.stats.predictions import Predictions
from dissensus.studies.schema import Study

TIERS = ("text", "posting", "later", "annotation")  # in the order in which they become known


@dataclass(frozen=True)
class Gain:
    contrast: Contrast
    tier: str
    fixed: int  # items that the text alone gets wrong and this model gets right
    broken: int


def tier(study: Study, condition: str) -> str:
    """When the last of the condition's features is known. Text statistics come with the text."""
    known = [study.metadata[name].known for name in study.conditions[condition].metadata]
    return max(known, key=TIERS.index, default="text")


def metadata_gains(held: HeldOut) -> list[Gain]:
    """Each model with further features minus the same model on the text alone."""
    pairs = [
        (evaluation, held.cells[twin, model])
        for (condition, model), evaluation in held.cells.items()
        if (twin := text_only_twin(held, condition)) and (twin, model) in held.cells
    ]
    contrasts = corrected([_gain(held, "metadata_gain", *pair) for pair in pairs])
    gains = []
    for contrast, pair in zip(contrasts, pairs, strict=True):
        now, before = (held.scored(evaluation).labelled.correct for evaluation in pair)
        known = tier(held.study, contrast.condition)
        gains.append(Gain(contrast, known, int((now & ~before).sum()), int((before & ~now).sum())))
    return gains


def _gain(held: HeldOut, name: str, evaluation: Evaluation, versus: Evaluation) -> Contrast:
    """Positive where the model is better, whichever way the objective runs."""
    contrast = objective_contrast(held, name, evaluation, versus)
    return (
        contrast
        if held.objective(evaluation.condition).higher_is_better
        else replace(contrast, estimate=-contrast.estimate)
    )


def tier_contrasts(held: HeldOut) -> list[Contrast]:
    """What a tier adds to the earlier ones: each model minus itself with only features known sooner."""
    study = held.study
    twins = {name: twin for name in held.conditions if (twin := text_only_twin(held, name))}
    features = {name: _features(study, name) for name in twins}
    rank = {name: TIERS.index(tier(study, name)) for name in twins}
    contrasts = []
    for (condition, model), evaluation in held.cells.items():
        earlier = [
            name
            for name, twin in twins.items()
            if twin == twins.get(condition)
            and (name, model) in held.cells
            and features[name] < features[condition]
            and rank[name] < rank[condition]
        ]
        if earlier:
            fullest = max(earlier, key=lambda name: (rank[name], len(features[name])))
            contrasts.append(_gain(held, "tier_gain", evaluation, held.cells[fullest, model]))
    return corrected(contrasts)


def _features(study: Study, condition: str) -> set[str | None]:
    settings = study.conditions[condition]
    return {*settings.metadata, *([None] if settings.text_statistics else [])}


def permutation_contrasts(held: HeldOut) -> list[Contrast]:
    """What a model loses by the objective when one column is shuffled, as a mean over the shuffles."""
    contrasts = []
    for (condition, model), evaluation in held.cells.items():
        if evaluation.permuted is None:
            continue
        metric, whole = held.objective(condition), held.scored(evaluation)
        sample, intact = metric.counted(whole).truth, metric.draws(whole)
        item_ids = held.item_ids if sample is whole.truth else held.item_ids[whole.truth.rows]
        if not item_ids.isin(evaluation.permuted["item_id"]).all():
            continue  # it was evaluated for an objective that counts fewer items
        for column, frame in evaluation.permuted.groupby("column"):
            shuffles = (
                Predictions.from_table(part, item_ids, sample.classes) for _, part in frame.groupby("shuffle")
            )
            shuffled = [metric.draws(Scored(sample, predictions)) for predictions in shuffles]
            contrasts.append(
                Contrast(
                    contrast="permutation",
                    condition=condition,
                    model=model,
                    detail=str(column),
                    tested_on=condition,
                    metric=metric.name,
                    estimate=estimate(metric.sign * np.mean(intact - np.array(shuffled), axis=0)),
                    n=len(sample),
                )
            )
    return contrasts
