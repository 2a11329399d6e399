"""Every model of every condition, and the champions in detail."""

from collections.abc import Sequence
from functools import partial

from dissensus.evaluation.results import Evaluation
from dissensus.evaluation.rows import Contrast
from dissensus.evaluation.study import Analysis
from dissensus.render.content import Block, Folded, Plot, Section
from dissensus.render.diagnostics import reliability_diagram
from dissensus.render.formats import joined
from dissensus.render.table import Cell, Table
from dissensus.report.shared import class_table, listed_metrics, share_table
from dissensus.report.wording import PAIRED_NOTE, condition_name, paired_cells
from dissensus.stats.metric import Metric
from dissensus.studies.schema import Study


def models_section(analysis: Analysis) -> Section:
    blocks: list[Block] = []
    for condition in analysis.conditions:
        name = condition_name(analysis.study, condition)
        models = [m for m in analysis.results.models if (condition, m) not in analysis.results.inapplicable]
        if not models:
            blocks.append(f"{name} needs a neural model, and none was run.")
            continue
        if condition in analysis.champions:
            models.append(analysis.study.baseline)
        details: list[Block] = [
            _metric_table(analysis, condition, models),
            _calibration_table(analysis, condition, models),
        ]
        if champion := analysis.champions.get(condition):
            details += _champion_details(analysis, champion)
        ranking = _ranking_table(analysis, condition, models)
        if not ranking.on_page and champion and champion.cut:
            details.insert(0, describe_cut(analysis.study, champion, champion.model))
        blocks += [ranking, Folded(f"More on {name}", details)]
    return Section("models", "All models and metrics", blocks)


def describe_cut(study: Study, evaluation: Evaluation, subject: str) -> str:
    length, share = evaluation.cut or (0, 0)
    subject += ", in one of its members," if evaluation.members else ""
    reads = f"{subject} reads up to {length:,} tokens of a text"
    if not share:
        return f"{reads}, and no held-out text has more."
    if evaluation.members:
        return f"{reads}, and {max(share, 0.001):.1%} of held-out texts have more."
    ends = evaluation.earlier_defaults.get("long_texts", study.long_texts) == "ends"
    kept = "both ends are" if ends else "the start is"
    return f"{reads}; {max(share, 0.001):.1%} of held-out texts have more, and of those {kept} read."


def _standing(evaluation: Evaluation, contrast: Contrast | None, objective: Metric) -> str:
    if contrast is None:
        return "best by validation" if evaluation.champion else ""
    if not contrast.significant:
        return "not significantly different" if contrast.alike else ""
    return "worse" if objective.sign * contrast.estimate.value < 0 else "better on test"


def _ranking_table(analysis: Analysis, condition: str, models: list[str]) -> Table:
    rows: list[list[Cell]] = []
    for model in models:
        evaluation = (
            analysis.baseline(condition)
            if model == analysis.study.baseline
            else analysis.cells.get((condition, model))
        )
        if evaluation is None:
            rows.append([model, *[None] * 4, "", "", ""])
            continue
        contrast = analysis.find("model", condition=condition, model=model)
        rows.append(
            [
                model,
                analysis.score(condition, model),
                analysis.score(condition, model, "auc"),
                evaluation.validation_score,
                evaluation.trials,
                *(paired_cells(contrast) if contrast else ["", ""]),
                _standing(evaluation, contrast, analysis.measure),
            ]
        )
    champion = analysis.champions.get(condition)
    size = len(
        analysis.samples[condition] if analysis.measure.needs == "votes" else analysis.samples[condition].rows
    )
    evaluated = [found for (own, _), found in analysis.cells.items() if own == condition]
    made_of = [f"The {found.model} combines {joined(found.members)}." for found in evaluated if found.members]
    cuts = [describe_cut(analysis.study, e, e.model) for e in evaluated if e.cut and not e.members]
    return Table(
        f"models-{condition}",
        f"{condition_name(analysis.study, condition)}: {size:,} test items",
        [
            "Model",
            analysis.measure.heading,
            "AUC",
            "Validation",
            "Trials",
            "Minus the best's",
            "p",
            "Standing",
        ],
        rows,
        " ".join([*made_of, *cuts, PAIRED_NOTE.replace("within this table", "among the trained models")]),
        strong_rows=tuple(i for i, model in enumerate(models) if champion and model == champion.model),
        on_page=len(analysis.results.models) > 1,
    )


def _scores(analysis: Analysis, condition: str, model: str, metrics: Sequence[str]) -> list[Cell]:
    return [analysis.score(condition, model, metric) for metric in metrics]


def _metric_table(analysis: Analysis, condition: str, models: list[str]) -> Table:
    further = [
        m for m in listed_metrics(analysis.samples[condition]) if m.needs != "votes" and not m.with_raw
    ]
    return Table(
        f"metrics-{condition}",
        f"{condition_name(analysis.study, condition)}: further metrics",
        ["Model", *(metric.heading for metric in further)],
        [[model, *_scores(analysis, condition, model, [m.name for m in further])] for model in models],
    )


def _calibration_table(analysis: Analysis, condition: str, models: list[str]) -> Table:
    shown = [m for m in listed_metrics(analysis.samples[condition]) if m.needs != "votes" and m.with_raw]
    metrics = [metric.name + suffix for metric in shown for suffix in ("_raw", "")]
    header = [f"{metric.heading} {when}" for metric in shown for when in ("before", "after")]
    rows: list[list[Cell]] = []
    for model in models:
        evaluation = analysis.cells.get((condition, model))
        temperature = (
            float(evaluation.temperature) if evaluation else "" if model == analysis.study.baseline else None
        )
        rows.append([model, temperature, *_scores(analysis, condition, model, metrics)])
    return Table(
        f"calibration-{condition}",
        f"{condition_name(analysis.study, condition)}: before and after calibration",
        ["Model", "Temperature", *header],
        rows,
        "Lower is better. ECE is the mean gap between confidence and accuracy. Noise only adds to it, so "
        "its interval lies too high for a well calibrated model.",
    )


def _champion_details(analysis: Analysis, champion: Evaluation) -> list[Block]:
    condition, model = champion.condition, champion.model
    sample, name = analysis.samples[condition], f"{condition_name(analysis.study, condition)}, {model}"
    matrix = analysis.scored(champion).confusion
    diagram = reliability_diagram(analysis.scored(champion))
    caption = (
        f"{name}: on the diagonal, the model is right as often as it claims. Larger marks hold more items."
    )
    return [
        class_table(
            f"classes-{condition}",
            f"{name}: by class",
            sample,
            partial(analysis.score, condition, model),
            partial(analysis.baseline_score, condition),
        ),
        Table(
            f"confusion-{condition}",
            f"{name}: confusion matrix",
            ["Label", *(f"Predicted {label}" for label in sample.classes)],
            [[label, *row] for label, row in zip(sample.classes, matrix.tolist(), strict=True)],
        ),
        share_table(f"shares-{condition}", f"{name}: mean probabilities", analysis, champion),
        [Plot(f"reliability-{condition}", caption, diagram)],
    ]
