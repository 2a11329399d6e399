"""Write a study's report in every format."""

from pathlib import Path

from dissensus.evaluation.results import StudyResults
from dissensus.evaluation.study import Analysis
from dissensus.render.content import Section
from dissensus.render.formats import counted
from dissensus.render.latex import latex_document, to_latex
from dissensus.render.page import render_page
from dissensus.render.plotting import embed, fix_layout
from dissensus.render.table import Table, to_frame, to_markdown, write_csv
from dissensus.report.study_report import Report
from dissensus.stats.bootstrap import LEAST_GROUPS, too_few_groups


def write_report(results: StudyResults, folder: Path) -> Path:
    """Write a study's tables, figures and page into `folder`, and return the page."""
    report, title = Report(results), results.study.title or results.study.name
    for part in ("tables", "figures"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    for name, frame in report.frames.items():
        write_csv(frame, folder / f"{name}.csv")
    _write_tables(list(report.tables.values()), title, results.corpus.simulated, folder)
    images = {}
    for name, plot in report.figures.items():
        fix_layout(plot.figure)
        plot.save(folder / "figures" / f"{name}.pdf")
        images[name] = embed(plot.figure)

    page = folder / "report.html"
    page.write_text(_render(report.analysis, title, report.sections, images), encoding="utf-8")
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


def _render(analysis: Analysis, title: str, sections: list[Section], images: dict[str, str]) -> str:
    results = analysis.results
    wanted = [(condition, model) for condition in results.conditions for model in results.models]
    possible = [cell for cell in wanted if cell not in results.inapplicable]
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
        possible=len(possible),
        missing=sum(cell not in analysis.cells for cell in possible),
        grouped="group" in results.corpus.items,
        least_groups=LEAST_GROUPS,
        few_groups=any(too_few_groups(sample.labelled.groups) for sample in analysis.samples.values()),
        unrunnable=[name for name in results.conditions if all(own != name for own, _ in possible)],
        measure=analysis.measure,
        outdated=sum(e.outdated for e in analysis.cells.values()),
        untuned={
            e.model: e.tuned_for
            for e in analysis.cells.values()
            if e.tuned_for not in ("", analysis.objective(e.condition).title)
        },
        sections=sections,
        images=images,
    )
