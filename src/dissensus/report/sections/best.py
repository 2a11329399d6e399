"""The best model of each condition."""

import re

from dissensus.evaluation.results import Evaluation
from dissensus.evaluation.study import Analysis
from dissensus.render.charts import interval_chart
from dissensus.render.content import Block, Plot, Section
from dissensus.render.formats import joined, with_interval
from dissensus.render.table import Cell, Table
from dissensus.report.wording import condition_name, measure_name, quoted


def best_section(analysis: Analysis) -> Section:
    measure, baseline = analysis.measure, analysis.study.baseline
    further = [name for name in ("accuracy", "auc") if name != measure.name]
    names = [condition_name(analysis.study, condition) for condition in analysis.conditions]
    rows: list[list[Cell]] = []
    for condition, name in zip(analysis.conditions, names, strict=True):
        champion = analysis.champions.get(condition)
        size = len(analysis.samples[condition].rows)
        if champion is None:
            rows.append([name, *[None] * (5 + len(further)), size, ""])
            continue
        scores = [analysis.score(condition, champion.model), analysis.baseline_score(condition)]
        scores += [analysis.score(condition, champion.model, metric) for metric in further]
        alike = ", ".join(_alike(analysis, champion)) or "none"
        rows.append([name, champion.model, *scores, champion.validation_score, champion.trials, size, alike])
    header = [
        "Condition",
        "Best model",
        measure.heading,
        "Baseline",
        *(measure_name("all", name) for name in further),
    ]
    note = (
        "Each row has its own test items, so a higher score may only mean easier ones. "
        "Significance is by a paired test on them."
    )
    if any(map(analysis.study.leaking, analysis.conditions)):
        note += " A leaking condition sees a product of the annotation, so its score can't be had in use."
    header += ["Validation", "Trials", "Test items", "Not significantly different"]
    blocks: list[Block] = [
        f"The best model is the one with the best {measure.title} on the validation items. The test items "
        "play no part in that choice, so another model may do better on them.",
        Table(
            "best-models",
            "The best model of each condition",
            header,
            rows,
            note,
            on_page=len(analysis.results.models) == 1,
        ),
    ]
    if analysis.cells:
        models = [
            *(model for model in analysis.results.models if any(m == model for _, m in analysis.cells)),
            baseline,
        ]
        series = {model: [analysis.score(c, model) for c in analysis.conditions] for model in models}
        caption = f"{measure.heading} of {joined(models)} on each condition's own test items."
        name = "-".join(re.findall("[a-z0-9]+", measure.title.lower()))[:60]
        blocks.append([Plot(name, caption, interval_chart(names, series, measure.heading))])
    return Section("best", "Best models", blocks, _findings(analysis))


def _alike(analysis: Analysis, champion: Evaluation) -> list[str]:
    return [rival.model for rival in analysis.select("model", condition=champion.condition) if rival.alike]


def _findings(analysis: Analysis) -> list[str]:
    """Each within one condition, since the conditions' test items differ."""
    findings, chosen = [], [ranking[0].evaluation for ranking in analysis.rankings]
    for champion in chosen:
        name, sentences = quoted(analysis.study, champion.condition), []
        singles = [e for (own, _), e in analysis.cells.items() if own == champion.condition and not e.members]
        if champion.members and singles:
            single = analysis.lead(singles)
            scores = [
                with_interval(score)
                for e in (champion, single)
                if (score := analysis.score(e.condition, e.model))
            ]
            sentences.append(
                f"On {name}, {champion.model} combines {joined(champion.members)}, and its "
                f"{analysis.measure.title} is {scores[0]}. The best single model by validation, "
                f"{single.model}, reaches {scores[1]}."
            )
        if alike := [model for model in _alike(analysis, champion) if model != analysis.study.baseline]:
            sentences.append(
                f"On the test items of {name}, {joined(alike)} {'are' if alike[1:] else 'is'} not "
                f"significantly different from {champion.model}."
            )
        findings += [" ".join(sentences)] if sentences else []
    weak = [
        quoted(analysis.study, condition)
        for condition, champion in analysis.fair_champions.items()
        for matrix in [analysis.in_use(champion).confusion]
        if not champion.point
        and all(champion is not best for best in chosen)
        and (2 * matrix.diagonal() < matrix.sum(axis=1)).any()
    ]
    return findings + (
        [f"The best model misses most of a class when it is trained as {joined(weak)}."] if weak else []
    )
