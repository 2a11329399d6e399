"""Quality against measured cost, where the study has a cascade."""

from itertools import cycle

from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from dissensus.evaluation.cascades import CascadeFigures, cascade_figures, speed
from dissensus.evaluation.study import Analysis
from dissensus.render.charts import add_legend
from dissensus.render.content import Block, Plot, Section
from dissensus.render.formats import with_interval
from dissensus.render.plotting import COLOURS, MARKERS, MUTED, new_figure, style
from dissensus.render.table import Cell, Difference, Share, Table
from dissensus.report.wording import condition_name, quoted


def cascade_section(analysis: Analysis) -> Section | None:
    figures, study = cascade_figures(analysis), analysis.study
    if not figures:
        return None
    lead = analysis.main([found.cascade for found in figures])
    main = next(found for found in figures if found.cascade is lead)
    rows: list[list[Cell]] = [
        [
            condition_name(study, found.cascade.condition),
            f"{found.cascade.model}: {found.cheap.model}, then {found.costly.model}",
            Share(found.cascade.costs["cheap_share"]),
            analysis.score(found.cascade.condition, found.cascade.model),
            analysis.baseline_score(found.cascade.condition),
            Difference(*found.change),
            round(speed(found.cascade)),
            f"{found.speed_up:.1f}x",
        ]
        for found in figures
    ]
    table = Table(
        "cascades",
        "Each cascade against its costly model alone",
        [
            "Condition",
            "Tiers",
            "Cheap share",
            analysis.measure.heading,
            "Baseline",
            "Change",
            "Items/s",
            "Speed-up",
        ],
        rows,
        "The cheap share is the part of the validation items that the cheap model answers. Speeds were "
        "measured when each model was evaluated, from raw text, so other work on that machine lowers them.",
    )
    blocks: list[Block] = [
        "In a cascade the cheap model answers where it is confident, and the costly one takes the rest. The "
        "threshold is chosen on validation items.",
        [_cost_plot(analysis, main)],
        table,
    ]
    finding = (
        f"On {quoted(study, lead.condition)}, letting {main.cheap.model} answer where it is confident runs "
        f"at {main.speed_up:.1f} times the speed of {main.costly.model} alone, and changes "
        f"{analysis.measure.title} by {with_interval(main.change)}."
    )
    return Section(
        "cascades", "Quality against cost", blocks, [] if study.leaking(lead.condition) else [finding]
    )


@style()
def _cost_plot(analysis: Analysis, found: CascadeFigures) -> Plot:
    condition = found.cascade.condition
    models = [e for (own, _), e in analysis.cells.items() if own == condition]
    figure, axes = new_figure(5, 3.8)
    axes.plot(found.speeds, found.scores, color=MUTED, linewidth=1)
    handles = []
    for evaluation, colour, marker in zip(models, cycle(COLOURS), cycle(MARKERS)):
        if score := analysis.score(condition, evaluation.model):
            axes.vlines(speed(evaluation), score.low, score.high, color=colour, linewidth=1.3)
            handles += axes.plot(speed(evaluation), score.value, marker, color=colour)
    if baseline := analysis.baseline_score(condition):
        handles.append(axes.axhline(baseline.value, color=MUTED, linewidth=1, linestyle=":"))
    axes.set(xscale="log", xlabel="Items per second, measured", ylabel=analysis.measure.heading)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5), numticks=8))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.grid()
    add_legend(figure, handles, [*(evaluation.model for evaluation in models), analysis.study.baseline])
    caption = (
        f"The models of {condition_name(analysis.study, condition)}. The line "
        f"is the cascade at every threshold, with its speed worked out from those of {found.cheap.model} and "
        f"{found.costly.model}."
    )
    return Plot("quality-against-cost", caption, figure)
