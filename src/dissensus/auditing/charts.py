"""The audit page's figures."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter, PercentFormatter, StrMethodFormatter

from dissensus.auditing.estimates import Record
from dissensus.auditing.rationales import OVERLAP_BINS
from dissensus.auditing.tables import rated
from dissensus.render.charts import interval_chart
from dissensus.render.content import Plot
from dissensus.render.plotting import COLOURS, MUTED, fix_layout, marked, new_figure, short_label, style
from dissensus.stats.bootstrap import Estimate

MOST_BARS = 12
CAPTIONS = {
    "classes": "How often the votes differ, by most-voted class.",
    "boundaries": "Which two classes the differing votes fall in.",
    "strictness": "How far each annotator's votes lie from their co-voters', in classes per vote. "
    "Coloured at a 5% false discovery rate.",
    "load": "Each annotator's load and agreement. "
    "Disagreeing with the others is not the same as being wrong.",
    "rationales": "Overlap for pairs of annotators on the complete items at this boundary.",
}


def draw(audit: Record) -> dict[str, Plot]:
    """The figures that this corpus has the data for."""
    drawn, captions = {}, dict(CAPTIONS)
    if any(row["disagreed"] for row in audit["by_class"]):
        drawn["classes"] = class_rates(audit)
    if len(audit["boundaries"]) > 1:
        drawn["boundaries"] = boundary_shares(audit)
    if (annotators := audit["annotators"]) and (people := rated(annotators)):
        drawn["load"] = load_and_agreement(people)
        if annotators["strictness"]:
            drawn["strictness"] = strictness(people, annotators["strictness"]["towards"])
    if audit["rationales"] and audit["rationales"]["complete"]["different_label"]["pairs"]:
        drawn["rationales"] = rationale_overlap(audit["rationales"]["complete"])
    for name in ("classes", "boundaries"):
        if len(audit[name]) > MOST_BARS:
            captions[name] += f" At most the {MOST_BARS} largest {name} are drawn."
    for figure in drawn.values():
        fix_layout(marked(figure, audit["simulated"]))
    return {name: Plot(name, captions[name], figure) for name, figure in drawn.items()}


def class_rates(audit: Record) -> Figure:
    rows = [row for row in audit["by_class"] if row["comparable"]]
    rows = sorted(rows, key=lambda row: -row["comparable"])[:MOST_BARS] if len(rows) > MOST_BARS else rows
    bars = [(row["class"], row["rate"]) for row in rows]
    return _share_bars(bars, "Items with disagreement")


def boundary_shares(audit: Record) -> Figure:
    bars = [(" / ".join(row["classes"]), row["share"]) for row in audit["boundaries"][:MOST_BARS]]
    return _share_bars(bars, "Share of all disagreement")


@style()
def _share_bars(bars: list[tuple[str, Record]], measure: str) -> Figure:
    shares = [Estimate(bar["value"], bar["ci_low"], bar["ci_high"]) for _, bar in bars]
    figure = interval_chart([name for name, _ in bars], {"": shares}, measure, bars=True)
    figure.axes[0].xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    return figure


@style()
def strictness(people: list[Record], towards: str) -> Figure:
    figure, axes = new_figure()
    places = np.arange(1, len(people) + 1)
    values, low, high, differs = np.array(
        [
            [person["strictness"][key] for person in people]
            for key in ("value", "ci_low", "ci_high", "differs")
        ],
        float,
    )
    kinds = (
        (differs == 1, COLOURS[0], "Differs from co-voters"),
        (differs == 0, COLOURS[-1], "No clear difference"),
    )
    for among, colour, label in kinds:
        if among.any():
            axes.vlines(places[among], low[among], high[among], colour, linewidth=0.8, alpha=0.5)
            axes.plot(places[among], values[among], "o", color=colour, markersize=3, label=label)
    axes.axhline(0, color=MUTED, linewidth=0.8)
    axes.set(xlabel="Annotators, ranked", xticks=[])
    axes.set_ylabel(f"Lean towards\n“{short_label(towards, 20, 1)}”")
    axes.legend(loc="upper right")
    return figure


@style()
def load_and_agreement(people: list[Record]) -> Figure:
    figure, axes = new_figure()
    loads = [person["votes"] for person in people]
    axes.plot(loads, [person["agreement"] for person in people], "o", markersize=4, alpha=0.6)
    if max(loads) > 20 * min(loads):
        axes.set_xscale("log")
        axes.xaxis.set_minor_formatter(NullFormatter())  # the default is mathtext, which is off
    else:
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set(xlabel="Votes cast", ylabel="Agreement with co-voters")
    axes.grid()
    return figure


@style()
def rationale_overlap(overlap: Record) -> Figure:
    figure, axes = new_figure(height=2.8)
    width = 0.42 / OVERLAP_BINS
    centres = (np.arange(OVERLAP_BINS) + 0.5) / OVERLAP_BINS
    for side, key, label in ((-1, "different_label", "Different labels"), (1, "same_label", "Same label")):
        if pairs := overlap[key]["pairs"]:
            axes.bar(
                centres + side * width / 2, np.array(overlap[key]["histogram"]) / pairs, width, label=label
            )
    axes.set(xlabel="Jaccard overlap of the marked words", ylabel="Share of pairs", xlim=(0, 1))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.legend(loc="upper left")
    return figure
