"""The kinds of chart that a study's report draws. A missing estimate leaves its place empty."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from dissensus.render.plotting import COLOURS, MARKERS, MUTED, new_figure, short_label, style
from dissensus.render.table import MISSING
from dissensus.stats.bootstrap import Estimate

Series = Mapping[str, Sequence[Estimate | None]]  # each with an entry for each row
TALLEST = 14  # inches


@style()
def interval_chart(
    rows: Sequence[str], series: Series, axis: str, differences: bool = False, bars: bool = False
) -> Figure:
    """A row per name, with each series' value and confidence interval."""
    if len(rows) == 1 < len(series):  # a name on the axis is easier to follow than a legend
        alone = {rows[0]: [estimates[0] for estimates in series.values()]}
        axis = f"{axis}\n{short_label(rows[0], 44, 1)}"
        return interval_chart(list(series), alone, axis, differences, bars)
    row_height = max(0.36, 0.15 * len(series) + 0.12)
    figure, axes = new_figure(5, min(1.15 + row_height * len(rows) + 0.1 * len(series), TALLEST))
    step = min(0.8 / max(len(series), 1), 0.34 if len(series) > 1 else 0.66)
    handles: list[Any] = []
    for index, (estimates, colour, marker) in enumerate(zip(series.values(), cycle(COLOURS), cycle(MARKERS))):
        value, low, high = _columns(estimates)
        places = np.arange(len(rows)) + step * (index - (len(series) - 1) / 2)
        axes.hlines(places, low, high, color="black" if bars else colour, linewidth=1.3, zorder=3)
        if bars:
            handles.append(axes.barh(places, np.nan_to_num(value), 0.92 * step, color=colour))
        else:
            handles += axes.plot(value, places, marker, color=colour, markersize=5)
    for place in range(len(rows)):
        if all(estimates[place] is None for estimates in series.values()):
            across = axes.get_yaxis_transform()
            axes.text(0.03, place, MISSING, transform=across, va="center", color=MUTED)
    if len(series) > 1:
        for place in range(1, len(rows), 2):
            axes.axhspan(place - 0.5, place + 0.5, color="#F4F6F9", linewidth=0, zorder=0)
    if differences:
        axes.axvline(0, color=MUTED, linewidth=0.9)
    _name_rows(axes, rows, axis)
    if len(series) > 1:
        add_legend(figure, handles, list(series))
    return figure


@style()
def line_chart(steps: Sequence[str], series: Series, axis: str) -> Figure:
    """A line per series across the steps. Lines that aren't parallel show an interaction."""
    figure, axes = new_figure(5, 3.6)
    handles: list[Any] = []
    for index, (estimates, colour, marker) in enumerate(zip(series.values(), cycle(COLOURS), cycle(MARKERS))):
        value, low, high = _columns(estimates)
        places = np.arange(len(steps)) + 0.03 * (index - (len(series) - 1) / 2)
        handles += axes.plot(places, value, marker=marker, color=colour)
        axes.vlines(places, low, high, color=colour, linewidth=1.3)
    axes.set_xticks(range(len(steps)), [short_label(step) for step in steps])
    axes.set(xlim=(-0.4, len(steps) - 0.6), ylabel=axis)
    axes.grid(axis="y")
    add_legend(figure, handles, list(series))
    return figure


@style()
def box_chart(rows: Sequence[str], samples: Sequence[np.ndarray], axis: str) -> Figure:
    """Quartiles, with a diamond at the mean."""
    figure, axes = new_figure(5, min(1.2 + 0.42 * len(rows), TALLEST))
    axes.boxplot(
        list(samples),
        positions=range(len(rows)),
        orientation="horizontal",
        widths=0.55,
        showmeans=True,
        medianprops={"color": COLOURS[0]},
        meanprops={"marker": "D", "markerfacecolor": COLOURS[1], "markeredgecolor": "black"},
        flierprops={"markersize": 3},
    )
    _name_rows(axes, rows, axis)
    return figure


def _columns(estimates: Sequence[Estimate | None]) -> np.ndarray:
    return np.array([estimate or (np.nan,) * 3 for estimate in estimates], dtype=float).reshape(-1, 3).T


def _name_rows(axes: Axes, rows: Sequence[str], axis: str) -> None:
    axes.set_yticks(range(len(rows)), [short_label(row, 26) for row in rows])
    axes.set(ylim=(max(len(rows), 1) - 0.5, -0.5), xlabel=axis)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")


def add_legend(figure: Figure, handles: list[Any], names: list[str]) -> None:
    labels = [short_label(name, 26) for name in names]
    longest = max(len(line) for label in labels for line in label.split("\n"))
    figure.legend(
        handles,
        labels,
        loc="outside lower center",
        ncols=max(1, round(13.2 * figure.get_figwidth()) // (longest + 7)),
    )
