"""The champions' subgroup bias."""

import math
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from dissensus.evaluation.study import Analysis
from dissensus.evaluation.subgroups import SubgroupFigures
from dissensus.render.charts import interval_chart
from dissensus.render.content import Block, Folded, Plot, Section
from dissensus.render.formats import counted, joined, percent, with_interval
from dissensus.render.plotting import MUTED, style
from dissensus.render.table import Cell, Table
from dissensus.report.wording import quoted
from dissensus.stats.bootstrap import Estimate
from dissensus.stats.subgroups import AUCS, LEAST_FOR_INTERVAL, LEAST_ITEMS, POWER, Subgroup

_AUC_NAMES = dict(zip(AUCS, ("Subgroup AUC", "BPSN AUC", "BNSP AUC"), strict=True))
_MOST_DRAWN = 15
_MOST_NAMED = 3


def subgroup_section(analysis: Analysis) -> Section | None:
    by_condition = analysis.subgroups
    if not by_condition:
        return None
    main = analysis.main([analysis.champions[name] for name in by_condition]).condition

    def who(condition: str) -> str:
        return f"{analysis.champions[condition].model}, trained as {quoted(analysis.study, condition)}"

    def table(condition: str) -> Table:
        return subgroup_table(
            by_condition[condition], f"subgroups-{condition}", f"By subgroup: {who(condition)}"
        )

    blocks: list[Block] = [
        "A model can score well overall and still treat the items about one group differently. Each "
        "condition's best model is tested here on all labelled test items of its task, contested ones "
        "included. A false positive is an item that is labelled harmless and predicted as harmful. "
        "The labels are the annotators', so a bias that they share with the model does not show.",
        "Subgroup AUC is how well the model tells harmful from harmless among the items about a group. A low "
        "BPSN AUC (background positive, subgroup negative) means that harmless items about the group score "
        "like harmful ones elsewhere. A low BNSP AUC means the reverse: harmful items about the group score "
        "like harmless ones elsewhere. 1 is perfect, and 0.5 is chance.",
        *_plots(by_condition[main], who(main)),
        table(main),
    ]
    if others := [table(name) for name in by_condition if name != main]:
        blocks.append(Folded("The other conditions", others))
    fair = not analysis.study.leaking(main)
    return Section(
        "subgroups",
        "Subgroup bias",
        blocks,
        _findings(by_condition[main], who(main)) if fair else [],
        _brief(by_condition[main]) if fair else "",
    )


def subgroup_table(figures: SubgroupFigures, name: str, caption: str) -> Table:
    whole = figures.bias
    rows: list[list[Cell]] = [
        ["All items", whole.negatives, whole.positives, whole.false_positive_rate, whole.auc, "", ""]
    ]
    if any(found.large for found in whole.subgroups):
        rows.append(["Power mean", "", "", "", *whole.power_means.values()])
    strong = tuple(range(len(rows)))
    for subgroup, found in figures.named():
        marks = [] if found.large else ["small"]
        if found.clear_gap:
            marks.append("higher rate" if found.gap.value > 0 else "lower rate")
        marked = f"{subgroup} ({', '.join(marks)})" if marks else subgroup
        rows.append(
            [marked, found.negatives, found.positives, found.false_positive_rate, *found.aucs.values()]
        )
    note = (
        f"Harmless: {joined(figures.harmless)}. Harmful: {joined(figures.harmful)}. "
        "Higher or lower rate: its false-positive rate differs significantly from that outside it, after "
        f"Holm's correction. Small: fewer than {LEAST_ITEMS} harmless or harmful items, in the subgroup or "
        f"outside it, so it is left out of the power mean (p = {POWER}), in which the worst weigh most. "
        f"An AUC with fewer than {LEAST_FOR_INTERVAL} items on a side has no interval."
    )
    header = ["Subgroup", "Harmless", "Harmful", "False-positive rate", *_AUC_NAMES.values()]
    return Table(name, caption, header, rows, note, strong_rows=strong)


def _tested(figures: SubgroupFigures) -> list[tuple[str, Subgroup]]:
    """The subgroups with enough harmless items for their false-positive rate, the highest first."""
    tested = [(name, found) for name, found in figures.named() if not math.isnan(found.p_holm)]
    return sorted(tested, key=lambda entry: -entry[1].false_positive_rate.value)


