"""The best models beside a single annotator."""

from collections.abc import Callable

from dissensus.evaluation.human import HumanReference
from dissensus.evaluation.study import Analysis
from dissensus.render.content import Block, Section
from dissensus.render.formats import counted, number, percent, with_interval
from dissensus.render.table import Cell, Table
from dissensus.report.wording import condition_name, difference_cell, task_name


def human_section(analysis: Analysis) -> Section | None:
    if not analysis.human:
        return None
    blocks: list[Block] = [
        "How good is one annotator? On all test items, each vote in turn is set aside and scored against the "
        "majority of the other votes. The model is scored against the same majorities. This is a reference "
        "and no ceiling: a model that has learnt from many annotators can beat a single one. Where one class "
        "is common, so can the baseline, which always gives one answer.",
        *(_table(analysis, reference) for reference in analysis.human),
    ]
    main = max(analysis.human, key=lambda found: len(analysis.samples[found.conditions[0]].classes))
    return Section("human", "Beside one annotator", blocks, _findings(analysis, main))


def _task(analysis: Analysis, reference: HumanReference) -> str:
    first = reference.conditions[0]
    return task_name(analysis.study, first, analysis.samples[first].classes)


def _table(analysis: Analysis, reference: HumanReference) -> Table:
    metrics = ("accuracy", reference.metric.name)
    rows: list[list[Cell]] = [["one annotator", "", *(reference.annotator[m] for m in metrics), "", ""]]
    models = [(name, e.model if (e := analysis.champions.get(name)) else "") for name in reference.conditions]
    models += [(name, analysis.study.baseline) for name, model in models if model][:1]
    for condition, model in models:
        leads = [
            analysis.find("human_reference", condition=condition, model=model, metric=m) for m in metrics
        ]
        scores = [reference.models.get((condition, model, metric)) for metric in metrics]
        trained_on = (
            "no text" if model == analysis.study.baseline else condition_name(analysis.study, condition)
        )
        rows.append([model or None, trained_on, *scores, *map(difference_cell, leads)])
    note = f"Scored: {counted(reference.scored, 'vote')}. Skipped because the others tie: {reference.tied:,}."
    if reference.alone:
        note += f" Skipped as their item's only vote: {reference.alone:,}."
    return Table(
        f"human-reference-{reference.conditions[0]}",
        f"Against the majority of the other votes, on {_task(analysis, reference)}",
        [
            "Who",
            "Trained on",
            "Accuracy",
            reference.metric.heading,
            "Difference in accuracy",
            f"Difference in {reference.metric.title}",
        ],
        rows,
        note,
        strong_rows=(0,),
    )


def _findings(analysis: Analysis, reference: HumanReference) -> list[str]:
    """Of the model to deploy. One that is not fit for that is not set against people."""
    chosen = [
        ranking[0] for ranking in analysis.rankings if ranking[0].evaluation.condition in reference.conditions
    ]
    if not chosen or chosen[0].objection:
        return []
    best, metric, baseline = chosen[0].evaluation, reference.metric, analysis.study.baseline
    lead, unearned = (
        analysis.select("human_reference", condition=best.condition, model=model, metric=metric.name)[0]
        for model in (best.model, baseline)
    )

    def scores(name: str, word: Callable[[float], str]) -> str:
        model, blind = (reference.models[best.condition, who, name].value for who in (best.model, baseline))
        human = word(reference.annotator[name].value)
        return f"{human} for one annotator, {word(model)} for {best.model} and {word(blind)} for the baseline"

    verdict = "better than" if metric.sign * lead.estimate.value > 0 else "worse than"
    text = (
        f"Against the majority of the other annotators on {_task(analysis, reference)}, accuracy is "
        f"{scores('accuracy', percent)}. {metric.heading} is {scores(metric.name, number)}. By that, "
        f"{best.model} is {verdict if lead.significant else 'not significantly different from'} one "
        f"annotator: a difference of {with_interval(lead.estimate)}."
    )
    if metric.sign * unearned.estimate.value > 0:
        text += " The baseline is ahead of one annotator too, so a lead says little about the model."
    return [text]
