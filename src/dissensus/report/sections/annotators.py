"""How well each annotator's own vote is predicted, and whose is missed."""

from dataclasses import replace

from dissensus.evaluation.annotators import LEAST_ANNOTATORS, GroupScore, annotator_metric
from dissensus.evaluation.baseline import class_shares, constant_predictions, habits
from dissensus.evaluation.study import Analysis
from dissensus.render.charts import interval_chart
from dissensus.render.content import Block, Plot, Section
from dissensus.render.formats import number, with_interval
from dissensus.render.table import Cell, Difference, Table
from dissensus.report.wording import condition_name, measure_name, quoted
from dissensus.stats.bootstrap import Estimate
from dissensus.stats.metric import Scored
from dissensus.stats.scores import evaluate, paired_difference

_MOST_PLOTTED = 16


def annotator_section(analysis: Analysis) -> Section | None:
    personal = [c for c in analysis.annotator_groups if analysis.study.conditions[c].target == "perspectives"]
    described = [analysis.champions[c] for c, groups in analysis.annotator_groups.items() if groups]
    shown = personal or ([analysis.main(described).condition] if described else [])
    if not shown:
        return None
    blocks: list[Block] = []
    findings: list[str] = []
    briefs: list[str] = []
    for condition in shown:
        model, groups = analysis.champions[condition].model, analysis.annotator_groups[condition]
        title = f"{condition_name(analysis.study, condition)}, {model}"
        if personal:
            table, finding, brief = _who_votes(analysis, condition)
            blocks, findings, briefs = [*blocks, table], [*findings, finding], [*briefs, brief]
        if groups:
            blocks += [
                group_table(groups, f"annotator-groups-{condition}", f"{title}: by group of annotators")
            ]
            blocks += [[_plot(groups, condition, title)]]
            findings.append(_missed(groups, model))
    return Section("annotators", "Each annotator's view", blocks, findings, next(iter(briefs), ""))


def _who_votes(analysis: Analysis, condition: str) -> tuple[Table, str, str]:
    truth, training, best = (
        analysis.populations[condition],
        analysis.training(condition),
        analysis.champions[condition],
    )
    metric, cast = annotator_metric(truth), truth.panels
    assert cast is not None and metric.costs is not None
    known = constant_predictions(class_shares(training, True), training, metric)
    blind = Scored(truth, known[0 * truth.labels])

    def score(scored: Scored) -> Estimate:
        return evaluate(scored, [metric])[metric.name]

    models = [e for e in analysis.cells.values() if e.condition == condition]
    rows: list[list[Cell]] = [
        [e.model, score(analysis.in_use(e)), score(analysis.in_use(e).untold)] for e in models
    ]
    rules = {"commonest vote": None} | (
        {"median grade": metric.costs(len(truth.classes))} if truth.ordinal else {}
    )
    habitual = {
        name: Scored(truth, replace(blind.predictions, views=habits(training, cast, costs)))
        for name, costs in rules.items()
    }
    rows += [[f"no text: their {name}", score(scored), ""] for name, scored in habitual.items()]
    rows.append(["no text: one answer", "", score(blind)])
    table = Table(
        f"annotator-scores-{condition}",
        f"{condition_name(analysis.study, condition)}: {metric.title} on all {len(truth):,} test items",
        ["Model", "Told who votes", "One answer for all"],
        rows,
        "Lower is better. In this condition, every score against the votes is of a model that is told who "
        "cast them. The scores against the labels are of its one answer for all.",
        strong_rows=(models.index(best),),
    )
    ours, (name, rival) = (
        analysis.in_use(best),
        min(habitual.items(), key=lambda entry: metric.value(entry[1])),
    )
    told, read = (paired_difference(metric, ours, other)[0] for other in (ours.untold, rival))
    own, plain = number(metric.value(ours)), number(metric.value(ours.untold))
    finding = (
        f"Told who votes, {best.model} of {quoted(analysis.study, condition)} has {own} in "
        f"{metric.title}. That differs by {with_interval(told)} from its one answer for all, and by "
        f"{with_interval(read)} from each annotator's {name}, which reads no text."
    )
    brief = (
        f"Knowing who votes takes the {metric.title} from {plain} to {own}."
        if told.high < 0
        else f"Knowing who votes does not clearly lower the {metric.title}."
    )
    return table, finding, brief


def group_table(groups: list[GroupScore], name: str, caption: str) -> Table:
    rows: list[list[Cell]] = [
        [
            g.attribute,
            g.group,
            g.annotators,
            g.votes,
            g.estimate,
            g.baseline,
            Difference(g.gap, g.gap_low, g.gap_high),
        ]
        for g in groups
    ]
    return Table(
        name,
        caption,
        [
            "Attribute",
            "Group",
            "Annotators",
            "Votes",
            measure_name("all", groups[0].metric),
            "Their commonest vote",
            "Minus the other groups",
        ],
        rows,
        f"Means over votes; lower is better. Groups of fewer than {LEAST_ANNOTATORS} people are left out. "
        "The last interval is over annotators, and corrected for the number of groups. Groups may have been "
        "given different texts.",
    )


def _plot(groups: list[GroupScore], condition: str, title: str) -> Plot:
    furthest = sorted(groups, key=lambda group: -abs(group.gap))[:_MOST_PLOTTED]
    shown = [group for group in groups if group in furthest]
    gaps = {"gap": [Estimate(group.gap, group.gap_low, group.gap_high) for group in shown]}
    names, axis = (
        [f"{g.attribute}: {g.group}" for g in shown],
        f"{measure_name('all', groups[0].metric)}, minus the others",
    )
    caption = f"{title}: to the right are those whose view it misses more."
    return Plot(f"annotator-groups-{condition}", caption, interval_chart(names, gaps, axis, differences=True))


def _missed(groups: list[GroupScore], model: str) -> str:
    if not (missed := [group for group in groups if group.gap_low > 0]):
        return f"No group of annotators is missed by {model} significantly more than the others."
    worst = max(missed, key=lambda group: group.gap)
    return (
        f"Of the groups of annotators, {model} most misses '{worst.attribute}: "
        f"{worst.group}', at {number(worst.estimate.value)} against "
        f"{number(worst.estimate.value - worst.gap)} for the others."
    )
