"""Every model, and the baseline, on the test set of every condition of its task."""

from dissensus.evaluation.baseline import evaluate_baseline
from dissensus.evaluation.heldout import HeldOut
from dissensus.evaluation.results import Evaluation
from dissensus.evaluation.rows import Score
from dissensus.evaluation.slices import slice_measures
from dissensus.stats.bootstrap import Estimate
from dissensus.stats.metrics import metrics_for
from dissensus.stats.scores import estimates, evaluate
from dissensus.stats.truth import Truth

Figures = dict[tuple[str, str], tuple[Estimate, int]]  # slice and metric, to estimate and size


def score_cells(held: HeldOut) -> list[Score]:
    scores = []
    for evaluation in held.with_baselines():
        condition, model = evaluation.condition, evaluation.model
        by_sample: dict[Truth, Figures] = {}
        origin = (evaluation.trials, evaluation.champion, evaluation.run_id or None)
        for tested_on in held.same_task(condition):
            sample = held.samples[tested_on]
            if sample not in by_sample:
                by_sample[sample] = sample_figures(held, evaluation, sample)
            for (part, metric), (value, size) in by_sample[sample].items():
                scores.append(Score(condition, tested_on, model, part, metric, value, size, *origin))
    return scores


def sample_figures(held: HeldOut, evaluation: Evaluation, truth: Truth) -> Figures:
    scored, blind = held.scored(evaluation, truth), evaluation.model == held.study.baseline
    overall = evaluate_baseline(scored, held.training(evaluation.condition)) if blind else evaluate(scored)
    known, metrics = scored.labelled, metrics_for(scored.truth.classes, scored.truth.ordinal)
    figures = {
        ("all", name): (value, len(metrics[name].counted(scored).truth)) for name, value in overall.items()
    }
    measures = slice_measures(held, scored)
    found = estimates(known.truth.bootstrap, measures)
    return figures | {key: (value, measures[key].n) for key, value in found.items()}
