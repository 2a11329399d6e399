"""The spread over seeds, and what each search cost."""

import numpy as np

from dissensus.evaluation.repeats import COSTS
from dissensus.evaluation.study import Analysis
from dissensus.render.content import Folded, Section
from dissensus.render.formats import counted, number
from dissensus.render.table import Cell, Table
from dissensus.report.wording import condition_name, quoted


def seed_section(analysis: Analysis) -> Section | None:
    if not analysis.seeds:
        return None
    rows: list[list[Cell]] = [
        [
            condition_name(analysis.study, condition),
            model,
            len(values),
            values[0],
            float(np.mean(values)),
            float(np.std(values, ddof=1)),
            min(values),
            max(values),
            analysis.baseline_score(condition),
        ]
        for (condition, model), values in analysis.seeds.items()
    ]
    table = Table(
        "seeds",
        f"{analysis.measure.heading} on the test items, over seeds",
        [
            "Condition",
            "Model",
            "Seeds",
            "First",
            "Mean",
            "Standard deviation",
            "Lowest",
            "Highest",
            "Baseline",
        ],
        rows,
    )
    (condition, model), values = max(analysis.seeds.items(), key=lambda pair: np.ptp(pair[1]))
    finding = f"Training again with another seed doesn't change any {analysis.measure.title}."
    if np.ptp(values) > 0:
        finding = (
            f"Training again with another seed moves {analysis.measure.title} by up to "
            f"{number(np.ptp(values))} ({model} on {quoted(analysis.study, condition)}, "
            f"{counted(len(values), 'seed')})."
        )
    intro = (
        "The winning settings were trained again with other seeds. Every other figure on this page is the "
        "first seed's, so a difference smaller than this spread may not repeat."
    )
    return Section("seeds", "Seeds", [intro, table], [finding])


def cost_section(analysis: Analysis) -> Section | None:
    evaluations = list(analysis.cells.values())
    if not evaluations:
        return None
    costs: list[list[Cell]] = []
    settings: list[list[Cell]] = []
    for e in evaluations:
        names = [condition_name(analysis.study, e.condition), e.model]
        timings = [_rounded(e.costs.get(name)) for name in COSTS]
        costs.append([*names, e.device, e.trials, e.failed_trials, *timings])
        settings.append(
            [*names, ", ".join(f"{name}={value}" for name, value in e.settings.items()), e.run_id]
        )
    header = [
        "Condition",
        "Model",
        "Device",
        "Trials",
        "Failed",
        "Search (s)",
        "Fit (s)",
        "Predict (s)",
        "Items/s",
    ]
    tables = [
        Table("costs", "Trials and time", header, costs),
        Table(
            "settings",
            "The winning settings",
            ["Condition", "Model", "Settings", "Run"],
            settings,
        ),
    ]
    failed = sum(e.failed_trials for e in evaluations)
    intro = (
        f"The searches that are shown finished {counted(sum(e.trials for e in evaluations), 'trial')}"
        f"{f', and {failed:,} more of theirs failed' if failed else ''}. "
        "More trials may find better settings."
    )
    return Section("costs", "Trials and time", [intro, Folded("Timings and winning settings", tables)])


def _rounded(value: float | None) -> Cell:
    if value is None:
        return None
    return round(value) if 100 <= value < np.inf else float(value)
