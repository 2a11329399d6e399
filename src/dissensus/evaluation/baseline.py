"""The model that reads no text, which any other has to beat."""

from dataclasses import replace

import numpy as np

from dissensus.stats.metric import Metric, Scored
from dissensus.stats.predictions import Predictions
from dissensus.stats.truth import Truth


def constant_predictions(shares: np.ndarray, truth: Truth, objective: Metric) -> Predictions:
    """`shares` for every item, with the one decision that does best by the objective on `truth`.

    So no model that always gives one answer does better. Where the objective is indifferent, it is the
    class with the largest share.
    """
    given = Predictions.of(np.tile(shares, (len(truth), 1)), truth.classes)
    answers = [
        replace(given, decisions=np.full(len(truth), index)) for index in (-shares).argsort(kind="stable")
    ]
    if objective.needs != "decisions":
        return answers[0]
    return max(answers, key=lambda predictions: objective.merit(objective.value(Scored(truth, predictions))))


def class_shares(truth: Truth, objective: Metric) -> np.ndarray:
    """What a calibrated model's mean probabilities are: the shares of the votes, or else of the labels."""
    if objective.needs == "votes":
        return truth.votes.shares.mean(axis=0)
    return np.bincount(truth.labelled.labels, minlength=len(truth.classes)) / len(truth.rows)
