"""Published figures beside this study's."""

from math import isnan, nan

from dissensus.evaluation.study import Analysis
from dissensus.render.content import Block, Section
from dissensus.render.formats import UNDEFINED, counted
from dissensus.render.table import Cell, Table
from dissensus.report.wording import condition_name, measure_name
from dissensus.stats.bootstrap import Estimate
from dissensus.studies.schema import PublishedFigure

_SCORES = ("accuracy", "f1_weighted", "f1_macro", "auc", "auc_ovo")  # higher is better
_LOSSES = (
    "annotator_error",
    "annotator_distance",
    "vote_manhattan",
    "vote_wasserstein",
    "vote_cross_entropy",
)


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
        champion = analysis.champions.get(figure.condition)
        best = champion.model if champion else ""
        same, ours = (
            analysis.score(figure.condition, m, figure.metric, figure.slice) for m in (figure.model, best)
        )
        if champion and ours is None:
            unmeasured.append(f"{figure.metric} on the slice {figure.slice}")
        rows.append(
            [
                condition_name(analysis.study, figure.condition),
                measure_name(figure.slice, figure.metric, analysis.samples[figure.condition].classes),
                f"{figure.model} (approximate)" if figure.approximate else figure.model,
                Estimate(figure.value, *(figure.ci or (nan, nan))),
                *([same if figure.model in analysis.results.models else "not run"] if same_model else []),
                ours or (UNDEFINED if champion else None),
                analysis.baseline_score(figure.condition, figure.metric, figure.slice) or UNDEFINED,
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
            [*header, "Best here", "Baseline", "Best model"],
            rows,
            note,
        ),
    ]
    return Section("paper", "Beside the paper", blocks, _findings(analysis, figures, paper.note))


def _findings(analysis: Analysis, figures: list[PublishedFigure], caveat: str) -> list[str]:
    """Each condition's best model against the best published figure of each overall score."""
    highest: dict[tuple[str, str], float] = {}
    for figure in figures:
        if figure.slice == "all" and figure.metric in (*_SCORES, *_LOSSES) and not figure.approximate:
            key, merit = (
                (figure.condition, figure.metric),
                -figure.value if figure.metric in _LOSSES else figure.value,
            )
            highest[key] = max(merit, highest.get(key, merit))
    champions = analysis.fair_champions
    pairs = [
        (-ours if metric in _LOSSES else ours, published)
        for (condition, metric), published in highest.items()
        if condition in champions and (ours := analysis.score(condition, champions[condition].model, metric))
    ]
    if not pairs:
        return []
    above = sum(ours.value > published for ours, published in pairs)
    inside = sum(ours.low <= published <= ours.high for ours, published in pairs)
    ahead = "ahead of the best" if any(metric in _LOSSES for _, metric in highest) else "above the highest"
    finding = (
        f"The best model here is {ahead} published figure in {above} of {counted(len(pairs), 'comparison')}."
    )
    if not any(isnan(ours.low) for ours, _ in pairs):
        finding += (
            f" In {inside or 'none'} of the {len(pairs)}, the published figure is within the noise: "
            "inside this study's 95% CI."
        )
    if any(champions[name].members for name, _ in highest if name in champions):
        finding += " That sets a combination of models against what may be single ones."
    return [f"{finding} {caveat}".strip()]
