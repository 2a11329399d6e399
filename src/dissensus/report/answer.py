"""The report's first screen: what speaks against the headline, the model to use, and its score."""

from dataclasses import dataclass

from dissensus.evaluation.results import Evaluation
from dissensus.evaluation.study import Analysis
from dissensus.render.charts import interval_chart
from dissensus.render.content import Block, Plot
from dissensus.render.formats import counted, joined
from dissensus.render.table import Cell, Table
from dissensus.report.sections.choice import main_candidate
from dissensus.report.sections.factorial import quadrants
from dissensus.report.wording import quoted, task_name
from dissensus.stats.bootstrap import LEAST_GROUPS, too_few_groups
from dissensus.stats.metrics import class_metric_name, metrics_for
from dissensus.stats.scores import evaluate

_FEW_ITEMS = 50
_MOST_CLASSES = 6


@dataclass(frozen=True)
class Advice:
    uri: str
    about: str


def caveats(analysis: Analysis) -> list[tuple[str, str]]:
    """Each is a title and what follows from it."""
    results, cells, found = analysis.results, analysis.cells, []
    wanted = [
        (c, m) for c in results.conditions for m in results.models if (c, m) not in results.inapplicable
    ]
    if missing := sum(cell not in cells for cell in wanted):
        lacking = f"{missing} of {len(wanted)} combinations of a condition and a model"
        found.append(("Incomplete", f'No result for {lacking}, so "best" means best of the rest.'))
    if unrun := [name for name in results.conditions if all(own != name for own, _ in wanted)]:
        found.append(
            (f"Not run: {joined(unrun)}", "None of the chosen models can learn each annotator's votes.")
        )
    if untuned := {
        f"{e.model} (tuned for {e.tuned_for})": None
        for e in cells.values()
        if e.tuned_for not in ("", analysis.objective(e.condition).title)
    }:
        found.append((f"Not tuned for {analysis.measure.title}", f"Add {joined(list(untuned))} to --models."))
    if defaults := {f"'{k}: {v}'": None for e in cells.values() for k, v in e.earlier_defaults.items()}:
        keep = f"To keep the models, write {joined(list(defaults))} in the study file."
        fitted = joined(list({e.model: None for e in cells.values() if e.earlier_defaults}))
        found.append(
            (
                f"Fitted with the defaults of an earlier release: {fitted}",
                f"'dissensus run' tunes again. {keep}",
            )
        )
    if any(e.outdated for e in cells.values()):
        pooled = "Calibration and abstention hold only for all classes together."
        found.append(("Evaluated by an earlier release", f"{pooled} 'dissensus evaluate' renews them."))
    if stale := [name for name, condition in results.corpus.conditions.items() if condition.outdated]:
        found.append(
            ("Outdated labels", f"{joined(stale)}: from a faulty label rule. 'dissensus run' renews them.")
        )
    if any(too_few_groups(sample.labelled.groups) for sample in analysis.samples.values()):
        few = f"A test set has fewer than {LEAST_GROUPS} groups, so its scores get no interval"
        found.append(("Too few groups", f"{few}, and a test on it can hardly find a difference."))
    if (size := len(analysis.item_ids)) < _FEW_ITEMS:
        found.append(("Few test items", f"Scores on {counted(size, 'item')} are rough."))
    for first in (ranking[0] for ranking in analysis.rankings if ranking[0].objection):
        best = f"The best on validation is {first.evaluation.model}, and {first.objection}."
        found.append(
            (
                f"No {'new ' * bool(first.kept)}model is fit to deploy for "
                f"{_task(analysis, first.evaluation)}",
                best,
            )
        )
    return found


def advice(analysis: Analysis) -> list[Advice]:
    """For each task that has a model to use, the one with the most classes first."""
    study, found = analysis.study, []
    firsts = sorted(
        (r[0] for r in analysis.rankings),
        key=lambda c: -len(analysis.samples[c.evaluation.condition].classes),
    )
    for first in (first for first in firsts if first.kept or not first.objection):
        best = first.evaluation
        name, task = study.registered_name(best.condition), _task(analysis, best)
        who = f"{best.model}, trained as {quoted(study, best.condition)}"
        about = f", which is still version {first.kept}. Below is the new {who}" if first.kept else f": {who}"
        found.append(Advice(f"models:/{name}@champion", f"for {task}{about}."))
    return found


def answer_blocks(analysis: Analysis) -> list[Block]:
    """Tables, and then one figure."""
    design, blocks = analysis.study.report.factorial, list[Block]()
    best = main_candidate(analysis).evaluation if analysis.rankings else None
    blocks += [_headline(analysis, best)] if best else []
    if design:
        return [*blocks, *quadrants(analysis, design)]
    return [*blocks, [_class_plot(analysis, best)]] if best else []


def _task(analysis: Analysis, evaluation: Evaluation) -> str:
    return task_name(analysis.study, evaluation.condition, analysis.samples[evaluation.condition].classes)


def _headline(analysis: Analysis, best: Evaluation) -> Table:
    metric, models = analysis.objective(best.condition), (best, analysis.baseline(best.condition))
    rows: list[list[Cell]] = [[e.model, evaluate(analysis.in_use(e), [metric])[metric.name]] for e in models]
    rows[1][0], header = "baseline (no text)", ["", metric.heading]
    for human in (found for found in analysis.human if best.condition in found.conditions):
        name = human.metric.name
        header.append(
            ("Against" if name == metric.name else f"{human.metric.heading} against") + " other annotators"
        )
        rows = [
            [*row, human.models[best.condition, e.model, name]] for row, e in zip(rows, models, strict=True)
        ]
        rows.append(["one annotator", "", human.annotator[name]])
    size = counted(len(metric.counted(analysis.in_use(best)).truth), "test item")
    told = metric.needs == "votes" and analysis.study.conditions[best.condition].target == "perspectives"
    caption = f"On the {size} of {_task(analysis, best)}{', told who votes' * told}" + (
        "" if metric.higher_is_better else "; lower is better"
    )
    return Table("headline", caption, ["Who", *header[1:]], rows, strong_rows=(0,))


def _class_plot(analysis: Analysis, best: Evaluation) -> Plot:
    scored = analysis.in_use(best)
    known, classes = metrics_for(scored.truth.classes), list(scored.truth.classes)
    names = {kind: [class_metric_name(kind, label) for label in classes] for kind in ("precision", "recall")}
    scores = evaluate(scored, [known[name] for of_kind in names.values() for name in of_kind])
    weakest = sorted(range(len(classes)), key=lambda index: scores[names["recall"][index]].value)
    shown = sorted(weakest[:_MOST_CLASSES])
    series = {kind: [scores[of_kind[index]] for index in shown] for kind, of_kind in names.items()}
    figure = interval_chart([classes[index] for index in shown], series, "On the test items", bars=True)
    some = f", for the {_MOST_CLASSES} that it finds least" if len(shown) < len(classes) else ""
    return Plot("by-class", f"{best.model} by class{some}.", figure)
