"""Temperature scaling, and the confidence bins that calibration is judged in."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

BINS = 15
TEMPERATURE_BOUNDS = (0.05, 20.0)
SMALLEST_PROBABILITY = 1e-12  # a forest can give a class exactly 0


def log_probabilities(probabilities: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(np.asarray(probabilities, dtype=float), SMALLEST_PROBABILITY))


def fit_temperature(labels: np.ndarray, probabilities: np.ndarray) -> float:
    """The temperature with the lowest log loss; 1 where no other does better."""
    if len(labels) == 0:
        return 1.0
    logits = log_probabilities(probabilities)
    given = (np.arange(len(labels)), np.asarray(labels, dtype=int))

    def loss(log_temperature: float) -> float:
        return -log_softmax(logits / np.exp(log_temperature), axis=1)[given].mean()

    best = minimize_scalar(loss, bounds=np.log(TEMPERATURE_BOUNDS), method="bounded")
    return float(np.exp(best.x)) if best.fun < loss(0) - 1e-12 else 1.0


def apply_temperature(probabilities: np.ndarray, temperature: float) -> np.ndarray:
    """Soften (above 1) or sharpen (below 1) each row, keeping its most probable class."""
    scaled = softmax(log_probabilities(probabilities) / temperature, axis=1)
    # Rounding can turn a narrow lead into a tie, which argmax would give to the earlier class.
    leaders = np.argmax(probabilities, axis=1)
    rows = np.flatnonzero(scaled.argmax(axis=1) != leaders)
    scaled[rows, leaders[rows]] = np.nextafter(scaled[rows].max(axis=1), 1)
    return scaled


def confidence_bins(probabilities: np.ndarray) -> np.ndarray:
    """Each item's bin, out of BINS of equal width, by the probability of its predicted class."""
    return np.searchsorted(np.linspace(0, 1, BINS + 1)[1:-1], np.max(probabilities, axis=1))


def reliability(labels: np.ndarray, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Mean confidence, accuracy and number of items of each bin that holds any."""
    _, bins, counts = np.unique(confidence_bins(probabilities), return_inverse=True, return_counts=True)
    confidence = np.bincount(bins, np.max(probabilities, axis=1))
    correct = np.bincount(bins, np.argmax(probabilities, axis=1) == labels)
    return confidence / counts, correct / counts, counts
