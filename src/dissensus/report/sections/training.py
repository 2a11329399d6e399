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
    measure = analysis.measure
    series = {"difference": [contrast.estimate for contrast in overall]}
    figure = interval_chart(rows, series, f"Difference in {measure.title}", differences=True)
    blocks: list[Block] = [
        "These conditions have the same test items and labels, so each is compared item by item with the "
        "first of them. The section on the data says how each is trained.",
        Table(
            "conditions-compared",
            f"Ways of training, compared in {measure.title}",
            [
                "Condition",
                "Compared with",
                "Model",
                measure.heading,
                "Baseline",
                "Difference",
                "p",
                "Settings that differ",
            ],
            [
                [
                    *_names(analysis, c),
                    analysis.score(c.condition, c.model),
                    analysis.baseline_score(c.condition),
                    *paired_cells(c),
                    ", ".join(_other_settings(analysis, c)) or "none",
                ]
                for c in overall
            ],
            PAIRED_NOTE,
        ),
        [Plot("conditions-compared", "The differences. The intervals are not corrected.", figure)],
    ]
    if by_slice:
        blocks.append(
            Folded(
                "The same on agreed and disagreed items, and against the votes",
                [_slice_table(analysis, by_slice)],
            )
        )
    return Section(
        "training", "Does the way of training matter?", blocks, _findings(analysis, overall, by_slice)
    )


def _names(analysis: Analysis, contrast: Contrast) -> list[str]:
    conditions = (contrast.condition, contrast.versus_condition)
    return [*(condition_name(analysis.study, name) for name in conditions), contrast.model]


def _winning_settings(analysis: Analysis, contrast: Contrast) -> list[dict[str, object]]:
    """Each condition has its own search, so its winner may differ in more than the way of training."""
    return [
        analysis.cells[name, contrast.model].settings
        for name in (contrast.condition, contrast.versus_condition)
    ]


def _other_settings(analysis: Analysis, contrast: Contrast) -> list[str]:
    ours, theirs = _winning_settings(analysis, contrast)
    return [name for name in ours | theirs if ours.get(name) != theirs.get(name)]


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
        "the paired test. For the cross-entropy, both models are first calibrated to the votes.",
        strong_rows=tuple(index for index, contrast in enumerate(contrasts) if contrast.significant),
    )


def _findings(analysis: Analysis, overall: list[Contrast], by_slice: list[Contrast]) -> list[str]:
    study, objective = analysis.study, analysis.measure

    def confounded(contrast: Contrast) -> bool:
        """Class weights move decisions and raw confidence, and calibration undoes them in the probabilities.

        They follow from the targets, so two winners that are both balanced need not have the same.
        """
        moved = (
            contrast.metric != "vote_cross_entropy"
            if contrast in by_slice
            else objective.needs == "decisions"
        )
        return moved and any(side.get("class_weight") for side in _winning_settings(analysis, contrast))

    def names(contrast: Contrast) -> list[str]:
        return [quoted(study, name) for name in (contrast.condition, contrast.versus_condition)]

    def among(part: str, metric: str) -> list[Contrast]:
        return [contrast for contrast in by_slice if (contrast.slice, contrast.metric) == (part, metric)]

    questions = {
        objective.title: overall,
        "vote-calibrated cross-entropy": among("all", "vote_cross_entropy"),
        "accuracy on disagreed items": among("disagreed", "accuracy"),
        "confidence in boundary errors": among("boundary", "error_confidence"),
    }
    findings, unchanged = [], []
    for measure, asked in questions.items():
        contrasts = [c for c in asked if not study.leaking(c.condition) and not confounded(c)]
        if clear := [contrast for contrast in contrasts if contrast.significant]:
            most = max(clear, key=lambda contrast: abs(contrast.estimate.value))
            verb = "raises" if most.estimate.value > 0 else "lowers"
            text = f"Training {most.model} as {' in place of '.join(names(most))} {verb} its {measure} by "
            text += f"{size_of(most.estimate)}."
            if len(contrasts) > 1:
                rank = (
                    f"largest of {len(clear)} significant differences"
                    if clear[1:]
                    else "only significant difference"
                )
                text += f" That is the {rank} in {len(contrasts)} comparisons."
            findings.append(text)
        elif contrasts:
            unchanged.append(measure)
    if unchanged:
        tried, firsts = (list(dict.fromkeys(side)) for side in zip(*map(names, overall), strict=True))
        findings.append(
            f"Training as {' or '.join(tried)} in place of {joined(firsts)} does not significantly change "
            f"{' or '.join(unchanged)}."
        )
    if mixed := [f"{c.model} in {joined(names(c))}" for c in overall if confounded(c)]:
        findings.append(
            f"Class weights take part in the comparison of {'; '.join(mixed)}. They move the decisions, and "
            f"differently for other targets, so a difference in {objective.title} there says little about "
            "the way of training."
        )
    return findings
