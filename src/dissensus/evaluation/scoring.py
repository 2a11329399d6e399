"""Every model on the test set of every condition of its task."""

from dissensus.evaluation.heldout import HeldOut, Sample
from dissensus.evaluation.results import Evaluation
from dissensus.evaluation.rows import Score
from dissensus.evaluation.slices import slice_measures
from dissensus.stats.bootstrap import Estimate
from dissensus.stats.scores import score_draws, score_estimate, share_sizes
from dissensus.stats.votes import vote_share_statistics

Figures = dict[tuple[str, str], tuple[Estimate, int]]  # slice and metric, to estimate and size


def score_cells(held: HeldOut) -> list[Score]:
    scores = []
    for (condition, model), evaluation in held.cells.items():
        by_sample: dict[Sample, Figures] = {}
        origin = (evaluation.trials, evaluation.champion, evaluation.run_id)
        for tested_on in held.same_task(condition):
            sample = held.samples[tested_on]
            if sample not in by_sample:
                by_sample[sample] = sample_figures(held, sample, evaluation)
            for (part, metric), (value, size) in by_sample[sample].items():
                scores.append(Score(condition, tested_on, model, part, metric, value, size, *origin))
    return scores


def sample_figures(held: HeldOut, sample: Sample, evaluation: Evaluation) -> Figures:
    bootstrap, raw = sample.bootstrap, held.on(sample, evaluation, "raw")
    calibrated = held.on(sample, evaluation)
    draws = score_draws(bootstrap, sample.labels, calibrated, sample.classes, raw)
    if sample.votes.disagreed.any():
        # Uncalibrated: the temperature is fitted to hard labels, which would undo what soft targets taught.
        draws |= bootstrap.draws_of(vote_share_statistics(sample.votes.counts, raw))
    sizes = share_sizes(sample.labels, calibrated.argmax(axis=1), sample.classes)
    figures = {
        ("all", name): (score_estimate(values, sizes.get(name)), len(sample.rows))
        for name, values in draws.items()
    }
    measures = slice_measures(held, sample, evaluation)
    for key, values in bootstrap.draws_of({key: found.statistic for key, found in measures.items()}).items():
        figures[key] = (score_estimate(values, measures[key].share_of), measures[key].n)
    return figures