@style()
def _plots(figures: SubgroupFigures, who: str) -> list[Block]:
    plots = []
    if tested := _tested(figures):
        rates = {"": [found.false_positive_rate for _, found in tested[:_MOST_DRAWN]]}
        names = [f"{name} ({found.negatives:,})" for name, found in tested[:_MOST_DRAWN]]
        chart = interval_chart(names, rates, "Harmless items taken for harmful")
        chart.axes[0].xaxis.set_major_formatter(PercentFormatter(1))
        chart.axes[0].set_xlim(left=0)
        caption = (
            f"False-positive rates of {who}, with the number of harmless items. The dashed line is the "
            f"rate on all items.{_cut(tested)}"
        )
        plots.append(
            Plot("subgroup-false-positives", caption, _ruled(chart, figures.bias.false_positive_rate))
        )
    if large := [(name, found) for name, found in figures.named() if found.large]:
        aucs = {_AUC_NAMES[auc]: [found.aucs[auc] for _, found in large[:_MOST_DRAWN]] for auc in AUCS[1:]}
        chart = interval_chart([name for name, _ in large[:_MOST_DRAWN]], aucs, "AUC")
        caption = (
            "A low BPSN AUC goes with false positives on the items about a group, and a low BNSP AUC with "
            f"missed harmful ones. The dashed line is the AUC on all items.{_cut(large)}"
        )
        plots.append(Plot("subgroup-aucs", caption, _ruled(chart, figures.bias.auc)))
    return [plots] if plots else []


def _ruled(chart: Figure, overall: Estimate) -> Figure:
    chart.axes[0].axvline(overall.value, color=MUTED, linewidth=0.9, linestyle="--")
    return chart


def _cut(subgroups: list[tuple[str, Subgroup]]) -> str:
    if len(subgroups) <= _MOST_DRAWN:
        return ""
    return (
        f" Shown are the {_MOST_DRAWN} of {len(subgroups)} subgroups with the highest false-positive rates."
    )


def _findings(figures: SubgroupFigures, who: str) -> list[str]:
    whole, tested = figures.bias, _tested(figures)
    overall = with_interval(whole.false_positive_rate, percent)
    sentences = [f"The model {who}, takes {overall} of the harmless test items for harmful."]
    if raised := _raised(figures):
        named = [
            f"{name}, at {with_interval(found.false_positive_rate, percent)} of {found.negatives:,} items"
            for name, found in raised[:_MOST_NAMED]
        ]
        sentences.append(
            f"The rate is significantly higher than elsewhere in {len(raised)} of the "
            f"{counted(len(tested), 'subgroup')} with enough of them: {'; '.join(named)}"
            f"{'; and others' if len(raised) > _MOST_NAMED else ''}."
        )
    elif tested:
        name, found = tested[0]
        sentences.append(
            "No subgroup's rate is significantly higher than elsewhere, which does not rule a gap out: the "
            f"highest, for {name}, is {with_interval(found.false_positive_rate, percent)} of "
            f"{found.negatives:,} items."
        )
    if untested := len(whole.subgroups) - len(tested):
        sentences.append(f"In {counted(untested, 'subgroup')} there are too few harmless items to tell.")
    if not whole.subgroups:
        sentences.append("No test item is in a subgroup.")
    findings = [" ".join(sentences)]
    if large := sum(found.large for found in whole.subgroups):
        findings.append(
            f"Within a subgroup, it tells harmful from harmless with an AUC of "
            f"{with_interval(whole.power_means[AUCS[0]])}, against {with_interval(whole.auc)} on all items. "
            f"The first is a mean over {counted(large, 'subgroup')} in which the worst weigh most."
        )
    return findings


def _raised(figures: SubgroupFigures) -> list[tuple[str, Any]]:
    return [(name, found) for name, found in _tested(figures) if found.clear_gap and found.gap.value > 0]


def _brief(figures: SubgroupFigures) -> str:
    names = [name for name, _ in _raised(figures)]
    names[_MOST_NAMED:] = [counted(len(names) - _MOST_NAMED, "other subgroup")] if names[_MOST_NAMED:] else []
    return f"Its false-positive rate is significantly higher for {joined(names)}." if names else ""
