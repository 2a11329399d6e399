"""What the study's report, the model card and an assessment all show."""

from collections.abc import Callable, Sequence

import numpy as np

from dissensus.evaluation.baseline import class_shares
from dissensus.evaluation.heldout import HeldOut
from dissensus.evaluation.results import Evaluation
from dissensus.render.table import Cell, Table
from dissensus.report.wording import condition_name
from dissensus.stats.metric import Metric
from dissensus.stats.metrics import METRICS, class_metric_name, metrics_for
from dissensus.stats.scores import evaluate
from dissensus.stats.truth import Truth
from dissensus.studies.schema import Study

_KEPT = {
    "unanimous": "items on which two annotators or more all agree",
    "majority": "items on which one class has over half of the votes",
    "plurality": "items on which one class has the most votes",
    "any": "every item, with or without a majority",
}
_TARGETS = {
    "soft": "learns the vote shares",
    "annotators": "learns each annotator's votes with a head of their own",
    "perspectives": "learns each annotator's view, and is told who cast the votes that it is scored against",
}
_RULES = {"dawid-skene": "training labels by Dawid-Skene", "mace": "training labels by MACE"}


def describe_condition(study: Study, name: str) -> list[str]:
    """How votes become its labels, which items it keeps, and what its models learn from."""
    condition, task = study.conditions[name], study.task_of(name)
    parts = [f"{new} = {' + '.join(old)}" for new, old in task.classes.items() if [new] != old]
    if condition.agreement == "unanimous" or not task.threshold:  # a threshold labels every item
        parts.append(_KEPT[condition.agreement])
    parts += [f"{label} from a vote share of {share:g}" for label, share in task.threshold.items()]
    if (size := condition.size) is not None:
        parts.append(
            f"sampled down to {f'the size of {size}' if isinstance(size, str) else f'{size:,} items'}"
        )
    parts += filter(None, [_RULES.get(condition.train_rule), _TARGETS.get(condition.target)])
    if condition.attributes:
        parts.append(f"also sees the annotators' {', '.join(condition.attributes)}")
    if condition.loss == "ordinal":
        parts.append("lr and networks have an ordinal loss")
    if condition.rationales:
        parts.append("an encoder also learns which words the annotators marked")
    if condition.train_on_ties:
        parts.append("trains on tied items too")
    if features := [*condition.metadata, *(["text statistics"] if condition.text_statistics else [])]:
        parts.append(f"also sees {', '.join(features)}")
    return parts


def class_table(
    name: str, caption: str, truth: Truth, score: Callable[[str], Cell], baseline: Callable[[str], Cell]
) -> Table:
    """`score` and `baseline` give a metric by its name."""
    metrics = [metric for metric in METRICS if metric.per_class]
    rows: list[list[Cell]] = [
        [
            label,
            size,
            *(score(class_metric_name(m.name, label)) for m in metrics),
            baseline(class_metric_name("f1", label)),
        ]
        for label, size in zip(truth.classes, truth.class_sizes.tolist(), strict=True)
    ]
    return Table(
        name, caption, ["Class", "Items", *(metric.heading for metric in metrics), "Baseline's F1"], rows
    )


def share_table(name: str, caption: str, held: HeldOut, evaluation: Evaluation) -> Table:
    """Each class's mean probability beside what it is calibrated to."""
    objective, whole = held.objective(evaluation.condition), held.in_use(evaluation)
    given, of = objective.counted(whole).predictions, "votes" if objective.needs == "votes" else "labels"
    decided = np.bincount(given.decisions, minlength=len(given.classes)) / len(given)
    columns = (
        class_shares(whole.truth, of == "votes"),
        given.probabilities.mean(axis=0),
        given.raw.mean(axis=0),
        decided,
    )
    rows: list[list[Cell]] = [
        [label, *map(float, row)] for label, *row in zip(given.classes, *columns, strict=True)
    ]
    header = [
        "Class",
        f"Share of the {of}",
        "Mean probability",
        "Before calibration",
        "Share of the decisions",
    ]
    return Table(
        name,
        caption,
        header,
        rows,
        f"On {len(given):,} test items of the task, whatever the condition keeps.",
    )


def operating_point_table(held: HeldOut, evaluations: Sequence[Evaluation]) -> Table:
    rows: list[list[Cell]] = []
    for evaluation, point in ((e, e.point) for e in evaluations if e.point):
        known = metrics_for(held.samples[evaluation.condition].classes)
        metrics = [known[class_metric_name(name, point.label)] for name in ("precision", "recall")]
        aim = f"{point.measure} of {point.target:g} for {point.label}" + (
            "" if point.reached else " (out of reach)"
        )
        fitted = [metric.value(held.validation.in_use(evaluation)) for metric in metrics]
        names = condition_name(held.study, evaluation.condition), evaluation.model
        rows.append(
            [*names, aim, point.threshold, *fitted, *evaluate(held.in_use(evaluation), metrics).values()]
        )
    header = [
        "Trained on",
        "Model",
        "Aim",
        "Threshold",
        "Precision, validation",
        "Recall, validation",
        "Precision, test",
        "Recall, test",
    ]
    note = (
        "On all labelled items of the task. The class is the decision from this threshold on its "
        "probability. The baseline's precision is the class's share, at any recall."
    )
    return Table("operating-point", "The operating point", header, rows, note)


def listed_metrics(truth: Truth) -> list[Metric]:
    """Those that get a column in the tables of all models."""
    return [metric for metric in METRICS if not metric.per_class and (truth.ordinal or not metric.ordinal)]
