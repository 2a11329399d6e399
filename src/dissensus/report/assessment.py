"""An assessment as text for a terminal, and as one tidy table."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from dissensus.corpus.readers.spelling import excerpt
from dissensus.errors import printable
from dissensus.evaluation.assessment import Assessment, Result
from dissensus.evaluation.rows import tidy
from dissensus.evaluation.subgroups import SubgroupRow
from dissensus.render.formats import counted, joined
from dissensus.render.table import Cell, Difference, Table, to_text
from dissensus.report.sections.annotators import group_table
from dissensus.report.sections.subgroups import subgroup_table
from dissensus.report.shared import class_table
from dissensus.report.wording import measure_name, paired_cells
from dissensus.stats.bootstrap import LEAST_GROUPS, too_few_groups

_REVIEW = {"all": "Share flagged", "flagged": "Accuracy on the flagged", "rest": "Accuracy on the rest"}
_EXPLAINED = {"all": "with a rationale", "correct": "and labelled correctly"}
_MEASURES = {"token_f1": "Token F1", "auprc": "AUPRC"}


def as_frame(assessment: Assessment) -> pd.DataFrame:
    frame = tidy(assessment.results, Result)
    if assessment.contrasts:
        frame = pd.concat([frame, _versus_frame(assessment)], ignore_index=True)
    if groups := [
        Result("annotators", g.attribute, g.group, g.metric, g.estimate, g.votes) for g in assessment.groups
    ]:
        frame = pd.concat([frame, tidy(groups, Result)], ignore_index=True)
    if assessment.subgroups is None:
        return frame
    more = tidy(list(assessment.subgroups.rows()), SubgroupRow).rename(columns={"subgroup": "slice"})
    more = more.assign(section="subgroups", n=more["n_harmless"] + more["n_harmful"])
    sizes = dict.fromkeys(("n", "n_harmless", "n_harmful"), "Int64")
    return pd.concat([frame, more], ignore_index=True).astype(sizes)


def _versus_frame(assessment: Assessment) -> pd.DataFrame:
    """`column` names the other model."""
    contrasts = assessment.contrasts
    own = [
        Result("versus", c.model, "all", c.metric, assessment.rivals[c.model][c.metric], c.n)
        for c in contrasts
    ]
    leads = [Result("difference", c.model, "all", c.metric, c.estimate, c.n) for c in contrasts]
    tests = {"p_value": [c.p_value for c in contrasts], "p_holm": [c.p_holm for c in contrasts]}
    return pd.concat([tidy(own, Result), tidy(leads, Result).assign(**tests)])


def as_text(assessment: Assessment) -> str:
    selection = assessment.selection
    lines = [f"Scored {counted(len(selection.truth.rows), 'item')}. Brackets are 95% confidence intervals."]
    lines += [f"  Left out: {count:,} {reason}" for reason, count in selection.left_out.items()]
    if known := assessment.known:
        lines.append(
            f"  The model is told who votes, and knows {known[0]:,} of the {known[1]:,} annotators by id."
            + " If these are other people, add --strangers." * bool(known[0])
        )
    if too_few_groups(selection.truth.labelled.groups):
        lines.append(f"  The items are in fewer than {LEAST_GROUPS} groups, so there are no intervals.")
    return "\n\n".join(["\n".join(lines), *map(to_text, _tables(assessment))])


def _tables(assessment: Assessment) -> Iterator[Table]:
    def section(name: str) -> list[Result]:
        return [result for result in assessment.results if result.section == name]

    overall, baseline = (
        {result.metric: result.estimate for result in section(name)} for name in ("overall", "baseline")
    )
    truth, note = assessment.selection.truth, "The baseline always answers with the commonest label."
    shown = list(assessment.headline)
    if truth.votes.disagreed.any() and "vote_cross_entropy" not in shown:
        shown.append("vote_cross_entropy")
        note += " Scores against the votes also cover the ties."
    rows: list[list[Cell]] = [
        [measure_name("all", name, truth.classes), overall[name], baseline[name]] for name in shown
    ]
    yield Table("overall", "Overall", ["Measure", "Value", "Baseline"], rows, note)
    for model, scores in assessment.rivals.items():
        rows = [
            [measure_name("all", c.metric, truth.classes), scores[c.metric], *paired_cells(c)]
            for c in assessment.contrasts
            if c.model == model
        ]
        note = "p is from a paired permutation test, Holm-corrected over the models."
        yield Table(
            "versus", printable(model), ["Measure", "Value", "Minus the first model", "p"], rows, note
        )

    mapped = "; ".join(
        f"{name} is {joined(own)}"
        for name, own in assessment.label_map.model_classes.items()
        if own != [name]
    )
    by_class = class_table("labels", "By label", truth, overall.get, baseline.get)
    yield replace(by_class, note=mapped and f"In the model's classes, {mapped}.")

    if review := section("review"):
        rows = [[_REVIEW[result.slice], result.n, result.estimate] for result in review]
        yield Table("review", "Flagged as needs_review", ["Measure", "Items", "Value"], rows)
    for column in dict.fromkeys(result.column for result in section("by")):
        rows = [[found.slice, found.n, found.estimate] for found in section("by") if found.column == column]
        yield Table("by", f"By {excerpt(column)}", ["Value", "Items", "Accuracy"], rows)
    if assessment.groups:
        yield group_table(assessment.groups, "annotators", "By the annotators' attributes")
    if assessment.subgroups:
        yield subgroup_table(assessment.subgroups, "subgroups", "By subgroup")
    if explanations := section("explanations"):
        yield _explanation_table(explanations)


def _explanation_table(results: list[Result]) -> Table:
    found = {(result.slice, result.metric): result for result in results}
    rows: list[list[Cell]] = []
    for part, posts in _EXPLAINED.items():
        for measure, name in _MEASURES.items():
            own, chance, lead = (found[part, measure + suffix] for suffix in ("", "_chance", "_lead"))
            rows.append([posts, name, own.n, own.estimate, chance.estimate, Difference(*lead.estimate)])
    return Table(
        "explanations",
        "Driving words against the annotators' rationales",
        ["Posts", "Measure", "Items", "Model", "Chance", "Lead"],
        rows,
        "Means over posts. Chance picks as many tokens at random, or ranks them at random.",
    )
