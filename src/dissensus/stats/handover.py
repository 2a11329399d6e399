"""What a cascade scores as its cheap model answers more and more of the items."""

from typing import NamedTuple

import numpy as np

from dissensus.stats.decisions import cut_below
from dissensus.stats.metric import Metric, Scored

_STEPS = 100


class Handover(NamedTuple):
    thresholds: np.ndarray  # the cheap model answers from this confidence on; the first leaves it nothing
    shares: np.ndarray  # of the items that it answers
    scores: np.ndarray


def handover_curve(metric: Metric, cheap: Scored, costly: Scored) -> Handover:
    cheap, costly = metric.counted(cheap), metric.counted(costly)
    confidences = cheap.predictions.raw.max(axis=1)
    rising = np.sort(confidences)
    thresholds = np.array([cut_below(rising, round(n)) for n in np.linspace(len(rising), 0, _STEPS + 1)])
    sure = confidences[:, None] >= thresholds
    scores = metric.statistic(cheap.either(costly))(np.vstack([sure, ~sure]).astype(np.uint16))
    return Handover(thresholds, sure.mean(axis=0), scores)
