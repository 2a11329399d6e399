"""How a model treats the items about each group: the AUCs of Borkan et al. (2019), and false positives."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.stats import fisher_exact

from dissensus.stats.bootstrap import Bootstrap, Estimate, estimate
from dissensus.stats.ranking import Wins
from dissensus.stats.significance import ALPHA, holm
from dissensus.stats.statistic import mean, ratio

MEMBER, OUTSIDER, UNANNOTATED = 1, 0, -1
AUCS = ("subgroup_auc", "bpsn_auc", "bnsp_auc")
POWER = -5
LEAST_ITEMS = 20  # negatives and positives each, in a subgroup and outside it, for it to count as large
LEAST_FOR_INTERVAL = 10  # on each side of an AUC; resampling fewer gives intervals that are far too narrow


@dataclass(frozen=True)
class Subgroup:
    negatives: int
    positives: int
    large: bool
    aucs: dict[str, Estimate]  # by the names in AUCS
    false_positive_rate: Estimate
    gap: Estimate  # that rate minus the one outside the subgroup
    p_holm: float  # of the gap; NaN where either rate rests on fewer than LEAST_ITEMS

    @property
    def clear_gap(self) -> bool:
        """The test allows for the number of subgroups, and the interval for items that come in groups."""
        return self.p_holm < ALPHA and (self.gap.low > 0 or self.gap.high < 0)


@dataclass(frozen=True)
class Bias:
    negatives: int
    positives: int
    auc: Estimate
    false_positive_rate: Estimate
    subgroups: list[Subgroup]
    power_means: dict[str, Estimate]  # of each of AUCS, over the large subgroups


def bias(
    bootstrap: Bootstrap, positive: np.ndarray, scores: np.ndarray, flagged: np.ndarray, standing: np.ndarray
) -> Bias:
    """`standing` has a row per subgroup, which says of each item MEMBER, OUTSIDER or UNANNOTATED.

    `positive` marks the items that are labelled so, and `flagged` those that are predicted so.
    """
    # All items are one more subgroup, which gives the overall figures.
    standing = np.vstack([standing, np.full(len(scores), MEMBER)])
    inside, outside = standing == MEMBER, standing == OUTSIDER
    sides = [inside & ~positive, inside & positive, outside & ~positive, outside & positive]
    sizes = np.stack([side.sum(axis=1) for side in sides], axis=1)
    large = sizes.min(axis=1) >= LEAST_ITEMS
    aucs = bootstrap.apply(SubgroupAucs(positive, scores, standing))
    rates = bootstrap.draws_of(
        {(row, side): mean(flagged, sides[side][row]) for row in range(len(standing)) for side in (0, 2)}
    )
    p_values = holm([_rate_test(flagged, own, other) for own, other in zip(sides[0], sides[2], strict=True)])

    subgroups = []
    for row, (negatives, positives, other_negatives, other_positives) in enumerate(sizes.tolist()):
        pairs = (min(positives, negatives), min(other_positives, negatives), min(positives, other_negatives))
        found = {name: _auc_estimate(aucs[kind, row], pairs[kind]) for kind, name in enumerate(AUCS)}
        rate, gap = estimate(rates[row, 0], negatives), rates[row, 0] - rates[row, 2]
        gap_estimate = _gap_estimate(gap, rate, estimate(rates[row, 2], other_negatives))
        subgroups.append(
            Subgroup(negatives, positives, bool(large[row]), found, rate, gap_estimate, float(p_values[row]))
        )
    whole = subgroups.pop()
    means = {name: estimate(power_mean(aucs[kind, large])) for kind, name in enumerate(AUCS)}
    return Bias(
        whole.negatives, whole.positives, whole.aucs[AUCS[0]], whole.false_positive_rate, subgroups, means
    )


def power_mean(values: np.ndarray) -> np.ndarray:
    """Along the first axis. The negative power lets the worst subgroup weigh most."""
    if not len(values):
        return np.full(values.shape[1:], np.nan)
    with np.errstate(divide="ignore"):
        return np.mean(values**POWER, axis=0) ** (1 / POWER)


def _gap_estimate(draws: np.ndarray, own: Estimate, other: Estimate) -> Estimate:
    """Widened, as each rate's is, to the interval that Newcombe builds from those of the two rates."""
    value, low, high = estimate(draws)
    down = np.hypot(own.value - own.low, other.high - other.value)
    up = np.hypot(own.high - own.value, other.value - other.low)
    return Estimate(value, float(np.fmin(low, value - down)), float(np.fmax(high, value + up)))


def _auc_estimate(draws: np.ndarray, pairs: int) -> Estimate:
    """`pairs` is the size of the smaller side, which is how many independent comparisons there are."""
    value, low, high = estimate(draws)
    if pairs < LEAST_FOR_INTERVAL or len(draws) == 1:
        return Estimate(value, np.nan, np.nan)
    # Every resample of a perfect ranking is perfect. Under a lower AUC, so many pairs would rarely all be.
    bound = (ALPHA / 2) ** (1 / pairs)
    return Estimate(value, *{1.0: (bound, 1.0), 0.0: (0.0, 1 - bound)}.get(value, (low, high)))


def _rate_test(flagged: np.ndarray, own: np.ndarray, other: np.ndarray) -> float:
    if min(own.sum(), other.sum()) < LEAST_ITEMS:
        return np.nan
    counts = [[(flagged & side).sum(), (~flagged & side).sum()] for side in (own, other)]
    return float(fisher_exact(counts).pvalue)


class SubgroupAucs:
    """The three AUCs of each subgroup under many item weights at once.

    The pairs between a subgroup and its background are its pairs with all annotated items, less those
    within it. So all items are ranked once, and a subgroup costs only as much as it has members.
    """

    def __init__(self, positive: np.ndarray, scores: np.ndarray, standing: np.ndarray) -> None:
        inside = standing == MEMBER
        self._positives = sparse.csr_array(inside & positive, dtype=float)
        self._negatives = sparse.csr_array(inside & ~positive, dtype=float)
        self._within = [Wins(scores, members & positive, members & ~positive) for members in inside]
        rows_by_population: dict[bytes, list[int]] = {}
        for row, annotated in enumerate(standing != UNANNOTATED):
            rows_by_population.setdefault(annotated.tobytes(), []).append(row)
        self._populations = []
        for rows in rows_by_population.values():
            annotated = standing[rows[0]] != UNANNOTATED
            above = Wins(scores, annotated & positive, annotated & ~positive)
            below = Wins(-scores, annotated & ~positive, annotated & positive)
            members = (self._positives[rows][:, above.items], self._negatives[rows][:, below.items])
            self._populations.append((rows, above, below, *members))

    def __call__(self, weights: np.ndarray) -> np.ndarray:
        """(AUCS, subgroups, resamples), for (items, resamples) whole-number `weights`."""
        positives, negatives = self._positives @ weights, self._negatives @ weights
        within = np.array([wins.total(weights) for wins in self._within])
        bpsn, bnsp = np.empty_like(within), np.empty_like(within)
        for rows, above, below, own_positives, own_negatives in self._populations:
            other_positives = weights[above.items].sum(axis=0) - positives[rows]
            other_negatives = weights[below.items].sum(axis=0) - negatives[rows]
            bpsn[rows] = ratio(
                own_negatives @ below(weights) - within[rows], other_positives * negatives[rows]
            )
            bnsp[rows] = ratio(
                own_positives @ above(weights) - within[rows], positives[rows] * other_negatives
            )
        return np.stack([ratio(within, positives * negatives), bpsn, bnsp])
