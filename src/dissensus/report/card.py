"""The model card of a registered version, in Markdown. It holds no item's text."""

from pathlib import Path

from dissensus.corpus.corpus import SPLITS
from dissensus.evaluation.heldout import HeldOut
from dissensus.evaluation.results import Evaluation, StudyResults
from dissensus.evaluation.review import ReviewFigures, review_figures
from dissensus.evaluation.scoring import Figures, sample_figures
from dissensus.evaluation.subgroups import subgroup_figures
from dissensus.render.formats import counted, joined
from dissensus.render.table import Cell, Table, markdown_text, to_markdown
from dissensus.report.sections.review import aim, budget_table, disagreement_table, gain_table, set_table
from dissensus.report.sections.subgroups import subgroup_table
from dissensus.report.shared import class_table, describe_condition
from dissensus.report.wording import HEADLINE_METRICS, METRIC_NAMES, measure_name
from dissensus.stats.metrics import class_metric_name
from dissensus.stats.truth import Truth
from dissensus.studies.schema import Study

Part = str | Table


def model_card(results: StudyResults, evaluation: Evaluation) -> list[str]:
    """Its sections, the most important first."""
    held, condition = HeldOut(results), evaluation.condition
    own, whole = held.samples[condition], held.populations[condition]
    figures = {
        sample: sample_figures(held, held.scored(evaluation, sample))
        for sample in dict.fromkeys([whole, own])
    }
    review, subgroups = review_figures(held, evaluation), subgroup_figures(held, evaluation)
    sections: dict[str, list[Part]] = {
        "Data": _data(results, evaluation),
        "Label rule": [f"The condition: {'; '.join(describe_condition(results.study, condition))}."],
        "Figures": _figures(figures, whole),
        "Slices": _slices(figures[whole], whole),
        "Limits": _limits(results, evaluation, figures[whole], whole),
        "Calibration and review": _review(results.study, review),
        "Whom it fails": [
            subgroup_table(subgroups, "", "By subgroup, on all labelled test items")
            if subgroups
            else "This was not measured: the study names no subgroups for this task."
        ],
    }
    simulated = "**Trained on simulated data.** " if results.corpus.simulated else ""
    summary = markdown_text(_summary(results, evaluation, own))
    title = f"# {results.study.name}-{condition}\n\n{simulated}{summary}\n"
    return [title, *(f"## {name}\n\n" + "\n".join(map(_markdown, parts)) for name, parts in sections.items())]


def _markdown(part: Part) -> str:
    return to_markdown(part) if isinstance(part, Table) else markdown_text(part) + "\n"


def _summary(results: StudyResults, evaluation: Evaluation, own: Truth) -> str:
    columns = ["text", *results.study.conditions[evaluation.condition].metadata]
    made_of = f" of {joined(evaluation.members)}" if evaluation.members else ""
    # An encoder's folder is named without the path that leads to it.
    settings = ", ".join(
        f"{name}={Path(str(value)).name if name == 'checkpoint' else value}"
        for name, value in evaluation.settings.items()
    )
    return (
        f"The model {evaluation.model}{made_of} reads {joined(columns)}, and chooses among "
        f"{joined(own.classes)}. It is the best of {counted(evaluation.trials, 'trial')}"
        f"{f' ({settings})' if settings else ''}, with a weighted F1 of {evaluation.validation_f1:.3f} on "
        f"the validation items that chose it, which flatters it. Its evaluation is run {evaluation.run_id}."
    )


def _data(results: StudyResults, evaluation: Evaluation) -> list[Part]:
    corpus, curated = results.corpus, results.corpus.conditions[evaluation.condition]
    labels = curated.labels
    rows: list[list[Cell]] = [
        [split, len(part), *(int((part["label"] == name).sum()) for name in curated.classes)]
        for split in SPLITS
        for part in [labels[labels["split"] == split]]
    ]
    left_out = "; ".join(f"{count:,} ({why})" for why, count in curated.dropped.items())
    return [
        f"{corpus.name}, {counted(len(corpus.items), 'item')}, fingerprint {corpus.fingerprint}, with a "
        f"{results.study.split.source} split. {results.study.corpus.credit or ''}",
        Table(
            "",
            "The condition's items",
            ["Part", "Items", *curated.classes],
            rows,
            left_out and f"Left out: {left_out}.",
        ),
    ]


def _figures(figures: dict[Truth, Figures], whole: Truth) -> list[Part]:
    header = [
        f"{'All labelled' if sample is whole else 'Its condition'} ({len(sample.rows):,})"
        for sample in figures
    ]
    rows: list[list[Cell]] = [
        [METRIC_NAMES[metric], *(found["all", metric][0] for found in figures.values())]
        for metric in HEADLINE_METRICS
    ]
    return [Table("", "On test items, with 95% confidence intervals", ["Metric", *header], rows)]


def _slices(figures: Figures, whole: Truth) -> list[Part]:
    by_class = class_table(
        "", "By class, on all labelled test items", whole, lambda name: figures["all", name][0]
    )
    by_agreement: list[list[Cell]] = [
        [measure_name(part, metric), size, value]
        for (part, metric), (value, size) in figures.items()
        if metric == "accuracy" and part != "all"
    ]
    return [
        by_class,
        *([Table("", "By agreement", ["Slice", "Items", "Value"], by_agreement)] if by_agreement else []),
    ]


def _limits(results: StudyResults, evaluation: Evaluation, figures: Figures, whole: Truth) -> list[Part]:
    study = results.study
    recalls = {name: figures["all", class_metric_name("recall", name)][0].value for name in whole.classes}
    weakest = min(recalls, key=lambda name: recalls[name])
    limits = [
        "The figures and the review rule hold for items like this corpus's. Another platform, period, "
        "language or mix of classes needs its own test ('dissensus assess'). The model answers any text, "
        "also one that it cannot read.",
        "It repeats its annotators' judgement, with their biases. Tied items have no label, so no figure "
        "covers them.",
        f"Its weakest class is {weakest}, of which it finds {recalls[weakest]:.0%}.",
    ]
    if ("disagreed", "accuracy") in figures:
        limits[-1] += (
            f" Where annotators disagreed, its accuracy is {figures['disagreed', 'accuracy'][0].value:.0%}."
        )
    if study.cleaning == "social":
        limits.append(
            "It does not see letter case, emoji, punctuation, or what links, mentions and hashtags say."
        )
    if later := [
        c for c in study.conditions[evaluation.condition].metadata if study.metadata[c].known == "later"
    ]:
        limits.append(f"It reads {joined(later)}, which a new item does not have yet.")
    return [*limits]


def _review(study: Study, review: ReviewFigures | None) -> list[Part]:
    if review is None:
        return [
            "The probabilities are calibrated on the condition's own validation items. It has no review rule."
        ]
    return [
        "The probabilities, the review threshold and the prediction sets are fitted on all "
        f"{review.calibrated_on:,} labelled validation items of the task, whatever the condition keeps for "
        f"training. The threshold is set {aim(study.review)}, and the sets for a coverage of "
        f"{100 * study.review.set_coverage:g}%.",
        "Calibration is one temperature, which makes the model's confidence fit. It cannot undo a mix of "
        "classes that class weights or a training filter have shifted, so the mean of a class's probability "
        "is no estimate of its share.",
        gain_table(study, [review], "", "On all labelled test items"),
        budget_table(review, "Other review budgets"),
        *([disagreement_table(study, [review])] if review.has_disagreement else []),
        set_table(study, [review]),
    ]
