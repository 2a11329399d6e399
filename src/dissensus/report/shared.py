"""What the study's report, the model card and an assessment all show."""

from collections.abc import Callable

from dissensus.render.table import Cell, Table
from dissensus.stats.metrics import METRICS, class_metric_name
from dissensus.stats.truth import Truth
from dissensus.studies.schema import Study

_KEPT = {
    "unanimous": "items on which two annotators or more all agree",
    "majority": "items on which one class has over half of the votes",
    "plurality": "items on which one class has the most votes",
}
_TARGETS = {
    "soft": "learns the vote shares",
    "annotators": "learns each annotator's votes with a head of their own",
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
    if condition.rationales:
        parts.append("an encoder also learns which words the annotators marked")
    if condition.train_on_ties:
        parts.append("trains on tied items too")
    if features := [*condition.metadata, *(["text statistics"] if condition.text_statistics else [])]:
        parts.append(f"also sees {', '.join(features)}")
    return parts


def class_table(name: str, caption: str, truth: Truth, score: Callable[[str], Cell]) -> Table:
    """`score` gives a metric by its name."""
    metrics = [metric for metric in METRICS if metric.per_class]
    rows: list[list[Cell]] = [
        [
            label,
            int((truth.labels == index).sum()),
            *(score(class_metric_name(m.name, label)) for m in metrics),
        ]
        for index, label in enumerate(truth.classes)
    ]
    return Table(name, caption, ["Class", "Items", *(metric.heading for metric in metrics)], rows)
