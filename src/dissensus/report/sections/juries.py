"""The verdicts of chosen juries, beside those of all annotator heads."""

from dissensus.evaluation.juries import JuryFigure
from dissensus.evaluation.study import Analysis
from dissensus.render.charts import interval_chart
from dissensus.render.content import Block, Plot, Section
from dissensus.render.formats import counted, with_interval
from dissensus.render.table import Cell, Table
from dissensus.report.wording import condition_name, difference_cell

_SHARE = "share_"
_MEASURES = {"accuracy": "Agrees with the label", "juror_agreement": "Agrees with the jurors' own votes"}


def jury_section(analysis: Analysis) -> Section | None:
    by_cell: dict[tuple[str, str], list[JuryFigure]] = {}
    for figure in analysis.juries:
        by_cell.setdefault((figure.contrast.condition, figure.contrast.model), []).append(figure)
    if not by_cell:
        return None
    blocks: list[Block] = [
        "A model with a head for each annotator usually averages them all. A jury lets only chosen heads "
        "answer, with chosen weights. Its verdicts are the model's guess at those annotators, and say little "
        "about other people who are like them."
    ]
    for cell, figures in by_cell.items():
        blocks += [_table(analysis, cell, figures), [_plot(analysis, cell, figures)]]
    lead = analysis.lead([analysis.cells[cell] for cell in by_cell])
    return Section("juries", "Juries", blocks, [_finding(analysis, by_cell[lead.condition, lead.model])])


def _table(analysis: Analysis, cell: tuple[str, str], figures: list[JuryFigure]) -> Table:
    jurors = analysis.cells[cell].jurors
    rows: list[list[Cell]] = []
    for figure in figures:
        contrast = figure.contrast
        jury = f"{contrast.detail} ({counted(len(jurors.get(contrast.detail, {})), 'juror')})"
        measure = _MEASURES.get(contrast.metric) or f"Share predicted {contrast.metric.removeprefix(_SHARE)}"
        rows.append([jury, measure, contrast.n, figure.jury, figure.all_heads, difference_cell(contrast)])
    return Table(
        f"juries-{cell[0]}.{cell[1]}",
        f"{condition_name(analysis.study, cell[0])}, {cell[1]}: each jury beside the average of all heads",
        ["Jury", "Measure", "Items", "This jury", "All heads", "Difference"],
        rows,
        "A juror's votes count with their weight in the jury. The intervals are not corrected.",
    )


def _plot(analysis: Analysis, cell: tuple[str, str], figures: list[JuryFigure]) -> Plot:
    shares = [figure for figure in figures if figure.contrast.metric.startswith(_SHARE)]
    classes = analysis.samples[cell[0]].classes
    series = {"all heads": [figure.all_heads for figure in shares[: len(classes)]]}
    for figure in shares:
        series.setdefault(figure.contrast.detail, []).append(figure.jury)
    chart = interval_chart(classes, series, "Share of test items")
    caption = (
        f"{condition_name(analysis.study, cell[0])}, {cell[1]}: how often each jury predicts each class."
    )
    return Plot(f"juries-{cell[0]}.{cell[1]}", caption, chart)


def _finding(analysis: Analysis, figures: list[JuryFigure]) -> str:
    clear = [f for f in figures if f.contrast.metric.startswith(_SHARE) and f.contrast.significant]
    model = figures[0].contrast.model
    if not clear:
        return f"No jury of chosen annotators significantly changes how often {model} predicts each class."
    largest = max(clear, key=lambda figure: round(abs(figure.contrast.estimate.value), 9))
    shift = largest.contrast
    text = (
        f"Whose view {model} follows changes its verdicts. The jury {shift.detail} shifts them most: it "
        f"calls {largest.jury.value:.1%} of the test items {shift.metric.removeprefix(_SHARE)}, against "
        f"{largest.all_heads.value:.1%} for the average of all heads."
    )
    own = next(
        f.contrast
        for f in figures
        if (f.contrast.detail, f.contrast.metric) == (shift.detail, "juror_agreement")
    )
    if own.n:
        verdict = "better" if own.estimate.value > 0 else "worse"
        verdict = verdict if own.significant else "not significantly different"
        text += (
            f" It matches its jurors' own votes {verdict} than that average does: a difference of "
            f"{with_interval(own.estimate)}."
        )
    return text
