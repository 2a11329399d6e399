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
from dissensus.report.shared import class_table
from dissensus.report.wording import METRIC_NAMES, PAIRED_NOTE, condition_name, paired_cells

_FURTHER = ("accuracy", "precision_weighted", "recall_weighted", "f1_macro", "auc", "auc_ovo")
_CALIBRATION = ("ece", "brier", "log_loss")


def models_section(analysis: Analysis) -> Section:
    blocks: list[Block] = []
    for condition in analysis.conditions:
        name = condition_name(analysis.study, condition)
        models = [m for m in analysis.results.models if (condition, m) not in analysis.results.inapplicable]
        if not models:
            blocks.append(f"{name} needs a neural model, and none was run.")
            continue
        details: list[Block] = [
            _metric_table(analysis, condition, models),
            _calibration_table(analysis, condition, models),
        ]
        if champion := analysis.champions.get(condition):
            details += _champion_details(analysis, champion)
        blocks += [_ranking_table(analysis, condition, models), Folded(f"More on {name}", details)]
    return Section("models", "All models", blocks)


def _standing(evaluation: Evaluation, contrast: Contrast | None) -> str:
    if contrast is None:
        return "best by validation" if evaluation.champion else ""
    if not contrast.significant:
        return "can't be told from the best"
    return "worse" if contrast.estimate.value < 0 else "better on test"


def _ranking_table(analysis: Analysis, condition: str, models: list[str]) -> Table:
    rows: list[list[Cell]] = []
    for model in models:
        evaluation = analysis.cells.get((condition, model))
        if evaluation is None:
            rows.append([model, *[None] * 4, "", "", ""])
            continue
        contrast = analysis.find("model", condition=condition, model=model)
        rows.append(
            [
                model,
                analysis.score(condition, model),
                analysis.score(condition, model, "auc"),
                evaluation.validation_f1,
                evaluation.trials,
                *(paired_cells(contrast) if contrast else ["", ""]),
                _standing(evaluation, contrast),
            ]
        )
    champion = analysis.champions.get(condition)
    size = len(analysis.samples[condition].rows)
    evaluated = [found for (own, _), found in analysis.cells.items() if own == condition]
    made_of = [f"The {found.model} combines {joined(found.members)}." for found in evaluated if found.members]
    return Table(
        f"models-{condition}",
        f"{condition_name(analysis.study, condition)}: {size:,} test items",
        ["Model", "Weighted F1", "AUC", "Validation F1", "Trials", "F1 minus the best's", "p", "Standing"],
        rows,
        " ".join([*made_of, *([PAIRED_NOTE] if len(models) > 1 else [])]),
        strong_rows=tuple(i for i, model in enumerate(models) if champion and model == champion.model),
    )


def _scores(analysis: Analysis, condition: str, model: str, metrics: Sequence[str]) -> list[Cell]:
    return [analysis.score(condition, model, metric) for metric in metrics]


def _metric_table(analysis: Analysis, condition: str, models: list[str]) -> Table:
    return Table(
        f"metrics-{condition}",
        f"{condition_name(analysis.study, condition)}: further metrics",
        ["Model", *(METRIC_NAMES[metric] for metric in _FURTHER)],
        [[model, *_scores(analysis, condition, model, _FURTHER)] for model in models],
    )


def _calibration_table(analysis: Analysis, condition: str, models: list[str]) -> Table:
    metrics = [metric + suffix for metric in _CALIBRATION for suffix in ("_raw", "")]
    header = [f"{METRIC_NAMES[metric]} {when}" for metric in _CALIBRATION for when in ("before", "after")]
    rows: list[list[Cell]] = []
    for model in models:
        evaluation = analysis.cells.get((condition, model))
        temperature = float(evaluation.temperature) if evaluation else None
        rows.append([model, temperature, *_scores(analysis, condition, model, metrics)])
    return Table(
        f"calibration-{condition}",
        f"{condition_name(analysis.study, condition)}: calibration before and after temperature scaling",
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
            f"classes-{condition}", f"{name}: by class", sample, partial(analysis.score, condition, model)
        ),
        Table(
            f"confusion-{condition}",
            f"{name}: confusion matrix",
            ["Label", *(f"Predicted {label}" for label in sample.classes)],
            [[label, *row] for label, row in zip(sample.classes, matrix.tolist(), strict=True)],
        ),
        [Plot(f"reliability-{condition}", caption, diagram)],
    ]
