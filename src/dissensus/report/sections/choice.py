"""Which model to deploy for each task, and how it decides."""

from dissensus.evaluation.choice import Candidate, on_task
from dissensus.evaluation.results import Evaluation
from dissensus.evaluation.study import Analysis
from dissensus.render.content import Block, Plot, Section
from dissensus.render.diagnostics import precision_recall_figure
from dissensus.render.formats import counted, joined, number, percent, with_interval
from dissensus.render.table import Cell, Table
from dissensus.report.shared import operating_point_table
from dissensus.report.wording import PAIRED_NOTE, paired_cells, quoted, task_name
from dissensus.stats.bootstrap import Estimate
from dissensus.stats.metrics import class_metric_name, metrics_for
from dissensus.stats.scores import evaluate


def choice_section(analysis: Analysis) -> Section | None:
    if not analysis.rankings:
        return None
    blocks: list[Block] = [
        "Conditions keep different items, so their own scores don't compare. Here each condition's best "
        "model meets the same items: all that its task has, as in use. The validation items alone set the "
        "order."
    ]
    findings = []
    for ranking in analysis.rankings:
        best = ranking[0].evaluation
        task = task_name(analysis.study, best.condition, analysis.samples[best.condition].classes)
        models = [*(candidate.evaluation for candidate in ranking), analysis.baseline(best.condition)]
        metric = analysis.objective(best.condition)
        scores = [evaluate(analysis.in_use(e), [metric])[metric.name] for e in models]
        blocks.append(_table(analysis, task, ranking, models, scores))
        findings.append(_advice(analysis, task, ranking[0], scores[0], scores[-1]))
        findings += _weak_class(analysis, best)
    deciding = [
        candidate.evaluation
        for ranking in analysis.rankings
        for candidate in ranking
        if candidate.evaluation.point
    ]
    if deciding:
        blocks.append(operating_point_table(analysis, deciding))
    blocks.append([_curves(analysis, ranking[0].evaluation) for ranking in analysis.rankings])
    weak = _weak_class(analysis, main_candidate(analysis).evaluation, brief=True)
    return Section("choice", "Which model to use", blocks, findings, "".join(weak))


def main_candidate(analysis: Analysis) -> Candidate:
    """The model to deploy for the task with the most classes."""
    firsts = (ranking[0] for ranking in analysis.rankings)
    return max(firsts, key=lambda first: len(analysis.samples[first.evaluation.condition].classes))


def _table(
    analysis: Analysis, task: str, ranking: list[Candidate], models: list[Evaluation], scores: list[Estimate]
) -> Table:
    best, rows = models[0], list[list[Cell]]()
    for evaluation, score in zip(models, scores, strict=True):
        contrast = analysis.find("choice", condition=evaluation.condition, model=evaluation.model)
        trained_on = evaluation.condition if evaluation.champion else "no text"
        rows.append(
            [
                trained_on,
                evaluation.model,
                on_task(analysis, evaluation),
                score,
                *(paired_cells(contrast) if contrast else ["", ""]),
            ]
        )
    unfit = [
        f"The model of {c.evaluation.condition} is not fit to deploy: {c.objection}."
        for c in ranking
        if c.objection
    ]
    size = len(analysis.measure.counted(analysis.in_use(best)).truth)
    return Table(
        f"choice-{analysis.same_task(best.condition)[0]}",
        f"{analysis.measure.heading} on {task}, with {counted(size, 'test item')}",
        ["Trained on", "Model", "Validation", "Test", "Minus the first", "p"],
        rows,
        " ".join([*unfit, PAIRED_NOTE]),
        strong_rows=() if ranking[0].objection else (0,),
        on_page=len(ranking) > 1 or len(analysis.rankings) > 1,
    )


def _advice(analysis: Analysis, task: str, candidate: Candidate, score: Estimate, baseline: Estimate) -> str:
    study, best = analysis.study, candidate.evaluation
    who = f"{best.model}, trained as {quoted(study, best.condition)}"
    if candidate.objection:
        verdict = f"No model is fit to deploy for {task}."
        return f"{verdict} The best on validation is {who}, and {candidate.objection}."
    if candidate.kept:
        deployed = f"version {candidate.kept} of {study.registered_name(best.condition)}"
        return f"For {task}, the champion is still {deployed}. The best new model is {who}."
    text = (
        f"For {task}, deploy {who} ({study.registered_name(best.condition)}), the best on validation. On the "
        f"task's test items its {analysis.measure.title} is {with_interval(score)}, against "
        f"{number(baseline.value)} for the baseline, which reads no text."
    )
    rivals = analysis.select("choice", versus_condition=best.condition)
    if alike := [
        quoted(study, c.condition) if c.condition != best.condition else "the baseline"
        for c in rivals
        if c.alike
    ]:
        text += f" There it is not significantly different from {joined(alike)}."
    if later := [
        name for name in study.conditions[best.condition].metadata if study.metadata[name].known == "later"
    ]:
        text += f" It reads {joined(later)}, which a new item does not have yet."
    if best.point:
        precision, recall = (
            _of_class(analysis, best, name, best.point.label) for name in ("precision", "recall")
        )
        text += (
            f" At its operating point it finds {with_interval(recall, percent)} of {best.point.label}, with "
            f"a precision of {with_interval(precision, percent)}."
        )
    return text


def _of_class(analysis: Analysis, evaluation: Evaluation, name: str, label: str) -> Estimate:
    metric = metrics_for(analysis.samples[evaluation.condition].classes)[class_metric_name(name, label)]
    return evaluate(analysis.in_use(evaluation), [metric])[metric.name]


def _weak_class(analysis: Analysis, best: Evaluation, brief: bool = False) -> list[str]:
    """An overall score can hide a class that is missed. An operating point may miss one on purpose."""
    scored = analysis.in_use(best)
    sizes = scored.truth.class_sizes
    # An empty class has nothing to miss.
    recalls = (scored.confusion.diagonal() + (sizes == 0)) / sizes.clip(1)
    if best.point or recalls[weakest := recalls.argmin()] >= 0.5:
        return []
    label = scored.truth.classes[weakest]
    if brief:
        return [f"It finds only {recalls[weakest]:.0%} of the items labelled {label}."]
    return [
        f"The overall score hides a weak class: {best.model} finds only "
        f"{with_interval(_of_class(analysis, best, 'recall', label), percent)} of the "
        f"{counted(int(sizes[weakest]), 'test item')} labelled {label}."
    ]


def _curves(analysis: Analysis, best: Evaluation) -> Plot:
    caption = (
        f"{best.condition}, {best.model}: precision and recall at every threshold, on the task's test "
        "items. A mark shows the model's decisions, and a dotted line the baseline."
    )
    name = f"precision-recall-{analysis.same_task(best.condition)[0]}"
    return Plot(name, caption, precision_recall_figure(analysis.in_use(best)))
