"""Temperature scaling with an offset per class, and the confidence bins that calibration is judged in."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_softmax, softmax

from dissensus.cores import one_blas_thread

BINS = 15
TEMPERATURE_BOUNDS = (0.05, 20.0)
SMALLEST_PROBABILITY = 1e-12  # a forest can give a class exactly 0


def log_probabilities(probabilities: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(np.asarray(probabilities, dtype=float), SMALLEST_PROBABILITY))


@dataclass(frozen=True)
class Calibration:
    """A temperature makes the confidence fit, and the offsets undo a shifted mix of classes."""

    temperature: float = 1.0
    offsets: Sequence[float] = (0.0,)  # added to each class's scaled log-probability

    @classmethod
    def fit(cls, targets: np.ndarray, raw: np.ndarray) -> Self:
        """The lowest cross-entropy to the targets. Each class's mean probability is then its mean target."""
        # One item's worth of the overall mix, or a few items that are all right would teach certainty.
        mix = targets.mean(axis=0)
        if not mix.all():  # a grade that these items lack is rare, and not impossible
            mix = (mix + (mix == 0)) / (1 + (mix == 0).sum())
        targets = (len(targets) * targets + mix) / (len(targets) + 1)
        logs = log_probabilities(raw)
        centre = logs.mean(axis=0)  # without it, the offsets would have to follow each change of scale
        logs -= centre

        def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
            fitted = log_softmax(values[0] * logs + values[1:], axis=1)
            excess = (np.exp(fitted) - targets) / len(targets)
            return -(targets * fitted).sum() / len(targets), np.r_[(excess * logs).sum(), excess.sum(axis=0)]

        bounds = [1 / np.array(TEMPERATURE_BOUNDS[::-1]), *[(None, None)] * len(centre)]
        start = np.r_[1, log_probabilities(targets.mean(axis=0))]
        with one_blas_thread():
            scale, *offsets = minimize(loss, start, jac=True, bounds=bounds, tol=1e-12).x
        offsets = np.array(offsets) - scale * centre
        return cls(float(1 / scale), (offsets - offsets.mean()).tolist())

    def __call__(self, raw: np.ndarray) -> np.ndarray:
        return softmax(log_probabilities(raw) / self.temperature + self.offsets, axis=1)


def fit_temperature(targets: np.ndarray, probabilities: np.ndarray) -> float:
    """A temperature alone, which moves no decision; 1 where no other has a lower cross-entropy."""
    logits = log_probabilities(probabilities)

    def loss(log_temperature: float) -> float:
        return -(targets * log_softmax(logits / np.exp(log_temperature), axis=1)).sum(axis=1).mean()

    best = minimize_scalar(loss, bounds=np.log(TEMPERATURE_BOUNDS), method="bounded")
    return float(np.exp(best.x)) if best.fun < loss(0) - 1e-12 else 1.0


def apply_temperature(probabilities: np.ndarray, temperature: float) -> np.ndarray:
    """Soften (above 1) or sharpen (below 1) each row, keeping its most probable class."""
    scaled = Calibration(temperature)(probabilities)
    # Rounding can turn a narrow lead into a tie, which argmax would give to the earlier class.
    leaders = np.argmax(probabilities, axis=1)
    rows = np.flatnonzero(scaled.argmax(axis=1) != leaders)
    scaled[rows, leaders[rows]] = np.nextafter(scaled[rows].max(axis=1), 1)
    return scaled


def confidence_bins(probabilities: np.ndarray) -> np.ndarray:
    """Each item's bin, out of BINS of equal width, by the probability of its most probable class."""
    return np.searchsorted(np.linspace(0, 1, BINS + 1)[1:-1], np.max(probabilities, axis=1))


def reliability(labels: np.ndarray, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Mean confidence, accuracy and number of items of each bin that holds any."""
    _, bins, counts = np.unique(confidence_bins(probabilities), return_inverse=True, return_counts=True)
    confidence = np.bincount(bins, np.max(probabilities, axis=1))
    correct = np.bincount(bins, np.argmax(probabilities, axis=1) == labels)
    return confidence / counts, correct / counts, counts
