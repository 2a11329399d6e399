"""Figures of one model: its reliability diagram, precision-recall curves and confusion matrix."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import precision_recall_curve

from dissensus.render.charts import add_legend
from dissensus.render.plotting import COLOURS, MARKERS, MUTED, new_figure, short_label, style
from dissensus.stats.calibration import reliability
from dissensus.stats.metric import Scored
from dissensus.stats.statistic import ratio

MOST_CLASSES_WITH_COUNTS = 10
_MOST_POINTS = 400


@style()
def reliability_diagram(scored: Scored) -> Figure:
    labels, given = scored.labelled.truth.labels, scored.labelled.predictions
    figure, axes = new_figure(3.6, 3.6)
    axes.plot([0, 1], [0, 1], color=MUTED, linestyle=":", linewidth=1)
    series = (
        ("as trained", given.raw, COLOURS[1], "s"),
        ("calibrated", given.probabilities, COLOURS[0], "o"),
    )
    for name, probabilities, colour, marker in series:
        confidence, accuracy, counts = reliability(labels, probabilities)
        axes.plot(confidence, accuracy, color=colour, linewidth=1.2, marker=marker, markersize=3, label=name)
        axes.scatter(confidence, accuracy, 300 * counts / len(labels), colour, marker=marker, clip_on=False)
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="Confidence", ylabel="Share correct")
    axes.legend(loc="upper left")
    return figure


@style()
def confusion_figure(matrix: np.ndarray, classes: Sequence[str]) -> Figure:
    """Rows are labels and columns predictions. The shade is a cell's share of its row."""
    side = min(max(3.6, 1.5 + 0.5 * len(classes)), 9)
    figure, axes = new_figure(side, side - 0.3)
    shares = matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1)
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1)
    if len(classes) <= MOST_CLASSES_WITH_COUNTS:
        for (row, column), count in np.ndenumerate(matrix):
            colour = "white" if shares[row, column] > 0.6 else "black"
            axes.text(column + 0.5, row + 0.5, f"{count:,.0f}", ha="center", va="center", color=colour)
    names = [short_label(name, 12) for name in classes]
    middles = np.arange(len(classes)) + 0.5
    axes.set_xticks(middles, names, rotation=30, ha="right", rotation_mode="anchor")
    axes.set_yticks(middles, names)
    axes.set(xlabel="Predicted", ylabel="Label", ylim=(len(classes), 0))
    return figure


@style()
def precision_recall_figure(scored: Scored) -> Figure:
    """A curve for each of the rarest classes, a mark at its decisions, and a dotted line at the baseline."""
    labels, given, matrix = scored.labelled.truth.labels, scored.labelled.predictions, scored.confusion
    sizes = matrix.sum(axis=1)
    drawn = [i for i in sizes.argsort(kind="stable") if sizes[i]]
    figure, axes = new_figure(5, 4)
    handles = []
    for index, colour, marker in zip(drawn, COLOURS, MARKERS, strict=False):
        precision, recall, _ = precision_recall_curve(labels == index, given.probabilities[:, index])
        points = np.unique(np.linspace(0, len(recall) - 1, _MOST_POINTS).astype(int))
        axes.step(recall[points], precision[points], where="post", color=colour, linewidth=1.2)
        axes.axhline(sizes[index] / len(labels), color=colour, linewidth=0.9, linestyle=":")
        served = ratio(matrix[index, index], np.array([sizes[index], matrix[:, index].sum()]))
        handles += axes.plot(
            *served,
            marker=marker,
            color=colour,
            markeredgecolor="white",
            markersize=7,
            clip_on=False,
            zorder=3,
        )
    axes.set(xlim=(0, 1), ylim=(0, 1.02), xlabel="Recall", ylabel="Precision")
    add_legend(figure, handles, [given.classes[index] for index in drawn[: len(handles)]])
    return figure
