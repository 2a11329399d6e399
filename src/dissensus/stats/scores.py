"""Every metric of one model on one set of items, with confidence intervals."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from dissensus.stats.auc import Auc
from dissensus.stats.bootstrap import Bootstrap, Estimate, estimate
from dissensus.stats.calibration import BINS, confidence_bins, log_probabilities
from dissensus.stats.metrics import class_metric_name, class_metrics, class_terms
from dissensus.stats.significance import wilson
from dissensus.stats.statistic import Statistic, binned_terms, mean, ratio, stack_terms


def score(
    labels: np.ndarray,
    probabilities: np.ndarray,
    classes: Sequence[str],
    raw: np.ndarray | None = None,
    groups: np.ndarray | None = None,
) -> dict[str, Estimate]:
    """`raw` holds the probabilities before calibration. The resamples depend on the order of the items."""
    draws = score_draws(Bootstrap(labels, groups), labels, probabilities, classes, raw)
    sizes = share_sizes(np.asarray(labels), np.argmax(probabilities, axis=1), classes)
    return {name: score_estimate(values, sizes.get(name)) for name, values in draws.items()}


def score_estimate(draws: np.ndarray, share_of: int | None = None) -> Estimate:
    """A score that is the same in every resample, such as 0 of 10, is not certain for that.

    If it is a share of `share_of` items it gets Wilson's interval, and otherwise none.
    """
    found = estimate(draws)
    if not np.isclose(found.low, found.high, rtol=1e-12, atol=0):
        return found
    return rate_estimate(draws, share_of) if share_of else Estimate(found.value, np.nan, np.nan)


def rate_estimate(draws: np.ndarray, size: int) -> Estimate:
    """The bootstrap interval of a share of `size` items, widened to Wilson's where that reaches further.

    Resampling alone takes a rate of 0 or 1 for certain, and is too sure of any rate close to them.
    """
    value, low, high = estimate(draws)
    if np.isnan(low):
        return Estimate(value, low, high)
    lowest, highest = wilson(value, size)
    return Estimate(value, min(low, lowest), max(high, highest))


def share_sizes(labels: np.ndarray, predicted: np.ndarray, classes: Sequence[str]) -> dict[str, int]:
    """For each metric that is a share of items, how many those are."""
    return dict.fromkeys(("accuracy", "recall_weighted"), len(labels)) | {
        class_metric_name(metric, name): int((among == index).sum())
        for index, name in enumerate(classes)
        for metric, among in (("precision", predicted), ("recall", labels))
    }


def as_metrics(prefix: str, scores: dict[str, Estimate]) -> dict[str, float]:
    """Flat, with the ends of each interval as metrics of their own."""
    metrics: dict[str, float] = {}
    for name, (value, low, high) in scores.items():
        key = f"{prefix}_{name}"
        metrics |= {key: value, f"{key}_ci_low": low, f"{key}_ci_high": high}
    return metrics


def score_draws(
    bootstrap: Bootstrap,
    labels: np.ndarray,
    probabilities: np.ndarray,
    classes: Sequence[str],
    raw: np.ndarray | None = None,
) -> dict[str, np.ndarray]:
    """Each metric on the sample and on each resample."""
    labels, probabilities = np.asarray(labels, dtype=int), np.asarray(probabilities, dtype=float)
    statistics = {"by_class": Statistic(class_terms(labels, probabilities), lambda sums: sums)}
    for suffix, given in (("", probabilities), ("_raw", raw)):
        if given is not None:
            found = _calibration_statistics(labels, np.asarray(given, dtype=float))
            statistics |= {name + suffix: statistic for name, statistic in found.items()}
    draws = bootstrap.draws_of(statistics)
    auc, auc_ovo = bootstrap.apply(Auc(labels, probabilities))
    return {**class_metrics(draws.pop("by_class"), classes), "auc": auc, "auc_ovo": auc_ovo, **draws}


def _calibration_statistics(labels: np.ndarray, probabilities: np.ndarray) -> dict[str, Statistic]:
    size = probabilities.shape[1]
    overconfidence = probabilities.max(axis=1) - (probabilities.argmax(axis=1) == labels)
    by_bin = binned_terms(confidence_bins(probabilities), BINS, overconfidence)
    squared_errors = ((probabilities - np.eye(size)[labels]) ** 2).sum(axis=1)
    return {
        "ece": Statistic(
            sparse.vstack([stack_terms([np.ones(len(labels))]), by_bin], format="csr"),
            lambda sums: ratio(np.abs(sums[1:]).sum(axis=0), sums[0]),
        ),
        # Halved for two classes, as is usual and as scikit-learn does.
        "brier": mean(squared_errors / 2 if size == 2 else squared_errors),
        "log_loss": mean(-log_probabilities(probabilities)[np.arange(len(labels)), labels]),
    }
