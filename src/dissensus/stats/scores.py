"""Every metric of one model on one set of items, with confidence intervals."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dissensus.stats.bootstrap import SEED, Bootstrap, Estimate, Key, estimate, sampling_units
from dissensus.stats.metric import Metric, Scored
from dissensus.stats.metrics import metrics_for
from dissensus.stats.predictions import Predictions
from dissensus.stats.significance import ALPHA, paired_test, swap_test
from dissensus.stats.statistic import Statistic, mean
from dissensus.stats.truth import Truth

_SWAPS_OF_RANKS = 1_999  # each ranks all items twice
_SHUFFLES = 99


@dataclass(frozen=True)
class Measure:
    """A statistic of `n` items."""

    statistic: Any  # a Statistic or a RankStatistic
    n: int
    share_of: int | None = None
    observations: np.ndarray | None = None  # what it is the mean of, for rank tests and box plots


def mean_among(values: np.ndarray, mask: np.ndarray | None = None) -> Measure:
    among = values if mask is None else values[mask]
    return Measure(mean(values, mask), len(among), len(among) if values.dtype == bool else None, among)


def estimates(bootstrap: Bootstrap, measures: Mapping[Key, Measure]) -> dict[Key, Estimate]:
    draws = bootstrap.draws_of({key: measure.statistic for key, measure in measures.items()})
    return {key: estimate(values, measures[key].share_of) for key, values in draws.items()}


def evaluate(scored: Scored, metrics: Iterable[Metric] | None = None) -> dict[str, Estimate]:
    """Each metric with its 95% interval; by default all. The resamples depend on the items' order."""
    by_items: dict[Truth, dict[str, Measure]] = {}
    for metric in (
        metrics_for(scored.truth.classes, scored.truth.ordinal).values() if metrics is None else metrics
    ):
        part = metric.counted(scored)
        measure = Measure(metric.compute(part), len(part.truth), metric.share_of and metric.share_of(part))
        by_items.setdefault(part.truth, {})[metric.name] = measure
    return {
        name: value
        for truth, of in by_items.items()
        for name, value in estimates(truth.bootstrap, of).items()
    }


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


def as_metrics(prefix: str, scores: dict[str, Estimate]) -> dict[str, float]:
    """Flat, with the ends of each interval as metrics of their own."""
    metrics: dict[str, float] = {}
    for name, (value, low, high) in scores.items():
        key = f"{prefix}_{name}"
        metrics |= {key: value, f"{key}_ci_low": low, f"{key}_ci_high": high}
    return metrics


def paired_difference(metric: Metric, ours: Scored, theirs: Scored) -> tuple[Estimate, float]:
    """Ours minus theirs against one Truth, and the p-value of a paired permutation test."""
    if ours.tells_apart != theirs.tells_apart:
        ours, theirs = ours.by_means, theirs.by_means
    ours, theirs = metric.counted(ours), metric.counted(theirs)
    first, second, groups = metric.statistic(ours), metric.statistic(theirs), ours.truth.groups
    value = estimate(ours.truth.bootstrap.draws(first) - theirs.truth.bootstrap.draws(second))
    if isinstance(first, Statistic) and isinstance(second, Statistic):
        return value, paired_test(first, second, groups)
    units, either = sampling_units(len(ours.truth), groups), metric.statistic(ours.either(theirs))

    def change(swapped: np.ndarray) -> np.ndarray:
        chosen = np.vstack([1 - swapped[units], swapped[units]])
        return either(chosen) - either(1 - chosen)

    return value, swap_test(change, units.max() + 1, _SWAPS_OF_RANKS)


def by_chance(metric: Metric, scored: Scored) -> float | None:
    """What the same answers reach one time in twenty when dealt at random, unless the model does better."""
    scored, random = metric.counted(scored.by_means), np.random.default_rng(SEED)
    plain = scored.untold.predictions  # another item has other annotators
    own, merits = metric.merit(metric.value(scored)), list[float]()
    for _ in range(_SHUFFLES):
        dealt = plain[random.permutation(len(scored.truth))]
        merits.append(metric.merit(metric.value(Scored(scored.truth, dealt))))
        # Most models are so far ahead that ten shuffles settle it.
        if len(merits) == 10 and own - max(merits) > 2 * (max(merits) - min(merits)) > 0:
            return None
    chance = sorted(merits)[-round(ALPHA * (_SHUFFLES + 1))]
    return None if own > chance + 1e-9 else metric.sign * chance
