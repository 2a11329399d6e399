"""The best models beside a single annotator."""

from dissensus.evaluation.human import HumanReference
from dissensus.evaluation.study import Analysis
from dissensus.render.content import Block, Section
from dissensus.render.formats import counted, in_points
from dissensus.render.table import Cell, Table
from dissensus.report.wording import condition_name, difference_cell, quoted, task_name

_METRICS = ("accuracy", "f1_weighted")


def human_section(analysis: Analysis) -> Section | None:
    if not analysis.human:
        return None
    blocks: list[Block] = [
        "How good is one annotator? On all test items, each vote in turn is set aside and scored against the "
        "majority of the other votes. The model is scored against the same majorities. This is a reference "
        "and no ceiling: a model that has learnt from many annotators can beat a single one.",
        *(_table(analysis, reference) for reference in analysis.human),
    ]
    main = max(analysis.human, key=lambda found: len(analysis.samples[found.conditions[0]].classes))
    return Section("human", "Beside one annotator", blocks, _findings(analysis, main))


def _task(analysis: Analysis, reference: HumanReference) -> str:
    first = reference.conditions[0]
    return task_name(analysis.study, first, analysis.samples[first].classes)


def _table(analysis: Analysis, reference: HumanReference) -> Table:
    rows: list[list[Cell]] = [["one annotator", "", *(reference.annotator[m] for m in _METRICS), "", ""]]
    for condition in reference.conditions:
        champion = analysis.champions.get(condition)
        model = champion.model if champion else ""
        leads = [
            analysis.find("human_reference", condition=condition, model=model, metric=m) for m in _METRICS
        ]
        scores = [reference.models.get((condition, model, metric)) for metric in _METRICS]
        rows.append(
            [model or None, condition_name(analysis.study, condition), *scores, *map(difference_cell, leads)]
        )
    note = f"Scored: {counted(reference.scored, 'vote')}. Skipped because the others tie: {reference.tied:,}."
    if reference.alone:
        note += f" Skipped as their item's only vote: {reference.alone:,}."
    return Table(
        f"human-reference-{reference.conditions[0]}",
        f"Against the majority of the other votes, on {_task(analysis, reference)}",
        ["Who", "Trained on", "Accuracy", "Weighted F1", "Lead in accuracy", "Lead in F1"],
        rows,
        note,
        strong_rows=(0,),
    )


def _findings(analysis: Analysis, reference: HumanReference) -> list[str]:
    fair = [name for name in reference.conditions if name in analysis.fair_champions]
    if not fair:
        return []
    best = analysis.lead([analysis.champions[name] for name in fair])
    (lead,) = analysis.select(
        "human_reference", condition=best.condition, model=best.model, metric="accuracy"
    )
    verdict = "more often" if lead.estimate.value > 0 else "less often"
    human, model = reference.annotator["accuracy"], reference.models[best.condition, best.model, "accuracy"]
    return [
        f"On {_task(analysis, reference)}, where the other annotators have a majority, one annotator matches "
        f"it {human.value:.1%} of the time. Trained as {quoted(analysis.study, best.condition)}, "
        f"{best.model} matches it {model.value:.1%} of the time, which is "
        f"{verdict if lead.significant else 'not clearly different'}: a difference of "
        f"{in_points(lead.estimate)}."
    ]
