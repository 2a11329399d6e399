"""The models on the items that annotators agreed and disagreed on."""

from dataclasses import replace

import numpy as np

from dissensus.evaluation.results import Evaluation
from dissensus.evaluation.slices import slice_masks, slice_measures
from dissensus.evaluation.study import Analysis
from dissensus.render.charts import box_chart, interval_chart
from dissensus.render.content import Block, Folded, Plot, Section
from dissensus.render.formats import UNDEFINED, in_points
from dissensus.render.table import Cell, PValue, Share, Table, show
from dissensus.report.shared import listed_metrics
from dissensus.report.wording import condition_name, measure_name, quoted, task_name
from dissensus.stats.significance import equal_shares_test

_DEFINITIONS = (
    "The agreement gap is accuracy on agreed items minus accuracy on disagreed ones. Minority alignment is "
    "the share of disagreed items on which the model sides with a dissenting vote."
)


def disagreement_section(analysis: Analysis) -> Section | None:
    tasks: dict[str, list[Evaluation]] = {}
    for condition, champion in analysis.champions.items():
        if slice_masks(analysis, analysis.samples[condition]):
            tasks.setdefault(analysis.same_task(condition)[0], []).append(champion)
    if not tasks:
        return None
    # The task with the most classes is the one that can show a boundary.
    main, *others = sorted(tasks.values(), key=lambda task: -len(analysis.samples[task[0].condition].classes))
    advised = [ranking[0].evaluation.condition for ranking in analysis.rankings]
    lead = min(main, key=lambda e: (analysis.study.leaking(e.condition), e.condition not in advised))
    blocks: list[Block] = [
        _introduction(analysis, lead),
        _slice_table(analysis, main),
        _plots(analysis, [*main, analysis.baseline(lead.condition)]),
        Folded("Disagreement by class", [_class_table(analysis, lead.condition)]),
    ]
    if others:
        blocks.append(Folded("The other tasks", [_slice_table(analysis, task) for task in others]))
    blocks.append(Folded("Every model, and scores against the vote shares", _model_tables(analysis)))
    return Section("disagreement", "Where annotators disagree", blocks, *_findings(analysis, lead))


def _name(analysis: Analysis, evaluation: Evaluation) -> str:
    return f"{condition_name(analysis.study, evaluation.condition)}, {evaluation.model}"


def _introduction(analysis: Analysis, lead: Evaluation) -> str:
    sample = analysis.samples[lead.condition]
    masks = slice_masks(analysis, sample)
    disagreed = masks["disagreed"].sum()
    text = (
        f"The annotators disagreed on {disagreed:,} of the {len(sample.rows):,} test items of "
        f"{quoted(analysis.study, lead.condition)} ({disagreed / len(sample.rows):.1%})."
    )
    if "boundary" in masks and (classes := analysis.study.report.boundary):
        size = masks["boundary"].sum()
        text += (
            f" Of these, {size:,} ({size / disagreed:.1%}) are boundary items: every vote is either "
            f"{classes[0]} or {classes[1]}."
        )
    if analysis.task(lead.condition).classes:
        text += " Votes are compared after they are mapped to the task's classes."
    return f"{text} A model counts as right when it predicts the item's label, even if some votes differ."


def _findings(analysis: Analysis, lead: Evaluation) -> tuple[list[str], str]:
    agreed, disagreed = (
        analysis.score(lead.condition, lead.model, "accuracy", p) for p in ("agreed", "disagreed")
    )
    gap = analysis.find("agreement_gap", condition=lead.condition, model=lead.model)
    if not (agreed and disagreed and gap):
        return [], ""
    brief = (
        f"Accuracy is {agreed.value:.0%} where annotators agree, and {disagreed.value:.0%} where they don't."
    )
    verdict = "a gap of" if gap.significant else "no significant gap, at"
    return [
        f"In the condition {quoted(analysis.study, lead.condition)}, {lead.model} is right on "
        f"{agreed.value:.0%} of the items that all annotators agreed on, and on {disagreed.value:.0%} of "
        f"those they disagreed on: {verdict} {in_points(gap.estimate)}."
    ], brief


def _slice_table(analysis: Analysis, champions: list[Evaluation]) -> Table:
    first = champions[0].condition
    champions = [*champions, analysis.baseline(first)]
    keys = [key for e in champions for key in slice_measures(analysis, analysis.scored(e))]
    rows: list[list[Cell]] = []
    for part, metric in dict.fromkeys([("all", "accuracy"), *keys]):
        scores = [analysis.score(e.condition, e.model, metric, part) or UNDEFINED for e in champions]
        rows.append([measure_name(part, metric), *scores])
        if metric == "agreement_gap":
            gaps = [analysis.find(metric, condition=e.condition, model=e.model) for e in champions]
            tests = [PValue(gap.mann_whitney_p if gap else np.nan) for gap in gaps]
            rows.append(["Agreement gap, Mann-Whitney p", *tests])
    confidence = " Confidence is uncalibrated." if ("boundary", "error_confidence") in keys else ""
    task = task_name(analysis.study, first, analysis.samples[first].classes)
    return Table(
        f"slices-{first}",
        f"By agreement: each condition's best model on {task}",
        ["Measure", *(_name(analysis, champion) for champion in champions)],
        rows,
        _DEFINITIONS + confidence,
    )


