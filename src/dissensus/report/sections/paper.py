"""Published figures beside this study's."""

from math import nan

from dissensus.analysis.study import Analysis
from dissensus.report.content import Block, Section
from dissensus.report.table import UNDEFINED, Cell, Table
from dissensus.report.wording import condition_name, measure_name
from dissensus.stats.bootstrap import Estimate


def paper_section(analysis: Analysis) -> Section | None:
    paper = analysis.study.report.paper
    figures = [f for f in paper.figures if f.condition in analysis.results.conditions] if paper else []
    if paper is None or not figures:
        return None
    # A column of nothing but "missing" would only hide the comparison that can be made.
    same_model = any(figure.model in analysis.results.models for figure in figures)
    rows: list[list[Cell]] = []
    unmeasured: list[str] = []
    for figure in figures:
        champion = analysis.held.champions.get(figure.condition)
        best = champion.model if champion else ""
        same, ours = (
            analysis.score(figure.condition, m, figure.metric, figure.slice) for m in (figure.model, best)
        )
        if champion and ours is None:
            unmeasured.append(f"{figure.metric} on the slice {figure.slice}")
        rows.append(
            [
                condition_name(analysis.study, figure.condition),
                measure_name(figure.slice, figure.metric),
                f"{figure.model} (approximate)" if figure.approximate else figure.model,
                Estimate(figure.value, *(figure.ci or (nan, nan))),
                *([same if figure.model in analysis.results.models else "not run"] if same_model else []),
                ours or (UNDEFINED if champion else None),
                best or None,
            ]
        )
    header = ["Condition", "Measure", "Paper's model", "Paper", *(["Same model here"] if same_model else [])]
    note = "Without the paper's predictions, no difference between the two can be tested."
    if unmeasured:
        note += (
            f" This study has no {' and no '.join(dict.fromkeys(unmeasured))}; results.csv lists its names."
        )
    blocks: list[Block] = [
        f"The published figures are from: {paper.title.rstrip('.')}. {paper.note}".strip(),
        Table(
            "paper",
            "Published figures beside this study's",
            [*header, "Best here", "Best model"],
            rows,
            note,
            text_columns=3,
        ),
    ]
    return Section("paper", "Beside the paper", blocks)
