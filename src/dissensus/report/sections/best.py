"""The best model of each condition."""

from math import isnan

from dissensus.evaluation.results import Evaluation
from dissensus.evaluation.study import Analysis
from dissensus.render.charts import interval_chart
from dissensus.render.content import Block, Plot, Section
from dissensus.render.formats import UNDEFINED, counted, joined, number, percent, with_interval
from dissensus.render.table import Cell, Table
from dissensus.report.wording import condition_name, quoted
from dissensus.stats.bootstrap import Estimate
from dissensus.stats.metrics import class_metric_name


def best_section(analysis: Analysis) -> Section:
    names = [condition_name(analysis.study, condition) for condition in analysis.conditions]
    rows: list[list[Cell]] = []
    for condition, name in zip(analysis.conditions, names, strict=True):
        champion = analysis.champions.get(condition)
        size = len(analysis.samples[condition].rows)
        if champion is None:
            rows.append([name, *[None] * 6, size, ""])
            continue
        scores = [analysis.score(condition, champion.model, m) for m in ("f1_weighted", "accuracy", "auc")]
        rivals = analysis.select("model", condition=condition)
        alike = ", ".join(rival.model for rival in rivals if not rival.significant)
        alike = alike or ("none" if rivals else UNDEFINED)
        rows.append([name, champion.model, *scores, champion.validation_f1, champion.trials, size, alike])
    header = ["Condition", "Best model", "Weighted F1", "Accuracy", "AUC", "Validation F1", "Trials"]
    note = "A model can't be told from the best if a paired test on the test items finds no difference."
    if any(map(analysis.study.leaking, analysis.conditions)):
        note += " A leaking condition sees a product of the annotation, so its score can't be had in use."
    blocks: list[Block] = [
        "The best model is the one with the highest weighted F1 on the validation items. The test items "
        "play no part in that choice, so another model may score higher on them.",
        Table(
            "best-models",
            "The best model of each condition",
            [*header, "Test items", "Can't be told from it"],
            rows,
            note,
        ),
    ]
    if analysis.cells:
        models = [model for model in analysis.results.models if any(m == model for _, m in analysis.cells)]
        series = {model: [analysis.score(c, model) for c in analysis.conditions] for model in models}
        figure = interval_chart(names, series, "Weighted F1")
        caption = f"Weighted F1 of {joined(models)} on each condition's own test items."
        blocks.append([Plot("weighted-f1", caption, figure)])
    return Section("best", "Best models", blocks, _findings(analysis) + _missed_class(analysis))


def _findings(analysis: Analysis) -> list[str]:
    champions = analysis.fair_champions.values()
    scored = [(score, e) for e in champions if (score := analysis.score(e.condition, e.model))]
    scored = [(score, e) for score, e in scored if not isnan(score.value)]
    if not scored:
        return []
    rivals = [rival for e in champions for rival in analysis.select("model", condition=e.condition)]
    alike = [rival for rival in rivals if not rival.significant]
    if len(scored) == 1:
        score, champion = scored[0]
        lead = f"The best model by validation, {champion.model}," if rivals else f"The model {champion.model}"
        size = counted(len(analysis.samples[champion.condition].rows), "test item")
        name = quoted(analysis.study, champion.condition)
        text = f"{lead} reaches a weighted F1 of {with_interval(score)} on the {size} of {name}."
        singles = [e for (own, _), e in analysis.cells.items() if own == champion.condition and not e.members]
        if champion.members and singles:
            single = analysis.lead(singles)
            if alone := analysis.score(single.condition, single.model):
                text += f" It combines {joined(champion.members)}. The best single model by validation, "
                text += f"{single.model}, reaches {with_interval(alone)}."
        if alike:
            others = joined([rival.model for rival in alike])
            text += f" On these items {others} can't be told from {champion.model}."
        return [text]
    scored.sort(key=lambda pair: pair[0].value)
    low, high = (
        f"{number(score.value)} ({e.model} on {quoted(analysis.study, e.condition)})"
        for score, e in (scored[0], scored[-1])
    )
    lead = "With each condition's best model, weighted" if rivals else "Across the conditions, weighted"
    text = f"{lead} F1 on the test items ranges from {low} to {high}."
    if len(champions) < len(analysis.champions):
        text += " That leaves out what leaks."
    if close := {rival.condition for rival in alike}:
        text += f" In {len(close)} of {len(scored)} conditions, another model can't be told from the best."
    return [text]


def _missed_class(analysis: Analysis) -> list[str]:
    """Weighted F1 chooses each model that is registered, and stays high while a rare class is missed."""
    missing = [
        (champion, *weakest)
        for champion in analysis.fair_champions.values()
        if (weakest := _mostly_missed(analysis, champion))
    ]
    if not missing:
        return []
    champion, label, recall = missing[0]
    sample = analysis.samples[champion.condition]
    size = counted(int((sample.labels == sample.classes.index(label)).sum()), "test item")
    text = (
        f"The overall score hides a weak class. Trained as {quoted(analysis.study, champion.condition)}, "
        f"{champion.model} finds only {with_interval(recall, percent)} of the {size} labelled {label}."
    )
    if others := [quoted(analysis.study, other.condition) for other, *_ in missing[1:]]:
        text += f" The best model also misses most of a class in {joined(others)}."
    return [text]


def _mostly_missed(analysis: Analysis, champion: Evaluation) -> tuple[str, Estimate] | None:
    recalls = (
        (label, analysis.score(champion.condition, champion.model, class_metric_name("recall", label)))
        for label in analysis.samples[champion.condition].classes
    )
    missed = [(label, recall) for label, recall in recalls if recall and recall.value < 0.5]
    return min(missed, key=lambda pair: pair[1].value, default=None)
