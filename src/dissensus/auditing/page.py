"""Fill the audit page."""

from dissensus.auditing import charts, tables, wording
from dissensus.auditing.annotators import FEWEST_SHARED_VOTES
from dissensus.auditing.estimates import Record
from dissensus.auditing.findings import describe_size, findings
from dissensus.report.page import render_page
from dissensus.report.plotting import embed

_LONGEST_QUOTE = 1000


def render_audit(audit: Record, texts: dict[int, str]) -> str:
    return render_page(
        "audit.html",
        "dissensus.auditing",
        title=f"Annotation audit: {audit['name']}",
        subtitle=describe_size(audit),
        simulated=audit["simulated"],
        audit=audit,
        findings=findings(audit),
        charts=_draw(audit),
        texts={
            row: text[:_LONGEST_QUOTE] + "…" if len(text) > _LONGEST_QUOTE else text
            for row, text in texts.items()
        },
        tables=tables,
        wording=wording,
        fewest_shared=FEWEST_SHARED_VOTES,
        most_bars=charts.MOST_BARS,
    )


def _draw(audit: Record) -> dict[str, str]:
    """The figures that this corpus has the data for."""
    drawn, simulated = {}, audit["simulated"]
    if any(row["disagreed"] for row in audit["by_class"]):
        drawn["classes"] = charts.class_rates(audit)
    if len(audit["boundaries"]) > 1:
        drawn["boundaries"] = charts.boundary_shares(audit)
    if (annotators := audit["annotators"]) and (people := tables.rated(annotators)):
        drawn["load"] = charts.load_and_agreement(people, simulated)
        if annotators["strictness"]:
            drawn["strictness"] = charts.strictness(people, annotators["strictness"]["towards"], simulated)
    if audit["rationales"] and audit["rationales"]["complete"]["different_label"]["pairs"]:
        drawn["rationales"] = charts.rationale_overlap(audit["rationales"]["complete"], simulated)
    return {name: embed(figure) for name, figure in drawn.items()}
