"""Every metric. An entry of METRICS is at once an objective, an MLflow metric and a row of the report."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import entr

from dissensus.stats.calibration import BINS, confidence_bins, log_probabilities
from dissensus.stats.metric import Metric, Scored
from dissensus.stats.ranking import AveragePrecision
from dissensus.stats.statistic import (
    RankStatistic,
    Statistic,
    binned_terms,
    correlation,
    mean,
    mean_of_defined,
    ratio,
    stack_terms,
)

ByClass = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]  # of hits, decisions and labels


def _precision(hits: np.ndarray, decided: np.ndarray, support: np.ndarray) -> np.ndarray:
    return ratio(hits, decided)


def _recall(hits: np.ndarray, decided: np.ndarray, support: np.ndarray) -> np.ndarray:
    return ratio(hits, support)


def _f1(hits: np.ndarray, decided: np.ndarray, support: np.ndarray) -> np.ndarray:
    return ratio(2 * hits, decided + support)


def _of_class(by_class: ByClass, scored: Scored, index: int) -> Statistic:
    return Statistic(scored.class_terms, lambda sums: by_class(*np.split(sums, 3))[index])


def _macro(by_class: ByClass, scored: Scored) -> Statistic:
    return Statistic(scored.class_terms, lambda sums: mean_of_defined(by_class(*np.split(sums, 3))))


def _weighted(by_class: ByClass, scored: Scored) -> Statistic:
    def finish(sums: np.ndarray) -> np.ndarray:
        hits, decided, support = np.split(sums, 3)
        # A class that is never predicted counts with a precision of 0, as in scikit-learn.
        return ratio(np.nansum(by_class(hits, decided, support) * support, axis=0), support.sum(axis=0))

    return Statistic(scored.class_terms, finish)


def _ece(scored: Scored) -> Statistic:
    labels, probabilities = scored.truth.labels, scored.predictions.probabilities
    overconfidence = probabilities.max(axis=1) - (probabilities.argmax(axis=1) == labels)
    by_bin = binned_terms(confidence_bins(probabilities), BINS, overconfidence)
    terms = sparse.vstack([stack_terms([np.ones(len(labels))]), by_bin], format="csr")
    return Statistic(terms, lambda sums: ratio(np.abs(sums[1:]).sum(axis=0), sums[0]))


def _brier(scored: Scored) -> Statistic:
    size = len(scored.truth.classes)
    errors = ((scored.predictions.probabilities - np.eye(size)[scored.truth.labels]) ** 2).sum(axis=1)
    return mean(errors / 2 if size == 2 else errors)  # halved for two classes, as in scikit-learn


def _log_loss(scored: Scored) -> Statistic:
    return mean(
        -log_probabilities(scored.predictions.probabilities)[
            np.arange(len(scored.truth)), scored.truth.labels
        ]
    )


def _entropy(distributions: np.ndarray) -> np.ndarray:
    return entr(distributions).sum(axis=1)


def _jensen_shannon(shares: np.ndarray, given: np.ndarray) -> Statistic:
    divergence = _entropy((shares + given) / 2) - (_entropy(shares) + _entropy(given)) / 2
    return mean(np.maximum(divergence, 0) / np.log(2))


def _against_votes(
    name: str,
    title: str,
    compute: Callable[[np.ndarray, np.ndarray], Statistic],
    absolute: bool = False,
    **more: Any,
) -> Metric:
    """`compute` takes the vote shares and the model's."""

    def of(scored: Scored) -> Statistic:
        return compute(
            scored.truth.votes.shares, scored.decided_shares if absolute else scored.expected_shares
        )

    return replace(_loss(name, title, of), needs="votes", **more)


def _per_annotator(name: str, title: str, costs: Callable[[int], np.ndarray], **more: Any) -> Metric:
    def of(scored: Scored) -> Statistic:
        return mean(scored.vote_losses(costs(len(scored.truth.classes))))

    return Metric(name, title, of, "votes", higher_is_better=False, costs=costs, **more)


def _average_precision(scored: Scored, index: int) -> RankStatistic:
    return RankStatistic(
        AveragePrecision(scored.truth.labels == index, scored.predictions.probabilities[:, index])
    )


def _quadratic_kappa(scored: Scored) -> Statistic:
    def finish(sums: np.ndarray) -> np.ndarray:
        x, y, xx, yy, xy = ratio(sums[1:], sums[0])
        return ratio(2 * (xy - x * y), xx + yy - 2 * x * y)

    return replace(correlation(scored.truth.labels, scored.predictions.decisions), finish=finish)


