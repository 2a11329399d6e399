"""What each condition holds, and what it leaves out."""

from dissensus.corpus.corpus import SPLITS
from dissensus.evaluation.study import Analysis
from dissensus.render.content import Block, Folded, Section
from dissensus.render.table import Cell, Share, Table
from dissensus.report.shared import describe_condition
from dissensus.report.wording import condition_name


def data_section(analysis: Analysis) -> Section:
    corpus = analysis.results.corpus
    sizes: list[list[Cell]] = []
    classes: list[list[Cell]] = []
    dropped: list[list[Cell]] = [
        ["the whole corpus", why, int(count)] for why, count in corpus.dropped.items()
    ]
    for condition in analysis.conditions:
        curated, name = corpus.conditions[condition], condition_name(analysis.study, condition)
        labels = curated.labels
        by_split = [labels["label"][labels["split"] == split] for split in SPLITS]
        about = [f"{len(curated.classes)} classes", *describe_condition(analysis.study, condition)]
        sizes.append([name, "; ".join(about), *map(len, by_split), len(labels)])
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
        )
    ]
    if dropped:
        details.append(Table("dropped", "What was left out", ["From", "Why", "Count"], dropped))
    blocks: list[Block] = [
        "The corpus is split once, and each condition keeps its items within that split. So no item is "
        "a training item in one condition and a test item in another.",
        *corpus.notes,
        Table("conditions", "The conditions", ["Condition", "What it is", *parts], sizes),
        Folded("Class distributions, and what was left out", details),
    ]
    return Section("data", "The data", blocks)
