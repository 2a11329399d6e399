"""What each condition holds, and what it leaves out."""

from dissensus.corpus.conditions import Condition
from dissensus.corpus.corpus import SPLITS
from dissensus.evaluation.study import Analysis
from dissensus.render.content import Block, Folded, Section
from dissensus.render.table import Cell, Share, Table
from dissensus.report.wording import condition_name

_AGREEMENT = {
    "unanimous": "items with all votes in one class",
    "majority": "items on which one class has most of the votes",
    "plurality": "items on which one class leads",
}
_TARGETS = {
    "soft": "learns the vote shares",
    "annotators": "learns each annotator's votes with a head of their own",
}
_RULES = {"dawid-skene": "training labels by Dawid-Skene", "mace": "training labels by MACE"}


def data_section(analysis: Analysis) -> Section:
    corpus = analysis.results.corpus
    sizes: list[list[Cell]] = []
    classes: list[list[Cell]] = []
    dropped: list[list[Cell]] = [
        ["the whole corpus", why, int(count)] for why, count in corpus.dropped.items()
    ]
    for condition in analysis.held.conditions:
        curated, name = corpus.conditions[condition], condition_name(analysis.study, condition)
        labels = curated.labels
        by_split = [labels["label"][labels["split"] == split] for split in SPLITS]
        sizes.append([name, _describe(analysis, condition), *map(len, by_split), len(labels)])
        counts = {label: [int((part == label).sum()) for part in by_split] for label in curated.classes}
        if labels["label"].isna().any():
            counts["(tied, no label)"] = [int(part.isna().sum()) for part in by_split]
        classes += [
            [name, label, *row, sum(row), Share(sum(row) / max(len(labels), 1))]
            for label, row in counts.items()
        ]
        dropped += [[name, why, int(count)] for why, count in curated.dropped.items()]

    parts = ["Training", "Validation", "Test", "All"]
    details = [
        Table(
            "class-distribution",
            "Items by class",
            ["Condition", "Class", *parts, "Share"],
            classes,
            text_columns=2,
        )
    ]
    if dropped:
        details.append(
            Table("dropped", "What was left out", ["From", "Why", "Count"], dropped, text_columns=2)
        )
    blocks: list[Block] = [
        "The corpus is split once, and each condition keeps its items within that split. So no item is "
        "a training item in one condition and a test item in another.",
        *corpus.notes,
        Table("conditions", "The conditions", ["Condition", "What it is", *parts], sizes, text_columns=2),
        Folded("Class distributions, and what was left out", details),
    ]
    return Section("data", "The data", blocks)


def _describe(analysis: Analysis, name: str) -> str:
    condition: Condition = analysis.study.conditions[name]
    task = analysis.held.task(name)
    merged = [f"{new} = {' + '.join(old)}" for new, old in task.classes.items() if len(old) > 1]
    parts = [f"{len(analysis.held.samples[name].classes)} classes", *merged]
    if condition.agreement == "unanimous" or not task.threshold:  # a threshold labels every item
        parts.append(_AGREEMENT[condition.agreement])
    parts += [f"{label} from a vote share of {share:g}" for label, share in task.threshold.items()]
    if condition.size is not None:
        size = condition.size
        parts.append(
            f"sampled down to {f'the size of {size}' if isinstance(size, str) else f'{size:,} items'}"
        )
    parts += filter(None, [_RULES.get(condition.train_rule), _TARGETS.get(condition.target)])
    if condition.train_on_ties:
        parts.append("trains on tied items too")
    if features := [*condition.metadata, *(["text statistics"] if condition.text_statistics else [])]:
        parts.append(f"also sees {', '.join(features)}")
    return "; ".join(parts)
