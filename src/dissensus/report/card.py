"""The model card of a registered version, in Markdown. It holds no item's text."""

from pathlib import Path

from dissensus.corpus.corpus import SPLITS
from dissensus.evaluation.choice import Candidate
from dissensus.evaluation.heldout import HeldOut
from dissensus.evaluation.results import Evaluation, StudyResults
from dissensus.evaluation.review import ReviewFigures, review_figures
from dissensus.evaluation.scoring import Figures, sample_figures
from dissensus.evaluation.subgroups import subgroup_figures
from dissensus.render.formats import counted, joined
from dissensus.render.table import Cell, Table, markdown_text, to_markdown
from dissensus.report.sections.models import describe_cut
from dissensus.report.sections.review import (
    aim,
    budget_table,
    disagreement_table,
    error_table,
    gain_table,
    set_table,
)
from dissensus.report.sections.subgroups import subgroup_table
from dissensus.report.shared import class_table, describe_condition, operating_point_table, share_table
from dissensus.report.wording import measure_name
from dissensus.stats.metrics import class_metric_name
from dissensus.stats.truth import Truth

Part = str | Table


def model_card(held: HeldOut, candidate: Candidate) -> list[str]:
    """Its sections, the most important first."""
    results, evaluation, condition = held.results, candidate.evaluation, candidate.evaluation.condition
    baseline = sample_figures(held, held.baseline(condition), held.populations[condition])
    own, whole = held.samples[condition], held.populations[condition]
    figures = {sample: sample_figures(held, evaluation, sample) for sample in dict.fromkeys([whole, own])}
    review, subgroups = review_figures(held, evaluation), subgroup_figures(held, evaluation)
    sections: dict[str, list[Part]] = {
        "Data": _data(results, evaluation),
        "Label rule": [_label_rule(held, condition)],
        "Figures": _figures(held, evaluation, figures, baseline),
        "Slices": _slices(figures[whole], baseline, whole),
        "Limits": _limits(results, candidate, figures[whole], whole),
        "Calibration and review": _review(held, evaluation, review),
        "Subgroup bias": [
            subgroup_table(subgroups, "", "By subgroup, on all labelled test items")
            if subgroups
            else "This was not measured: the study names no subgroups for this task."
        ],
    }
    simulated = "**Trained on simulated data.** " if results.corpus.simulated else ""
    summary = markdown_text(_summary(held, evaluation, own))
    title = f"# {results.study.registered_name(condition)}\n\n{simulated}{summary}\n"
    return [title, *(f"## {name}\n\n" + "\n".join(map(_markdown, parts)) for name, parts in sections.items())]


def _markdown(part: Part) -> str:
    return to_markdown(part) if isinstance(part, Table) else markdown_text(part) + "\n"


