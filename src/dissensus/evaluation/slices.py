"""How a model does where the annotators agreed, and where they did not."""

import numpy as np

from dissensus.evaluation.heldout import HeldOut
from dissensus.stats.metric import Scored
from dissensus.stats.scores import Measure, mean_among
from dissensus.stats.statistic import difference, mean
from dissensus.stats.truth import Truth


def slice_masks(held: HeldOut, truth: Truth) -> dict[str, np.ndarray]:
    """The slices of the labelled items that hold any; none at all for a test set without disagreement."""
    sample = truth.labelled
    disagreed = sample.votes.disagreed
    if not disagreed.any():
        return {}
    # Shares don't tell how many voted, so there a single vote cannot be told from a unanimous one.
    masks = {"agreed": sample.votes.unanimous if held.results.corpus.counted else ~disagreed}
    masks["disagreed"] = disagreed
    if boundary := held.study.report.boundary_among(sample.classes):
        outside = [name not in boundary for name in sample.classes]
        masks["boundary"] = disagreed & (sample.votes.counts[:, outside].sum(axis=1) == 0)
    for index, name in enumerate(sample.classes):
        masks[f"disagreed:{name}"] = disagreed & (sample.labels == index)
    return {name: mask for name, mask in masks.items() if mask.any()}


def slice_measures(held: HeldOut, scored: Scored) -> dict[tuple[str, str], Measure]:
    """By slice and metric."""
    masks = slice_masks(held, scored.truth)
    if not masks:
        return {}
    sample, given, correct = scored.labelled.truth, scored.labelled.predictions, scored.labelled.correct
    measures = {(name, "accuracy"): mean_among(correct, mask) for name, mask in masks.items()}
    if "agreed" in masks:
        gap = difference(mean(correct, masks["agreed"]), mean(correct, masks["disagreed"]))
        measures["all", "agreement_gap"] = Measure(gap, int((masks["agreed"] | masks["disagreed"]).sum()))
    has_vote = sample.votes.counts[np.arange(len(given)), given.decisions] > 0
    measures["disagreed", "minority_alignment"] = mean_among(has_vote & ~correct, masks["disagreed"])
    if "boundary" in masks:
        confidence = scored.labelled.uncalibrated.predictions.confidence
        measures["boundary", "error_confidence"] = mean_among(confidence, masks["boundary"] & ~correct)
    return measures
