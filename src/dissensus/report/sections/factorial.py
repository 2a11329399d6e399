"""The 2x2 design: the costs of ambiguity and complexity, their interaction, and the downsampling check."""

from dissensus.evaluation.factorial import lead_family
from dissensus.evaluation.rows import CHAMPION, Contrast
from dissensus.evaluation.study import Analysis
from dissensus.render.charts import interval_chart, line_chart
from dissensus.render.content import Block, Plot, Section
from dissensus.render.formats import number, size_of, with_interval
from dissensus.render.table import Cell, Table
from dissensus.report.wording import difference_cell, model_name, task_name
from dissensus.stats.bootstrap import Estimate
from dissensus.studies.schema import Factorial


def factorial_section(analysis: Analysis) -> Section | None:
    design = analysis.study.report.factorial
    if design is None:
        return None
    simple, complex_ = (_task(analysis, name) for name in (design.simple_pure, design.complex_pure))
    effects = {
        f"Ambiguity, {simple}": ("cost_of_ambiguity", design.simple_pure, design.simple_majority),
        f"Ambiguity, {complex_}": ("cost_of_ambiguity", design.complex_pure, design.complex_majority),
        "Complexity, pure": ("cost_of_complexity", design.simple_pure, design.complex_pure),
        "Complexity, majority": ("cost_of_complexity", design.simple_majority, design.complex_majority),
        "Interaction": ("interaction", design.complex_pure, design.complex_majority),
    }
    models, measure = analysis.results.models, analysis.test_set_measure.title
    models = [*models, *([CHAMPION] if len(models) > 1 else []), analysis.study.baseline]
    costs = {
        model_name(model): [difference_cell(_find(analysis, model, *effect)) for effect in effects.values()]
        for model in models
    }
    blocks: list[Block] = [
        f"The cost of ambiguity is the loss in {measure} from a pure condition to a majority one. The cost "
        f"of complexity is the loss from the {simple} to the {complex_}. Their interaction is how much more "
        f"ambiguity costs on the {complex_}. Each comes from other test items as well as another model, and "
        "the baseline shows what a change in the mix of classes alone does.",
        _cost_plot(analysis, list(effects), costs),
        Table(
            "factorial",
            f"The costs of ambiguity and complexity, in {measure}",
            ["Model", *effects],
            [[name, *row] for name, row in costs.items()],
            "A positive cost is a loss. The best models are each condition's best by validation, and may be "
            "of different families. The intervals come from one joint resample of the test items.",
        ),
    ]
    if design.downsampled:
        blocks += [
            "A majority condition also has more items than a pure one. The downsampled condition has "
            "contested items but the pure one's size, so a cost that remains there is not a matter of size.",
            _downsampling_table(analysis, design, design.downsampled, models),
        ]
    findings, brief = _findings(analysis, design, simple, complex_)
    return Section("factorial", "Ambiguity and complexity", blocks, findings, brief)


def quadrants(analysis: Analysis, design: Factorial) -> tuple[Table, list[Plot]]:
    """The 2x2 table and the interaction plot."""
    pairs = ((design.simple_pure, design.simple_majority), (design.complex_pure, design.complex_majority))
    lines = {_task(analysis, pair[0]): [_score(analysis, name, CHAMPION) for name in pair] for pair in pairs}
    blind = {
        f"baseline, {_task(analysis, pair[0])}": [
            _score(analysis, name, analysis.study.baseline) for name in pair
        ]
        for pair in pairs
    }
    measure = analysis.test_set_measure.heading
    rows: list[list[Cell]] = [
        [task.removesuffix(" task"), *scores, " / ".join(number(score and score.value) for score in floors)]
        for (task, scores), floors in zip(lines.items(), blind.values(), strict=True)
    ]
    table = Table(
        "quadrants",
        f"{measure} of each quadrant's best model",
        ["Task", "Pure", "Majority", "Baseline"],
        rows,
    )
    steps = ["pure: agreed items only", "majority: contested items too"]
    caption = "Lines that aren't parallel suggest an interaction."
    drawn = any(map(any, lines.values()))
    return table, [Plot("interaction", caption, line_chart(steps, lines | blind, measure))] if drawn else []


