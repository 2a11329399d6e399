"""Conditions that share their test items, and so differ only in how the model was trained."""

from dissensus.evaluation.rows import Contrast
from dissensus.evaluation.study import Analysis
from dissensus.render.charts import interval_chart
from dissensus.render.content import Block, Folded, Plot, Section
from dissensus.render.formats import joined, size_of
from dissensus.render.table import Cell, PValue, Table
from dissensus.report.wording import PAIRED_NOTE, condition_name, measure_name, paired_cells, quoted


def training_section(analysis: Analysis) -> Section | None:
    overall, by_slice = analysis.select("condition"), analysis.select("condition_slice")
    if not overall:
        return None
    rows = [" minus ".join(_names(analysis, c)[:2]) + f", {c.model}" for c in overall]
    series = {"difference": [contrast.estimate for contrast in overall]}
    figure = interval_chart(rows, series, "Difference in weighted F1", differences=True)
    blocks: list[Block] = [
        "These conditions have the same test items and labels, so each is compared item by item with the "
        "first of them. The section on the data says how each is trained.",
        Table(
            "conditions-compared",
            "Ways of training, compared in weighted F1",
            ["Condition", "Compared with", "Model", "Weighted F1", "Difference", "p"],
            [[*_names(analysis, c), analysis.score(c.condition, c.model), *paired_cells(c)] for c in overall],
            PAIRED_NOTE,
        ),
        [Plot("conditions-compared", "The differences. The intervals are not corrected.", figure)],
    ]
    if by_slice:
        blocks.append(Folded("The same on agreed and disagreed items", [_slice_table(analysis, by_slice)]))
    return Section(
        "training", "Does the way of training matter?", blocks, _findings(analysis, overall, by_slice)
    )


def _names(analysis: Analysis, contrast: Contrast) -> list[str]:
    conditions = (contrast.condition, contrast.versus_condition)
    return [*(condition_name(analysis.study, name) for name in conditions), contrast.model]


def _slice_table(analysis: Analysis, contrasts: list[Contrast]) -> Table:
    rows: list[list[Cell]] = [
        [*_names(analysis, c), measure_name(c.slice, c.metric), *paired_cells(c), PValue(c.mann_whitney_p)]
        for c in contrasts
    ]
    return Table(
        "conditions-compared-by-slice",
        "Ways of training, compared by agreement",
        ["Condition", "Compared with", "Model", "Measure", "Difference", "p", "Mann-Whitney p"],
        rows,
        "p is from a paired permutation test, Holm-corrected within each measure. The Mann-Whitney test is "
        "two-sided and uncorrected, and ignores that both models see the same items. Rows in bold differ by "
        "the paired test.",
        strong_rows=tuple(index for index, contrast in enumerate(contrasts) if contrast.significant),
    )


def _findings(analysis: Analysis, overall: list[Contrast], by_slice: list[Contrast]) -> list[str]:
    def among(contrasts: list[Contrast], part: str, metric: str) -> list[Contrast]:
        fair = [contrast for contrast in contrasts if not analysis.study.leaking(contrast.condition)]
        return [contrast for contrast in fair if (contrast.slice, contrast.metric) == (part, metric)]

    questions = {
        "weighted F1": among(overall, "all", "f1_weighted"),
        "accuracy on disagreed items": among(by_slice, "disagreed", "accuracy"),
        "confidence in boundary errors": among(by_slice, "boundary", "error_confidence"),
    }
    findings, unchanged = [], []
    for measure, contrasts in questions.items():
        if clear := [contrast for contrast in contrasts if contrast.significant]:
            most = max(clear, key=lambda contrast: abs(contrast.estimate.value))
            ours, theirs = (quoted(analysis.study, name) for name in (most.condition, most.versus_condition))
            verb = "raises" if most.estimate.value > 0 else "lowers"
            text = (
                f"Training {most.model} as {ours} in place of {theirs} "
                f"{verb} its {measure} by {size_of(most.estimate)}."
            )
            if len(contrasts) > 1:
                rank = f"largest of {len(clear)} clear differences" if clear[1:] else "only clear difference"
                text += f" That is the {rank} in {len(contrasts)} comparisons."
            findings.append(text)
        elif contrasts:
            unchanged.append(measure)
    if unchanged:
        baselines = joined(
            [quoted(analysis.study, name) for name in dict.fromkeys(c.versus_condition for c in overall)]
        )
        tried = " or ".join(dict.fromkeys(quoted(analysis.study, c.condition) for c in overall))
        findings.append(
            f"Training as {tried} in place of {baselines} does not clearly change {' or '.join(unchanged)}."
        )
    return findings
