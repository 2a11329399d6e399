"""What a cascade scores as its cheap model answers more and more of the items."""

from typing import NamedTuple

import numpy as np

from dissensus.stats.metrics import class_terms, f1_of_sums
from dissensus.stats.review import cut_below

_STEPS = 100


class Handover(NamedTuple):
    thresholds: np.ndarray  # the cheap model answers from this confidence on; the first leaves it nothing
    shares: np.ndarray  # of the items that it answers
    f1: np.ndarray


def handover_curve(labels: np.ndarray, cheap: np.ndarray, costly: np.ndarray) -> Handover:
    confidences = cheap.max(axis=1)
    rising = np.sort(confidences)
    thresholds = np.array([cut_below(rising, round(n)) for n in np.linspace(len(rising), 0, _STEPS + 1)])
    sure = (confidences[:, None] >= thresholds).astype(float)
    sums = class_terms(labels, cheap) @ sure + class_terms(labels, costly) @ (1 - sure)
    return Handover(thresholds, sure.mean(axis=0), f1_of_sums(sums))
