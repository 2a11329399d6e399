"""Fill the audit page."""

from dissensus.auditing import tables, wording
from dissensus.auditing.annotators import FEWEST_SHARED_VOTES
from dissensus.auditing.estimates import Record
from dissensus.auditing.findings import describe_reading, describe_size, findings
from dissensus.render import formats
from dissensus.render.content import Plot
from dissensus.render.page import render_page
from dissensus.render.plotting import embed

_LONGEST_QUOTE = 1000


def render_audit(audit: Record, texts: dict[int, str], plots: dict[str, Plot]) -> str:
    return render_page(
        "audit.html",
        "dissensus.auditing",
        title=f"Annotation audit: {audit['name']}",
        subtitle=describe_size(audit),
        simulated=audit["simulated"],
        audit=audit,
        reading=describe_reading(audit),
        findings=findings(audit),
        charts={name: (embed(plot.figure), plot.caption) for name, plot in plots.items()},
        texts={
            row: text[:_LONGEST_QUOTE] + "…" if len(text) > _LONGEST_QUOTE else text
            for row, text in texts.items()
        },
        tables=tables,
        formats=formats,
        wording=wording,
        fewest_shared=FEWEST_SHARED_VOTES,
    )
