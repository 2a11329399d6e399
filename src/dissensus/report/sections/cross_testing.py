"""Every model on every test set of its task, and what that says about the cost of ambiguity."""

from dataclasses import dataclass

from dissensus.evaluation.factorial import ambiguity_pairs, lead_family
from dissensus.evaluation.rows import Contrast
from dissensus.evaluation.study import Analysis
from dissensus.render.charts import interval_chart
from dissensus.render.content import Block, Folded, Plot, Section
from dissensus.render.formats import number, size_of, with_interval
from dissensus.render.table import Cell, Table
from dissensus.report.wording import condition_name, difference_cell, task_name

_PARTS = ("cost_of_ambiguity", "test_set_part", "training_part")


@dataclass(frozen=True)
class _Split:
    """Of the model that does best on validation in the two conditions together."""

    name: str
    downsampled: bool
    cost: Contrast
    test_set: Contrast
    training: Contrast


def cross_testing_section(analysis: Analysis) -> Section | None:
    grids = _grids(analysis)
    splits = _splits(analysis)
    if not splits:
        intro = "Each model is also tested on the test items of the other conditions of its task."
        return Section("cross-testing", "Cross-testing", [intro, *grids]) if grids else None

    measure = analysis.test_set_measure.title
    rows = [f"{split.name} ({split.cost.model})" for split in splits]
    series = {
        "from the test items": [split.test_set.estimate for split in splits],
        "from the training items": [split.training.estimate for split in splits],
    }
    figure = interval_chart(rows, series, f"Loss in {measure}", differences=True, bars=True)
    caption = "The two parts of the cost of ambiguity, for the model that does best on validation."
    blocks: list[Block] = [
        "A pure condition keeps only the items on which all annotators choose the same class of the task. A "
        f"majority condition adds the contested ones. The loss in {measure} between the two is the cost of "
        "ambiguity. But two things change at once: what the model learns from, and what it is tested on. "
        "Testing both models on both test sets tells them apart.",
        [Plot("cost-split", caption, figure)],
        Folded("The two parts for every model", [_split_table(analysis)]),
        Folded("Every model on every test set of its task", grids),
    ]
    full_size = [split for split in splits if not split.downsampled]
    findings = [*_verdict(splits), *(_finding(split, measure) for split in full_size or splits)]
    # A larger training set can make up for what contested labels cost, so the reader needs both figures.
    findings += [
        f"Those items also make the training set larger. On the {split.name}, training "
        f"{split.cost.model} on them {_effect(split.training)}."
        for split in splits
        if split.downsampled and full_size
    ]
    return Section("cross-testing", "Harder test, or worse training?", blocks, findings, _brief(splits))


def _brief(splits: list[_Split]) -> str:
    first = splits[0]
    tested, trained = (number(part.estimate.value) for part in (first.test_set, first.training))
    parts = f"On the {first.name}, testing on them costs {tested}, and training on them {trained}."
    return (
        " ".join(_verdict(splits) or ["Contested items change both the test and the training."]) + f" {parts}"
    )


def _splits(analysis: Analysis) -> list[_Split]:
    design, splits = analysis.study.report.factorial, []
    for pure, mixed, contested in reversed(ambiguity_pairs(design)) if design else ():
        pair = {"condition": pure, "versus_condition": mixed}
        models = [row.model for row in analysis.select("test_set_part", **pair)]
        # The same model at full and at equal size, so that the two can be set side by side.
        if model := lead_family(analysis, (pure, contested), models) or lead_family(
            analysis, (pure, mixed), models
        ):
            parts = [analysis.select(part, model=model, **pair)[0] for part in _PARTS]
            name = task_name(analysis.study, pure, analysis.samples[pure].classes).removeprefix("the ")
            downsampled = mixed != contested
            splits.append(
                _Split(f"{name} at equal training size" if downsampled else name, downsampled, *parts)
            )
    return sorted(splits, key=lambda split: split.downsampled)


def _finding(split: _Split, measure: str) -> str:
    cost = split.cost
    if cost.significant:
        verb = "worsens" if cost.estimate.value > 0 else "improves"
        change = f"{verb} the {measure} of {cost.model} by {size_of(cost.estimate)}"
    else:
        change = f"brings {cost.model} no significant loss: {with_interval(cost.estimate)} in {measure}"
    return (
        f"On the {split.name}, adding the items that annotators disagree on to both training and test "
        f"{change}. Testing on them {_effect(split.test_set)}; training on them {_effect(split.training)}."
    )


def _effect(part: Contrast) -> str:
    if not part.significant:
        return f"has no significant cost, at {with_interval(part.estimate)}"
    return f"{'costs' if part.estimate.value > 0 else 'gains'} {size_of(part.estimate)}"


def _verdict(splits: list[_Split]) -> list[str]:
    """Only where every task says the same, with no overlap between the intervals of the two parts."""
    if all(split.cost.estimate.low > 0 for split in splits):
        if all(split.test_set.estimate.low > split.training.estimate.high for split in splits):
            return ["Contested items worsen the score mainly by making the test harder."]
        if all(split.training.estimate.low > split.test_set.estimate.high for split in splits):
            return ["Contested items worsen the score mainly by making the trained model worse."]
    return []


def _split_table(analysis: Analysis) -> Table:
    rows: list[list[Cell]] = []
    for row in analysis.select("test_set_part"):
        key = {"condition": row.condition, "versus_condition": row.versus_condition, "model": row.model}
        names = [condition_name(analysis.study, name) for name in (row.condition, row.versus_condition)]
        rows.append([*names, row.model, *(difference_cell(analysis.find(part, **key)) for part in _PARTS)])
    return Table(
        "cost-split",
        f"The cost of ambiguity in {analysis.test_set_measure.title}, and its two parts",
        ["From", "To", "Model", "Cost of ambiguity", "Test-set part", "Training part"],
        rows,
        "The test-set part is the mean, over both trained models, of what is lost from the pure test set to "
        "the majority one. The training part is the rest. A downsampled model is tested on the full majority "
        "test set.",
    )


def _grids(analysis: Analysis) -> list[Block]:
    study = analysis.study
    grids: list[Block] = []
    for task in dict.fromkeys(tuple(analysis.same_task(condition)) for condition, _ in analysis.cells):
        test_sets = list({analysis.samples[name]: name for name in reversed(task)}.values())
        test_sets.sort(key=task.index)
        if len(test_sets) < 2:
            continue
        cells = [
            (own, model) for model in analysis.results.models for own in task if own in analysis.conditions
        ]
        cells += [(own, study.baseline) for own in task if own in analysis.champions][:1]
        rows: list[list[Cell]] = [
            [
                model,
                "no text" if model == study.baseline else condition_name(study, own),
                *(
                    analysis.score(own, model, analysis.by_test_set(own).name, tested_on=name)
                    for name in test_sets
                ),
            ]
            for own, model in cells
            if (own, model) not in analysis.results.inapplicable
        ]
        header = ["Model", "Trained on", *(f"Tested on {condition_name(study, name)}" for name in test_sets)]
        name = task_name(study, task[0], analysis.samples[task[0]].classes)
        caption = f"{analysis.test_set_measure.heading} on each test set of {name}"
        grids.append(Table(f"cross-testing-{task[0]}", caption, header, rows))
    return grids
