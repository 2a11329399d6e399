"""When the champions abstain, and what that gains."""

import math
from itertools import cycle

from matplotlib.ticker import PercentFormatter

from dissensus.evaluation.heldout import HeldOut
from dissensus.evaluation.review import BUDGETS, SERVED, TARGET_ERRORS, ReviewFigures, budget_name, error_name
from dissensus.evaluation.study import Analysis
from dissensus.render.charts import add_legend
from dissensus.render.content import Block, Folded, Plot, Section
from dissensus.render.formats import in_points, joined, with_interval
from dissensus.render.plotting import COLOURS, LINES, MARKERS, MUTED, new_figure, style
from dissensus.render.table import Cell, Difference, Share, Table
from dissensus.report.wording import condition_name, quoted, task_name
from dissensus.stats.review import ReviewSpec, too_rare
from dissensus.studies.schema import Study

_LEAST_DRAWN = 0.05  # the error rate of the surest few items is noise


def review_section(analysis: Analysis) -> Section | None:
    study = analysis.study
    champions = [found for found in analysis.review if found.evaluation.champion]
    if not champions:
        return None
    advised = [ranking[0].evaluation for ranking in analysis.rankings]
    reviewed = [found.evaluation for found in champions]
    lead = analysis.main([e for e in reviewed if any(e is best for best in advised)] or reviewed)
    main = next(found for found in champions if found.evaluation is lead)
    same_task = [found for found in champions if found.sample is main.sample]
    others = [found for found in analysis.review if not found.evaluation.champion]
    blocks: list[Block] = [
        "A model abstains, and flags the item for review by a person, when its confidence is low. The "
        f"threshold is set {aim(study.review)}, on all labelled validation items of the task. All figures "
        "here are on all labelled test items of the task, contested ones included, because a model meets "
        "those in use whatever it was trained on.",
        [_risk_plot(analysis, same_task)],
        gain_table(analysis, champions, "review", "Each condition's best model, with review"),
        budget_table(main, f"Other review budgets: {lead.model} on {condition_name(study, lead.condition)}"),
        error_table(study, main, f"By class: {lead.model} on {condition_name(study, lead.condition)}"),
    ]
    if contested := [found for found in champions if found.has_disagreement]:
        blocks.append(disagreement_table(study, contested))
    blocks.append(
        "A prediction set holds every class that the model cannot rule out. It is built to contain the label "
        f"for at least {study.review.set_coverage:.0%} of the items of each class."
    )
    for sample in dict.fromkeys(found.sample for found in champions):
        blocks.append(set_table(study, [found for found in champions if found.sample is sample]))
    if others:
        table = gain_table(analysis, others, "review-others", "The other models, with review")
        blocks.append(Folded("The other models", [table]))
    findings = [] if study.leaking(lead.condition) else _findings(study, main)
    return Section("review", "Abstention", blocks, findings, _brief(main) if findings else "")


def aim(spec: ReviewSpec) -> str:
    if spec.target_error is None:
        return f"for a review budget of {100 * spec.budget:g}% of the items"
    return f"for an error rate of about {100 * spec.target_error:g}% in each class without review"


def _names(study: Study, found: ReviewFigures) -> list[Cell]:
    return [condition_name(study, found.evaluation.condition), found.evaluation.model]


def gain_table(held: HeldOut, figures: list[ReviewFigures], name: str, caption: str) -> Table:
    rows: list[list[Cell]] = [
        [
            *_names(held.study, found),
            _baseline_accuracy(held, found),
            found.of("accuracy"),
            Share(found.of("reviewed").value),
            found.of("accuracy", "answered"),
            Difference(*found.of("accuracy_lift", "answered")),
        ]
        for found in figures
    ]
    header = [
        "Trained on",
        "Model",
        "Baseline",
        "Accuracy, all items",
        "Reviewed",
        "Accuracy, the rest",
        "Lift",
    ]
    return Table(name, caption, header, rows)


def _baseline_accuracy(held: HeldOut, found: ReviewFigures) -> float:
    return float(held.in_use(held.baseline(found.evaluation.condition)).labelled.correct.mean())


def error_table(study: Study, found: ReviewFigures, caption: str) -> Table:
    settings = {
        SERVED: "as served",
        **{error_name(error): f"target error {error:g}" for error in TARGET_ERRORS},
    }
    rows: list[list[Cell]] = [
        [
            title,
            name,
            Share(found.of("reviewed", f"label:{name}", setting).value),
            *(found.of("unreviewed_error", f"{part}:{name}", setting) for part in ("label", "answered")),
        ]
        for setting, title in settings.items()
        for name in found.sample.classes
    ]
    header = [
        "Setting",
        "Class",
        "Reviewed",
        "Passed with another label",
        "Wrong, of those passed with this label",
    ]
    note = "A target error bounds the last two columns, on average. A review budget does not."
    least = min(TARGET_ERRORS[0], study.review.target_error or 1)
    return Table(
        "review-by-class",
        caption,
        header,
        rows,
        note + _too_rare(found, least, f"a target error of {least:g}"),
    )