def _size(scored: Scored) -> int:
    return len(scored.truth)


_loss = partial(Metric, needs="probabilities", higher_is_better=False, with_raw=True)
METRICS = [
    Metric("accuracy", "accuracy", lambda s: mean(s.correct), share_of=_size),
    Metric("precision_weighted", "weighted precision", partial(_weighted, _precision)),
    Metric("recall_weighted", "weighted recall", partial(_weighted, _recall), share_of=_size),
    Metric("f1_weighted", "weighted F1", partial(_weighted, _f1)),
    Metric("f1_macro", "macro F1", partial(_macro, _f1)),
    Metric(
        "precision",
        "precision",
        partial(_of_class, _precision),
        share_of=lambda s, index: s.confusion[:, index].sum(),
        per_class=True,
    ),
    Metric(
        "recall",
        "recall",
        partial(_of_class, _recall),
        share_of=lambda s, index: s.confusion[index].sum(),
        per_class=True,
    ),
    Metric("f1", "F1", partial(_of_class, _f1), per_class=True),
    Metric("auc", "AUC (one-vs-rest)", lambda s: RankStatistic(s.auc, 0), "probabilities"),
    Metric("auc_ovo", "AUC (one-vs-one)", lambda s: RankStatistic(s.auc, 1), "probabilities"),
    Metric("average_precision", "average precision", _average_precision, "probabilities", per_class=True),
    Metric(
        "mae",
        "mean absolute error",
        lambda s: mean(np.abs(s.predictions.decisions - s.truth.labels)),
        higher_is_better=False,
        ordinal=True,
        pick="median",
    ),
    Metric("kappa_quadratic", "quadratic kappa", _quadratic_kappa, ordinal=True),
    _loss("ece", "ECE", _ece),
    _loss("brier", "Brier score", _brier),
    _loss("log_loss", "log loss", _log_loss),
    _against_votes(
        "vote_cross_entropy",
        "cross-entropy to the votes",
        lambda v, p: mean(-(v * log_probabilities(p)).sum(axis=1)),
    ),
    _against_votes("vote_jensen_shannon", "Jensen-Shannon divergence", _jensen_shannon),
    _against_votes(
        "vote_manhattan", "Manhattan distance", lambda v, p: mean(np.abs(v - p).sum(axis=1)), absolute=True
    ),
    _against_votes(
        "vote_entropy_correlation",
        "entropy correlation",
        lambda v, p: correlation(_entropy(v), _entropy(p)),
        higher_is_better=True,
    ),
    _against_votes(
        "vote_wasserstein",
        "Wasserstein distance",
        lambda v, p: mean(np.abs((v - p).cumsum(axis=1)).sum(axis=1)),
        absolute=True,
        ordinal=True,
    ),
    _per_annotator("annotator_error", "error per annotator", lambda size: 1 - np.eye(size)),
    _per_annotator(
        "annotator_distance",
        "distance per annotator",
        lambda size: np.abs(np.subtract.outer(range(size), range(size))) / size,
        ordinal=True,
        pick="median",
    ),
]


def metrics_for(classes: Sequence[str], ordinal: bool = False) -> dict[str, Metric]:
    """By name, every metric of a task with these classes."""
    entries = (entry for entry in METRICS if ordinal or not entry.ordinal)
    return {metric.name: metric for entry in entries for metric in _variants(entry, classes)}


def class_metric_name(metric: str, label: str) -> str:
    """`f1_<class>`; but a class named like an average gets `f1_class_macro`, so that no two names clash."""
    clashes = label.replace("class_", "") in ("weighted", "macro")
    return f"{metric}_class_{label}" if clashes else f"{metric}_{label}"


def _variants(entry: Metric, classes: Sequence[str]) -> Iterator[Metric]:
    for index, label in enumerate(classes if entry.per_class else ()):
        compute, size = (
            partial(entry.compute, index=index),
            entry.share_of and partial(entry.share_of, index=index),
        )
        name, title = class_metric_name(entry.name, label), f"{entry.title} for {label}"
        yield replace(entry, name=name, title=title, compute=compute, share_of=size)
    if not entry.per_class:
        yield entry
    if entry.with_raw:
        name, title = f"{entry.name}_raw", f"uncalibrated {entry.title}"
        yield replace(
            entry, name=name, title=title, compute=lambda s: entry.compute(s.uncalibrated), with_raw=False
        )