def _summary(held: HeldOut, evaluation: Evaluation, own: Truth) -> str:
    columns = [*(held.study.text_fields or ["text"]), *held.study.conditions[evaluation.condition].metadata]
    made_of = f" of {joined(evaluation.members)}" if evaluation.members else ""
    # An encoder's folder is named without the path that leads to it.
    settings = ", ".join(
        f"{name}={Path(str(value)).name if name == 'checkpoint' else value}"
        for name, value in evaluation.settings.items()
    )
    return (
        f"The model {evaluation.model}{made_of} reads {joined(columns)}, and chooses among "
        f"{joined(own.classes)}. It is the best of {counted(evaluation.trials, 'trial')}"
        f"{f' ({settings})' if settings else ''}, with {evaluation.validation_score:.3f} in "
        f"{held.objective(evaluation.condition).title} on the validation items that chose it, which "
        f"flatters it. Its evaluation is run {evaluation.run_id}."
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


def _label_rule(held: HeldOut, condition: str) -> str:
    rule = "" if held.task(condition).threshold else "An item's label is the class with the most votes. "
    return f"{rule}The condition: {'; '.join(describe_condition(held.study, condition))}."


def _figures(
    held: HeldOut, evaluation: Evaluation, figures: dict[Truth, Figures], baseline: Figures
) -> list[Part]:
    condition, whole = evaluation.condition, held.populations[evaluation.condition]
    header = [
        f"{'All labelled' if sample is whole else 'Its condition'} ({len(sample.rows):,})"
        for sample in figures
    ]
    shown = [held.objective(condition).name, *held.task(condition).headline_metrics]
    rows: list[list[Cell]] = [
        [
            measure_name("all", name, whole.classes),
            *(found["all", name][0] for found in [*figures.values(), baseline]),
        ]
        for name in dict.fromkeys([*shown, *(["vote_cross_entropy"] if whole.votes.disagreed.any() else [])])
    ]
    table = Table(
        "",
        "On test items, with 95% confidence intervals",
        ["Metric", *header, "Baseline, all labelled"],
        rows,
    )
    return [table, *([operating_point_table(held, [evaluation])] if evaluation.point else [])]


def _slices(figures: Figures, baseline: Figures, whole: Truth) -> list[Part]:
    by_class = class_table(
        "",
        "By class, on all labelled test items",
        whole,
        lambda name: figures["all", name][0],
        lambda name: baseline["all", name][0],
    )
    by_agreement: list[list[Cell]] = [
        [measure_name(part, metric), size, value, baseline[part, metric][0]]
        for (part, metric), (value, size) in figures.items()
        if metric == "accuracy" and part != "all"
    ]
    return [
        by_class,
        *(
            [Table("", "By agreement", ["Slice", "Items", "Value", "Baseline"], by_agreement)]
            if by_agreement
            else []
        ),
    ]


def _limits(results: StudyResults, candidate: Candidate, figures: Figures, whole: Truth) -> list[Part]:
    study, evaluation = results.study, candidate.evaluation
    recalls = {name: figures["all", class_metric_name("recall", name)][0].value for name in whole.classes}
    weakest = min(recalls, key=lambda name: recalls[name])
    limits = [
        "The figures and the review rule hold for items like this corpus's. Another platform, period, "
        "language or mix of classes needs its own test ('dissensus assess'). The model answers any text, "
        "also one that it cannot read.",
        "It repeats its annotators' judgement, with their biases. Tied items have no label, so only the "
        "scores against the votes cover them.",
        f"Its weakest class is {weakest}, of which it finds {recalls[weakest]:.0%}.",
    ]
    if ("disagreed", "accuracy") in figures:
        limits[-1] += (
            f" Where annotators disagreed, its accuracy is {figures['disagreed', 'accuracy'][0].value:.0%}."
        )
    if study.conditions[evaluation.condition].target == "perspectives":
        limits.append(
            "It holds its annotators' ids and voting habits, and the attributes that its condition names. "
            "Its scores against the votes are for named annotators. Without one it answers for all."
        )
    if evaluation.cleaning == "social":
        limits.append(
            "It does not see letter case, emoji, punctuation, or what links, mentions and hashtags say."
        )
    if evaluation.cut:
        limits.append(describe_cut(study, evaluation, "It"))
    if later := [
        c for c in study.conditions[evaluation.condition].metadata if study.metadata[c].known == "later"
    ]:
        limits.append(f"It reads {joined(later)}, which a new item does not have yet.")
    return [*([f"It is not fit to deploy: {candidate.objection}."] if candidate.objection else []), *limits]


def _review(held: HeldOut, evaluation: Evaluation, review: ReviewFigures | None) -> list[Part]:
    study = held.study
    if review is None or evaluation.outdated:
        return ["An earlier release evaluated it, with one calibration and review rule for all classes."]
    return [
        "The probabilities, the review thresholds and the prediction sets are fitted on the validation "
        f"items of the whole task, of which {len(review.known):,} have a label. Review is set "
        f"{aim(study.review)}, and the sets for a coverage of {100 * study.review.set_coverage:g}% in each "
        "class. Calibration brings each class's mean probability to its share, so the label need not be "
        "the most probable class.",
        share_table("", "Mean probabilities", held, evaluation),
        gain_table(held, [review], "", "On all labelled test items"),
        set_table(study, [review]),
        error_table(study, review, "Review by class"),
        budget_table(review, "Other review budgets"),
        *([disagreement_table(study, [review])] if review.has_disagreement else []),
    ]