def _too_rare(found: ReviewFigures, miss: float, aim: str) -> str:
    rare = too_rare(found.known, miss)
    named = joined([f"{name} ({size:,})" for name, size in rare.items()])
    return f" Too few validation items to promise {aim}: {named}." if rare else ""


def budget_table(found: ReviewFigures, caption: str) -> Table:
    rows: list[list[Cell]] = []
    for budget in BUDGETS:
        setting = budget_name(budget)
        rows.append(
            [
                f"{budget:.0%}",
                Share(found.of("reviewed", "all", setting).value),
                found.of("accuracy", "answered", setting),
                Difference(*found.of("accuracy_lift", "answered", setting)),
                found.of("errors_caught", "all", setting),
            ]
        )
    header = ["Budget", "Reviewed", "Accuracy, the rest", "Lift", "Share of errors that is reviewed"]
    return Table("review-budgets", caption, header, rows)


def disagreement_table(study: Study, figures: list[ReviewFigures]) -> Table:
    rows: list[list[Cell]] = [
        [
            *_names(study, found),
            found.of("disagreed").value,
            found.of("disagreed", "flagged"),
            found.of("reviewed", "disagreed"),
            found.of("disagreement_auc"),
        ]
        for found in figures
    ]
    return Table(
        "review-disagreement",
        "How well the flag finds the items on which annotators disagreed",
        [
            "Trained on",
            "Model",
            "Contested, all items",
            "Contested, flagged items",
            "Contested items found",
            "AUC",
        ],
        rows,
        "The AUC is that of low confidence, over all thresholds; 0.5 is chance.",
    )


def set_table(study: Study, figures: list[ReviewFigures]) -> Table:
    """For models of one task."""
    first, classes = figures[0].evaluation.condition, figures[0].sample.classes
    rows: list[list[Cell]] = [
        [
            *_names(study, found),
            found.of("set_size").value,
            found.of("set_coverage"),
            *(found.of("set_coverage", f"label:{name}") for name in classes),
        ]
        for found in figures
    ]
    return Table(
        f"prediction-sets-{first}",
        f"How often the prediction set contains the label, on {task_name(study, first, classes)}",
        ["Trained on", "Model", "Mean size", "All items", *(f"Labelled {name}" for name in classes)],
        rows,
        _too_rare(figures[0], 1 - study.review.set_coverage, "this coverage").strip(),
    )


@style()
def _risk_plot(analysis: Analysis, figures: list[ReviewFigures]) -> Plot:
    figure, axes = new_figure(5, 3.6 + 0.15 * len(figures))
    handles = []
    for found, colour, marker, line in zip(figures, cycle(COLOURS), cycle(MARKERS), cycle(LINES)):
        drawn = found.answered >= _LEAST_DRAWN
        axes.plot(found.answered[drawn], found.risk[drawn], color=colour, linewidth=1.3, linestyle=line)
        served = 1 - found.of("reviewed").value, 1 - found.of("accuracy", "answered").value
        handles += axes.plot(
            *served,
            marker=marker,
            linestyle=line,
            color=colour,
            markeredgecolor="white",
            markersize=7,
            zorder=3,
        )
    handles.append(
        axes.axhline(1 - _baseline_accuracy(analysis, figures[0]), color=MUTED, linewidth=1, linestyle=":")
    )
    axes.set(
        xlabel="Coverage: items that the model answers", ylabel="Risk: its error rate on them", xlim=(0, 1)
    )
    axes.set_ylim(bottom=0)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid()
    add_legend(
        figure,
        handles,
        [*(condition_name(analysis.study, f.evaluation.condition) for f in figures), analysis.study.baseline],
    )
    first = figures[0]
    task = task_name(analysis.study, first.evaluation.condition, first.sample.classes)
    caption = f"Risk against coverage for each best model on {task}. A mark shows the served threshold."
    return Plot("risk-coverage", caption, figure)


def _findings(study: Study, found: ReviewFigures) -> list[str]:
    who = f"{found.evaluation.model}, trained as {quoted(study, found.evaluation.condition)},"
    reviewed, rest = found.of("reviewed").value, found.of("accuracy", "answered").value
    if math.isnan(rest):
        return [f"With the threshold set {aim(study.review)}, {who} sends every item to a person."]
    finding = (
        f"When {who} sends {reviewed:.1%} of the items to a person, its accuracy on the rest is {rest:.1%}, "
        f"against {found.of('accuracy').value:.1%} on all: "
        f"a lift of {in_points(found.of('accuracy_lift', 'answered'))}."
    )
    if found.has_disagreement and reviewed:
        finding += (
            f" Annotators disagreed on {found.of('disagreed', 'flagged').value:.1%} of the flagged items, "
            f"and on {found.of('disagreed').value:.1%} of all; low confidence finds such items with an "
            f"AUC of {with_interval(found.of('disagreement_auc'))}."
        )
    return [finding]


def _brief(found: ReviewFigures) -> str:
    if math.isnan(rest := found.of("accuracy", "answered").value):
        return "With the present review setting it abstains on every item."
    return (
        f"Abstaining on {found.of('reviewed').value:.0%} of the items takes its accuracy from "
        f"{found.of('accuracy').value:.0%} to {rest:.0%} on the rest."
    )
