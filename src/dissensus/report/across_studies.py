"""Several studies in one table for a paper."""

from collections.abc import Sequence

from dissensus.errors import InputError, unknown
from dissensus.evaluation.study import Analysis
from dissensus.render.formats import UNDEFINED
from dissensus.render.table import Cell, Table
from dissensus.report.wording import condition_name
from dissensus.stats.metrics import metrics_for


def studies_table(studies: Sequence[Analysis], metrics: Sequence[str] = ()) -> Table:
    """Each condition's best model. The metrics are by default the studies' objectives."""
    known = {
        name: metric
        for study in studies
        for truth in study.samples.values()
        for name, metric in metrics_for(truth.classes, truth.ordinal).items()
    }
    names = list(dict.fromkeys(metrics or [study.measure.name for study in studies]))
    if wrong := [name for name in names if name not in known]:
        raise InputError(unknown("metric", wrong[0], known))
    rows: list[list[Cell]] = []
    for analysis in studies:
        title = analysis.study.name + (" (simulated data)" if analysis.results.corpus.simulated else "")
        for condition, best in analysis.champions.items():
            row: list[Cell] = [title, condition_name(analysis.study, condition), best.model]
            row.append(len(known[names[0]].counted(analysis.scored(best)).truth))
            for name in names:
                ours, baseline = (
                    analysis.score(condition, best.model, name),
                    analysis.baseline_score(condition, name),
                )
                row += [ours or UNDEFINED, baseline.value if baseline else UNDEFINED]
            rows.append(row)
    header = ["Study", "Condition", "Model", "Test items"]
    header += [cell for name in names for cell in (known[name].heading, f"Baseline's {known[name].title}")]
    note = "Brackets are 95% confidence intervals. Each row has its own test items."
    return Table("studies", "The best model of each condition by validation, on test", header, rows, note)
