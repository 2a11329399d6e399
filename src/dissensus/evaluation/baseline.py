"""The model that reads no text, which any other has to beat."""

from dataclasses import replace

import numpy as np
import pandas as pd

from dissensus.stats.bootstrap import Estimate
from dissensus.stats.decisions import DecisionSpec
from dissensus.stats.metric import Metric, Scored
from dissensus.stats.metrics import metrics_for
from dissensus.stats.panels import Panels
from dissensus.stats.predictions import Predictions
from dissensus.stats.scores import evaluate
from dissensus.stats.truth import Truth


def constant_predictions(
    shares: np.ndarray, truth: Truth, objective: Metric, spec: DecisionSpec | None = None
) -> Predictions:
    """`shares` for every item, with the one decision that does best by the objective on `truth`.

    Like the models, it has to meet the operating point. Where the objective is indifferent, or one answer
    is perfect by it, as in a class's recall, the decision is the class with the largest share.
    """
    given, order = _constant(shares, truth), (-shares).argsort(kind="stable").tolist()
    if spec:
        index = truth.classes.index(spec.label)
        if spec.recall:
            order = [index]
        elif (truth.labelled.labels == index).mean() < (spec.precision or 0):
            order.remove(index)
    answers = [replace(given, decisions=np.full(len(truth), decision)) for decision in order]
    if objective.needs != "decisions" and not objective.costs:
        return answers[0]
    merits = [objective.merit(objective.value(Scored(truth, answer))) for answer in answers]
    return answers[0 if max(merits) == 1 else merits.index(max(merits))]


def habits(source: Truth, asked: Panels, costs: np.ndarray | None = None) -> Panels:
    """Each annotator's commonest vote in `source`, or the answer with the least `costs` on their votes.

    A stranger gets that of all votes together.
    """
    assert source.panels is not None
    people, names = pd.factorize(source.panels.annotators)
    counts = np.zeros((len(names) + 1, len(source.classes)))
    np.add.at(counts, (people, source.panels.labels), 1)
    counts[-1] = counts.sum(axis=0)
    usual = counts.argmax(axis=1) if costs is None else (counts @ costs.T).round(9).argmin(axis=1)
    return replace(asked, labels=usual[pd.Index(names).get_indexer(asked.annotators)], probabilities=None)


def class_shares(truth: Truth, of_votes: bool) -> np.ndarray:
    """The mean shares of the votes, or those of the labels: what calibrated probabilities average to."""
    if of_votes:
        return truth.votes.shares.mean(axis=0)
    return truth.class_sizes / len(truth.rows)


def evaluate_baseline(scored: Scored, source: Truth) -> dict[str, Estimate]:
    """With the shares in `source` that suit each metric, since the others would be too easy to beat."""
    scores: dict[str, Estimate] = {}
    for of_votes in (False, True):
        given = replace(
            _constant(class_shares(source, of_votes), scored.truth),
            decisions=scored.predictions.decisions,
            views=scored.predictions.views,
        )
        metrics = metrics_for(source.classes, scored.truth.ordinal).values()
        scores |= evaluate(
            Scored(scored.truth, given), [m for m in metrics if (m.needs == "votes") == of_votes]
        )
    return scores


def _constant(shares: np.ndarray, truth: Truth) -> Predictions:
    return Predictions.of(np.tile(shares, (len(truth), 1)), truth.classes)
