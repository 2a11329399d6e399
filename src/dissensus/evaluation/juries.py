"""How a chosen jury's verdicts differ from those of all annotator heads, averaged."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dissensus.corpus.tally import tally
from dissensus.evaluation.heldout import HeldOut
from dissensus.evaluation.results import Evaluation
from dissensus.evaluation.rows import Contrast
from dissensus.stats.bootstrap import Estimate, estimate
from dissensus.stats.predictions import Predictions
from dissensus.stats.statistic import mean, ratio


@dataclass(frozen=True)
class JuryFigure:
    """One metric: `share_<class>` of the verdicts, `accuracy` against the label, or `juror_agreement`."""

    contrast: Contrast  # the jury minus all heads
    jury: Estimate
    all_heads: Estimate


def jury_figures(held: HeldOut) -> list[JuryFigure]:
    figures = []
    for evaluation in held.cells.values():
        if evaluation.juries is not None:
            for jury, frame in evaluation.juries.groupby("jury"):
                figures += _figures(held, evaluation, str(jury), frame)
    return figures


def _figures(held: HeldOut, evaluation: Evaluation, jury: str, frame: pd.DataFrame) -> list[JuryFigure]:
    condition, classes = evaluation.condition, held.samples[evaluation.condition].classes
    judged = held.item_ids.isin(frame["item_id"])
    averaged = held.predictions(evaluation).decisions
    verdicts = averaged.copy()
    verdicts[judged] = Predictions.from_table(frame, held.item_ids[judged], classes).decisions

    votes = held.task(condition).map_votes(held.votes, held.results.corpus.classes)
    weights = votes["annotator"].map(evaluation.jurors.get(jury, {})).astype(float).fillna(0)
    own = tally(votes.assign(weight=votes["weight"] * weights), held.item_ids, classes)
    labels = held.samples[condition].labels

    # Each metric as the credit for answering with each class, and the weight of each item.
    credits = {
        f"share_{name}": (np.broadcast_to(row, own.counts.shape), judged)
        for name, row in zip(classes, np.eye(len(classes)), strict=True)
    }
    credits["accuracy"] = (labels[:, None] == np.arange(len(classes)), judged & (labels >= 0))
    credits["juror_agreement"] = (ratio(own.counts, own.totals[:, None]), judged * own.totals)

    figures = []
    for metric, (credit, among) in credits.items():
        ours, theirs = (
            held.joint.draws(mean(credit[np.arange(len(answers)), answers], among))
            for answers in (verdicts, averaged)
        )
        contrast = Contrast(
            contrast="jury",
            condition=condition,
            model=evaluation.model,
            detail=jury,
            metric=metric,
            estimate=estimate(ours - theirs),
            n=int(np.count_nonzero(among)),
        )
        figures.append(JuryFigure(contrast, estimate(ours, contrast.n), estimate(theirs, contrast.n)))
    return figures
