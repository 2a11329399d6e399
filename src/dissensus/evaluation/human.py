"""The human reference: one annotator against the others, and each model in that annotator's place."""

from dataclasses import dataclass

import numpy as np

from dissensus.evaluation.heldout import HeldOut
from dissensus.evaluation.rows import Contrast
from dissensus.stats.bootstrap import Estimate, estimate
from dissensus.stats.metric import Metric
from dissensus.stats.metrics import metrics_for
from dissensus.stats.predictions import Predictions
from dissensus.stats.votes import HeldOutVotes

ANNOTATOR = "(annotator)"


@dataclass(frozen=True)
class HumanReference:
    """Of one task."""

    conditions: list[str]
    metric: Metric  # beside accuracy, which flatters whoever answers with the commonest class
    scored: int  # votes
    tied: int  # votes skipped because the others tie
    alone: int  # votes skipped because their item has no other
    annotator: dict[str, Estimate]  # by metric
    models: dict[tuple[str, str, str], Estimate]  # by condition, model and metric
    contrasts: list[Contrast]


def human_references(held: HeldOut) -> list[HumanReference]:
    """One for each task, unless the corpus has shares in place of votes, or no vote has others to go by."""
    if not held.results.corpus.counted:
        return []
    references = []
    for task in dict.fromkeys(tuple(held.same_task(condition)) for condition in held.conditions):
        counts = held.samples[task[0]].votes.counts
        votes = HeldOutVotes(counts.round(), held.samples[task[0]].classes)
        # Under another threshold, the label that a model learns is not the others' majority.
        by_majority = set(held.task(task[0]).threshold.values()) <= {0.5}
        if by_majority and votes.scored and np.allclose(counts, counts.round()):
            references.append(_reference(held, [name for name in held.conditions if name in task], votes))
    return references


def _reference(held: HeldOut, conditions: list[str], votes: HeldOutVotes) -> HumanReference:
    objective, metrics = (
        held.objective(conditions[0]),
        metrics_for(held.samples[conditions[0]].classes, ordinal=True),
    )
    usual = metrics["mae" if objective.ordinal else "f1_macro"]
    main = objective if objective.needs == "decisions" and objective.name != "accuracy" else usual

    def draws(model: Predictions | None) -> dict[str, np.ndarray]:
        return {
            name: held.joint.apply(votes.statistic(metrics[name], model))
            for name in dict.fromkeys(["accuracy", "f1_weighted", main.name])
        }

    def score(metric: str, values: np.ndarray) -> Estimate:
        return estimate(values, votes.scored if metric == "accuracy" else None)

    human = draws(None)
    models, contrasts = {}, []
    for evaluation in held.with_baselines():
        condition, model = evaluation.condition, evaluation.model
        if condition not in conditions:
            continue
        for metric, values in draws(held.predictions(evaluation)).items():
            models[condition, model, metric] = score(metric, values)
            contrasts.append(
                Contrast(
                    contrast="human_reference",
                    condition=condition,
                    model=model,
                    versus_model=ANNOTATOR,
                    metric=metric,
                    estimate=estimate(values - human[metric]),
                    n=votes.scored,
                )
            )
    annotator = {metric: score(metric, values) for metric, values in human.items()}
    return HumanReference(
        conditions, main, votes.scored, votes.tied, votes.alone, annotator, models, contrasts
    )
