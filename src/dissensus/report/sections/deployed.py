"""The new model beside the one that was deployed."""

from dissensus.evaluation.duels import Duel
from dissensus.evaluation.study import Analysis
from dissensus.render.content import Section
from dissensus.render.formats import counted, number, with_interval
from dissensus.render.table import Cell, Difference, Table
from dissensus.report.sections.choice import main_candidate
from dissensus.report.wording import PAIRED_NOTE, duel_verdict, paired_cells, quoted


def deployed_section(analysis: Analysis) -> Section | None:
    if not analysis.duels:
        return None
    rows: list[list[Cell]] = []
    for duel in analysis.duels:
        old, new = duel.incumbent, duel.challenger
        tested = analysis.find("deployed", condition=old.condition)
        for part, match in (("validation", duel.validation), ("test", duel.test)):
            if match:
                names = old.condition, f"{old.model}, version {old.version}", new.model, part
                lead = (
                    paired_cells(tested)
                    if tested and part == "test"
                    else [Difference(*match.contrast.estimate), ""]
                )
                rows.append([*names, match.contrast.n, match.deployed, match.new, *lead])
    header = [
        "Condition",
        "Deployed model",
        "New model",
        "Part",
        "Items",
        "Deployed",
        "New",
        "Difference",
        "p",
    ]
    note = (
        f"With today's labels, on the items that neither model has learnt. Validation decides. {PAIRED_NOTE}"
    )
    table = Table(
        "deployed", f"{analysis.measure.heading} of the deployed and the new model", header, rows, note
    )
    first = {ranking[0].evaluation.condition for ranking in analysis.rankings}
    findings = [_finding(analysis, duel) for duel in analysis.duels if duel.incumbent.condition in first]
    main = main_candidate(analysis).evaluation if analysis.rankings else None
    brief = "".join(_brief(duel) for duel in analysis.duels if duel.challenger is main)
    return Section("deployed", "Against the deployed model", [table] if rows else [], findings, brief)


def _finding(analysis: Analysis, duel: Duel) -> str:
    old = duel.incumbent
    text = f"The new model of {quoted(analysis.study, old.condition)} {duel_verdict(duel)}."
    if test := duel.test:
        text += (
            f" On {counted(test.contrast.n, 'test item')} it has {with_interval(test.new)}, and version "
            f"{old.version} has {with_interval(test.deployed)}."
        )
    return text


def _brief(duel: Duel) -> str:
    version, test = f"version {duel.incumbent.version}", duel.test
    if duel.lead is None or test is None:
        return f"Too few items are new to {version}, which was deployed, to compare the two."
    scores = f"{number(test.new.value)} against {number(test.deployed.value)}"
    verdict = "a significant difference" if test.contrast.significant else "not significantly different"
    return f"Against {version}, the one in use before, it has {scores} on test: {verdict}."
