"""Every metric of one model on one set of items, with confidence intervals."""

from collections.abc import Iterable, Sequence

import numpy as np

from dissensus.stats.bootstrap import Estimate, estimate
from dissensus.stats.metric import Metric, Scored
from dissensus.stats.metrics import metrics_for
from dissensus.stats.predictions import Predictions
from dissensus.stats.significance import paired_test, wilson
from dissensus.stats.statistic import Statistic
from dissensus.stats.truth import Truth


def evaluate(scored: Scored, metrics: Iterable[Metric] | None = None) -> dict[str, Estimate]:
    """Each metric with its 95% interval; by default all. The resamples depend on the items' order."""
    wanted = list(metrics_for(scored.truth.classes).values() if metrics is None else metrics)
    draws = metric_draws(scored, wanted)
    return {
        m.name: score_estimate(draws[m.name], m.share_of and m.share_of(m.counted(scored))) for m in wanted
    }


def metric_draws(scored: Scored, metrics: Sequence[Metric]) -> dict[str, np.ndarray]:
    """`Metric.draws` of each, in one pass over the resamples of the items that they count."""
    draws: dict[str, np.ndarray] = {}
    for part in {metric.counted(scored) for metric in metrics}:
        draws |= part.truth.bootstrap.draws_of(
            {m.name: m.compute(part) for m in metrics if m.counted(scored) is part}
        )
    return draws


def score(
    labels: np.ndarray,
    probabilities: np.ndarray,
    classes: Sequence[str],
    raw: np.ndarray | None = None,
    groups: np.ndarray | None = None,
) -> dict[str, Estimate]:
    """`evaluate` for a class index per item and (items, classes) probabilities. `raw` are uncalibrated."""
    wanted = [m for m in metrics_for(classes).values() if m.needs != "votes"]
    wanted = [m for m in wanted if raw is not None or m.per_class or not m.name.endswith("_raw")]
    return evaluate(
        Scored(Truth.of(labels, classes, groups), Predictions.of(probabilities, classes, raw)), wanted
    )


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


def as_metrics(prefix: str, scores: dict[str, Estimate]) -> dict[str, float]:
    """Flat, with the ends of each interval as metrics of their own."""
    metrics: dict[str, float] = {}
    for name, (value, low, high) in scores.items():
        key = f"{prefix}_{name}"
        metrics |= {key: value, f"{key}_ci_low": low, f"{key}_ci_high": high}
    return metrics


def paired_difference(metric: Metric, ours: Scored, theirs: Scored) -> tuple[Estimate, float]:
    """Ours minus theirs against one Truth, and the p-value of a paired permutation test."""
    groups = metric.counted(ours).truth.groups
    first, second = metric.statistic(ours), metric.statistic(theirs)
    assert isinstance(first, Statistic) and isinstance(second, Statistic)
    return estimate(metric.draws(ours) - metric.draws(theirs)), paired_test(first, second, groups)
