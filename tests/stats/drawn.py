"""Predictions of a calibrated model, drawn from a seed."""

from dataclasses import replace

import numpy as np
from sklearn.metrics import f1_score

from dissensus.stats.metric import Scored
from dissensus.stats.metrics import metrics_for
from dissensus.stats.predictions import Predictions
from dissensus.stats.truth import Tally, Truth


def drawn(size=300, classes=3, seed=0, ties=False):
    random = np.random.default_rng(seed)
    probabilities = random.dirichlet(np.linspace(0.5, 1, classes), size)
    if ties:
        votes = random.multinomial(8, probabilities) + 1
        probabilities = votes / votes.sum(axis=1, keepdims=True)
    return random.multinomial(1, probabilities).argmax(axis=1), probabilities


def scored(labels, probabilities, classes=None, votes=None):
    classes = "abcde"[: probabilities.shape[1]] if classes is None else classes
    truth = Truth.of(labels, classes)
    return Scored(
        truth if votes is None else replace(truth, votes=Tally(votes)), Predictions.of(probabilities, classes)
    )


def f1_statistic(labels, probabilities):
    return metrics_for("")["f1_weighted"].statistic(scored(labels, probabilities))


def f1_weighted(labels, probabilities):
    return f1_score(labels[labels >= 0], probabilities.argmax(axis=1)[labels >= 0], average="weighted")


def score_draws(bootstrap, labels, probabilities, classes):
    """Of the metrics on labels and calibrated probabilities."""
    given = scored(labels, probabilities, classes)
    wanted = {n: m for n, m in metrics_for(classes).items() if m.needs != "votes" and not n.endswith("_raw")}
    return bootstrap.draws_of({name: metric.statistic(given) for name, metric in wanted.items()})
