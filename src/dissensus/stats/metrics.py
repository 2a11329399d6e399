"""Metrics of the predicted class. Labels are class indices; an item with a negative one doesn't count."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from dissensus.stats.statistic import Statistic, binned_terms, ratio


def confusion_matrix(labels: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Counts, with labels in rows and predictions in columns."""
    labels, size = np.asarray(labels, dtype=int), probabilities.shape[1]
    cells = (labels * size + probabilities.argmax(axis=1))[labels >= 0]
    return np.bincount(cells, minlength=size * size).reshape(size, size)


def f1_weighted(labels: np.ndarray, probabilities: np.ndarray) -> float:
    return f1_statistic(labels, probabilities).value


def f1_statistic(labels: np.ndarray, probabilities: np.ndarray) -> Statistic:
    """Weighted F1, ready to be resampled."""
    return Statistic(class_terms(labels, probabilities), f1_of_sums)


def f1_of_sums(sums: np.ndarray) -> np.ndarray:
    hits, predicted, support = np.split(sums, 3)
    return _weighted(ratio(2 * hits, predicted + support), support)


def accuracy_of_sums(sums: np.ndarray) -> np.ndarray:
    hits, _, support = np.split(sums, 3)
    return ratio(hits.sum(axis=0), support.sum(axis=0))


def class_terms(labels: np.ndarray, probabilities: np.ndarray) -> sparse.csr_array:
    """Three blocks with a term per class: hits, predictions and support."""
    labels = np.asarray(labels, dtype=int)
    predicted = np.where(labels >= 0, probabilities.argmax(axis=1), -1)
    blocks = (np.where(predicted == labels, labels, -1), predicted, labels)
    return sparse.vstack([binned_terms(bins, probabilities.shape[1]) for bins in blocks], format="csr")


def class_metrics(sums: np.ndarray, classes: Sequence[str]) -> dict[str, np.ndarray]:
    """Every metric that follows from the sums of `class_terms`."""
    hits, predicted, support = np.split(sums, 3)
    by_class = {
        "precision": ratio(hits, predicted),
        "recall": ratio(hits, support),
        "f1": ratio(2 * hits, predicted + support),
    }
    metrics = {"accuracy": accuracy_of_sums(sums)}
    metrics |= {f"{name}_weighted": _weighted(values, support) for name, values in by_class.items()}
    metrics["f1_macro"] = mean_of_defined(by_class["f1"])
    for index, label in enumerate(classes):
        metrics |= {class_metric_name(name, label): values[index] for name, values in by_class.items()}
    return metrics


def class_metric_name(metric: str, label: str) -> str:
    """`f1_<class>`; but a class named like an average gets `f1_class_macro`, so that no two names clash."""
    clashes = label.replace("class_", "") in ("weighted", "macro")
    return f"{metric}_class_{label}" if clashes else f"{metric}_{label}"


def mean_of_defined(values: np.ndarray) -> np.ndarray:
    return ratio(np.nansum(values, axis=0), (~np.isnan(values)).sum(axis=0))


def _weighted(values: np.ndarray, support: np.ndarray) -> np.ndarray:
    # A class that is never predicted counts with a precision of 0, as in scikit-learn.
    return ratio(np.nansum(values * support, axis=0), support.sum(axis=0))