def _task(analysis: Analysis, condition: str) -> str:
    classes = analysis.task(condition).class_names(analysis.results.corpus.classes)
    return task_name(analysis.study, condition, classes).removeprefix("the ")


def _find(analysis: Analysis, model: str, contrast: str, condition: str, versus: str) -> Contrast | None:
    return analysis.find(contrast, model=model, condition=condition, versus_condition=versus)


def _score(analysis: Analysis, condition: str, model: str) -> Estimate | None:
    champion = analysis.champions.get(condition)
    return analysis.score(
        condition,
        champion.model if champion and model == CHAMPION else model,
        analysis.by_test_set(condition).name,
    )


def _cost_plot(analysis: Analysis, effects: list[str], costs: dict[str, list]) -> list[Plot]:
    if not (known := {name: row for name, row in costs.items() if any(row)}):
        return []
    figure = interval_chart(effects, known, f"Loss in {analysis.test_set_measure.title}", differences=True)
    return [Plot("factorial", "Each cost. An interval that crosses 0 shows no significant effect.", figure)]


def _downsampling_table(analysis: Analysis, design: Factorial, downsampled: str, models: list[str]) -> Table:
    pure, full = design.complex_pure, design.complex_majority
    rows: list[list[Cell]] = [
        [
            model_name(model),
            *(_score(analysis, name, model) for name in (pure, full, downsampled)),
            difference_cell(_find(analysis, model, "cost_of_ambiguity", pure, downsampled)),
            difference_cell(_find(analysis, model, "downsampling", full, downsampled)),
        ]
        for model in models
    ]
    return Table(
        "downsampling",
        f"The downsampling check, in {analysis.test_set_measure.title}",
        [
            "Model",
            "Pure",
            "Majority",
            "Downsampled",
            "Cost of ambiguity at equal size",
            "Lost by downsampling",
        ],
        rows,
        "The first three figures are on each condition's own test items. For the last two, the downsampled "
        "model is tested on all of the majority condition's.",
    )


def _findings(analysis: Analysis, design: Factorial, simple: str, complex_: str) -> tuple[list[str], str]:
    """For one model throughout: a difference between families would pass for an effect of the items."""
    sentences, models = [], analysis.results.models
    cells = (design.simple_pure, design.simple_majority, design.complex_pure, design.complex_majority)
    model = lead_family(analysis, cells, models) or lead_family(analysis, cells[2:], models) or ""
    who, brief = f"For {model}", ""
    if interaction := analysis.find("interaction", model=model):
        more = "more" if interaction.estimate.value > 0 else "less"
        verdict = f"cost significantly {more}" if interaction.significant else "don't cost significantly more"
        brief = f"Contested items {verdict} on the {complex_} than on the {simple}."
        if interaction.significant:
            sentences.append(
                f"{who}, contested items cost {size_of(interaction.estimate)} {more} in "
                f"{analysis.test_set_measure.title} on the {complex_} than on the {simple}."
            )
        else:
            sentences.append(
                f"{who}, contested items don't cost significantly more on the {complex_} than on the "
                f"{simple}: the difference is {with_interval(interaction.estimate)}."
            )
    equal = _find(analysis, model, "cost_of_ambiguity", design.complex_pure, design.downsampled or "")
    if equal:
        verdict = f"cost {model}" if equal.estimate.low > 0 else f"bring {model} no significant cost, at"
        sentences.append(
            f"With training sets of equal size on the {complex_}, contested items in training and test "
            f"together {verdict} {with_interval(equal.estimate)}."
        )
    return [" ".join(sentences)] if sentences else [], brief
