"""Write a study's report in every format."""

from pathlib import Path

from dissensus.evaluation.results import StudyResults
from dissensus.render.formats import counted
from dissensus.render.latex import latex_document, to_latex
from dissensus.render.page import render_page
from dissensus.render.plotting import embed, fix_layout
from dissensus.render.table import Table, to_frame, to_markdown, write_csv
from dissensus.report.answer import advice, caveats
from dissensus.report.study_report import Report
from dissensus.report.submission import write_submission

_MOST_FINDINGS = 5


def write_report(results: StudyResults, folder: Path) -> Path:
    """Write a study's tables, figures and page into `folder`, and return the page."""
    report, title = Report(results), results.study.title or results.study.name
    for part in ("tables", "figures"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    for name, frame in report.frames.items():
        write_csv(frame, folder / f"{name}.csv")
    _write_tables(list(report.tables.values()), title, results.corpus.simulated, folder)
    if submission := results.study.report.submission:
        write_submission(report.analysis, submission, folder / "submission")
    images = {}
    for name, plot in report.figures.items():
        fix_layout(plot.figure)
        plot.save(folder / "figures" / f"{name}.pdf")
        images[name] = embed(plot.figure)

    page = folder / "report.html"
    page.write_text(_render(report, title, images), encoding="utf-8")
    return page


def _write_tables(tables: list[Table], title: str, simulated: bool, folder: Path) -> None:
    for table in tables:
        frame = to_frame(table)
        if simulated:
            frame.insert(len(frame.columns), "Data", "simulated", allow_duplicates=True)
        write_csv(frame, folder / "tables" / f"{table.name}.csv")
        (folder / "tables" / f"{table.name}.md").write_text(to_markdown(table), encoding="utf-8")
        (folder / "tables" / f"{table.name}.tex").write_text(to_latex(table), encoding="utf-8")
    (folder / "tables.md").write_text("\n".join(map(to_markdown, tables)), encoding="utf-8")
    (folder / "tables.tex").write_text(latex_document(title, tables), encoding="utf-8")


def _render(report: Report, title: str, images: dict[str, str]) -> str:
    analysis, results = report.analysis, report.analysis.results
    facts = [
        results.corpus.name,
        counted(len(results.corpus.items), "item"),
        counted(len(results.conditions), "condition"),
        counted(len(results.models), "model"),
        f"{results.budget} budget",
    ]
    return render_page(
        "study.html",
        "dissensus.report",
        title=title,
        subtitle=" · ".join(facts),
        simulated=results.corpus.simulated,
        results=results,
        caveats=caveats(analysis),
        advice=advice(analysis),
        answer=report.answer,
        briefs=[section for section in report.sections if section.brief][:_MOST_FINDINGS],
        grouped="group" in results.corpus.items,
        measure=analysis.measure,
        sections=report.sections,
        images=images,
    )