def _plots(analysis: Analysis, champions: list[Evaluation]) -> list[Plot]:
    names = [_name(analysis, champion) for champion in champions]
    measures = [slice_measures(analysis, analysis.scored(e)) for e in champions]
    parts = list(dict.fromkeys(part for found in measures for part, metric in found if metric == "accuracy"))

    def plot(name: str, caption: str, axis: str, keys: dict[str, tuple[str, str]]) -> Plot:
        series = {
            label: [analysis.score(e.condition, e.model, metric, part) for e in champions]
            for label, (part, metric) in keys.items()
        }
        return Plot(name, caption, interval_chart(names, series, axis))

    by_agreement = {part: (part, "accuracy") for part in parts if ":" not in part}
    by_class = {part.partition(":")[2]: (part, "accuracy") for part in parts if ":" in part}
    sides = {"the label": ("disagreed", "accuracy"), "a dissenting vote": ("disagreed", "minority_alignment")}
    plots = [plot("accuracy-by-agreement", "Accuracy by how the annotators voted.", "Accuracy", by_agreement)]
    if analysis.study.report.factorial:
        return plots  # a 2x2 study asks another question, and has its own figures
    plots += [
        plot("accuracy-by-class", "Accuracy on disagreed items, by their label.", "Accuracy", by_class),
        plot("alignment", "What the model sides with on disagreed items.", "Share of disagreed items", sides),
    ]
    if "agreed" in parts and len(champions) > 2:
        gap = {"gap": ("all", "agreement_gap")}
        plots.append(plot("agreement-gap", "The agreement gap.", "Accuracy lost on disagreed items", gap))
    errors = {
        name: measure.observations
        for name, found in zip(names, measures, strict=True)
        if (measure := found.get(("boundary", "error_confidence")))
        and measure.observations is not None
        and measure.n
        and name != names[-1]  # the baseline's is one number
    }
    if errors:
        figure = box_chart(list(errors), list(errors.values()), "Uncalibrated confidence")
        caption = "The model's confidence when it is wrong on a boundary item. The diamond is the mean."
        plots.append(Plot("error-confidence", caption, figure))
    return plots


def _class_table(analysis: Analysis, condition: str) -> Table:
    sample = analysis.samples[condition].labelled
    totals, disagreed = sample.class_sizes, sample[sample.votes.disagreed].class_sizes
    rows: list[list[Cell]] = [
        [name, int(total), int(count), Share(count / total if total else np.nan)]
        for name, total, count in zip(sample.classes, totals, disagreed, strict=True)
    ]
    note = ""
    if test := equal_shares_test(disagreed, totals):
        note = (
            f"Test of equal shares: chi-square {test.statistic:.3f}, degrees of freedom {test.df}, "
            f"p {show(PValue(test.p))}."
        )
        note += "" if test.reliable else " An expected count is below 5, so the p-value is rough."
    caption = f"{condition_name(analysis.study, condition)}: disagreement on the test items, by label"
    return Table("disagreement-by-class", caption, ["Label", "Items", "Disagreed", "Share"], rows, note)


def _model_tables(analysis: Analysis) -> list[Block]:
    cells = [(e.condition, e.model) for e in analysis.with_baselines()]
    contested = [cell for cell in cells if analysis.samples[cell[0]].labelled.votes.disagreed.any()]

    def table(
        name: str, caption: str, cells: list[tuple[str, str]], keys: list[tuple[str, str]], note: str
    ) -> Table:
        rows: list[list[Cell]] = [
            [
                condition_name(analysis.study, condition),
                model,
                *(analysis.score(condition, model, metric, part) or UNDEFINED for part, metric in keys),
            ]
            for condition, model in cells
        ]
        header = ["Condition", "Model", *(measure_name(*key) for key in keys)]
        return Table(name, caption, header, rows, note)

    sliced = [(s.slice, s.metric) for s in analysis.scores if s.slice != "all" or s.metric == "agreement_gap"]
    keys = [key for key in dict.fromkeys(sliced) if ":" not in key[0]]
    return [
        replace(
            table("all-slices", "By agreement: every model", contested, keys, _DEFINITIONS),
            on_page=len(analysis.results.models) > 1,
        ),
        table(
            "vote-shares",
            f"The served probabilities against the shares of the votes, on all {len(analysis.item_ids):,} "
            "test items",
            cells,
            list(
                dict.fromkeys(
                    ("all", m.name)
                    for truth in analysis.samples.values()
                    for m in listed_metrics(truth)
                    if m.needs == "votes"
                )
            ),
            "Ties count too. Lower is better, except for the correlation, which is high if the model is "
            "unsure of the same items as the annotators. The baseline gives the mean shares of the "
            "training votes. The models are calibrated to the votes only if such a score is the objective, "
            "and else to the labels.",
        ),
    ]
