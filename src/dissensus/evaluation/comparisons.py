"""Paired comparisons on the same test items: between models, and between conditions."""

from dataclasses import replace

from dissensus.evaluation.choice import Candidate
from dissensus.evaluation.heldout import HeldOut
from dissensus.evaluation.results import Evaluation
from dissensus.evaluation.rows import Contrast, corrected
from dissensus.evaluation.slices import slice_measures
from dissensus.stats.bootstrap import estimate
from dissensus.stats.decisions import DecisionRule
from dissensus.stats.metric import Scored
from dissensus.stats.metrics import metrics_for
from dissensus.stats.scores import paired_difference
from dissensus.stats.significance import mann_whitney, paired_test
from dissensus.stats.truth import Truth

_SOFT_SCORE = "vote_cross_entropy"


def model_contrasts(held: HeldOut) -> list[Contrast]:
    """Each model, and the baseline, minus its condition's champion, which was chosen without these items."""
    contrasts = []
    for condition, champion in held.champions.items():
        rivals = [e for e in held.cells.values() if e.condition == condition and e is not champion]
        contrasts += corrected([objective_contrast(held, "model", rival, champion) for rival in rivals])
        contrasts += corrected([objective_contrast(held, "model", held.baseline(condition), champion)])
    return contrasts


def choice_contrasts(held: HeldOut, ranking: list[Candidate]) -> list[Contrast]:
    """The other conditions' champions, and the baseline, minus the model to deploy, on the whole task."""
    best, *others = (candidate.evaluation for candidate in ranking)
    rivals, population = [*others, held.baseline(best.condition)], held.populations[best.condition]
    contrasts = [objective_contrast(held, "choice", rival, best, population) for rival in rivals]
    return corrected([replace(contrast, tested_on="") for contrast in contrasts])


def condition_contrasts(held: HeldOut) -> list[Contrast]:
    """Each way of training minus the first that has the same test items, overall and on each slice."""
    overall: list[Contrast] = []
    by_measure: dict[tuple[str, str], list[Contrast]] = {}
    for evaluation, versus in _training_pairs(held):
        overall.append(objective_contrast(held, "condition", evaluation, versus))
        sample, theirs = (
            held.samples[evaluation.condition].labelled,
            slice_measures(held, held.scored(versus)),
        )
        for (part, metric), ours in slice_measures(held, held.scored(evaluation)).items():
            other = theirs[part, metric]
            value = estimate(sample.bootstrap.draws(ours.statistic) - sample.bootstrap.draws(other.statistic))
            p_value = paired_test(ours.statistic, other.statistic, sample.groups)
            row = replace(overall[-1], contrast="condition_slice", slice=part, metric=metric, n=ours.n)
            row = replace(row, estimate=value, p_value=p_value)
            if ours.observations is not None and other.observations is not None:
                u, p = mann_whitney(ours.observations, other.observations)
                row = replace(row, mann_whitney_u=u, mann_whitney_p=p)
            by_measure.setdefault((part, metric), []).append(row)
        if held.samples[evaluation.condition].votes.disagreed.any() and overall[-1].metric != _SOFT_SCORE:
            by_measure.setdefault(("all", _SOFT_SCORE), []).append(_against_votes(held, overall[-1]))
    # One family of all slices could grow until no p-value that the test can give would pass.
    return [row for family in (overall, *by_measure.values()) for row in corrected(family)]


def _against_votes(held: HeldOut, pair: Contrast) -> Contrast:
    """With both models calibrated to the votes: a fit to the labels would undo what soft targets taught."""
    metric, truth, sides = metrics_for(())[_SOFT_SCORE], held.populations[pair.condition], []
    for evaluation in (held.cells[name, pair.model] for name in (pair.condition, pair.versus_condition)):
        known = held.validation.in_use(evaluation)
        rule = DecisionRule.fit(known.truth, known.predictions.raw, metric)
        sides.append(Scored(truth, rule(held.predictions(evaluation).raw, truth.classes)))
    value, p_value = paired_difference(metric, *sides)
    row = replace(pair, contrast="condition_slice", detail="calibrated to the votes", metric=_SOFT_SCORE)
    return replace(row, estimate=value, n=len(truth), p_value=p_value)


def gap_contrasts(held: HeldOut) -> list[Contrast]:
    """Accuracy on agreed items minus accuracy on disagreed ones. These are different items, so unpaired."""
    contrasts = []
    for evaluation in held.with_baselines():
        condition, model = evaluation.condition, evaluation.model
        sample, measures = held.samples[condition].labelled, slice_measures(held, held.scored(evaluation))
        if gap := measures.get(("all", "agreement_gap")):
            agreed, disagreed = (measures[part, "accuracy"].observations for part in ("agreed", "disagreed"))
            assert agreed is not None and disagreed is not None
            u, p = mann_whitney(agreed, disagreed)
            contrasts.append(
                Contrast(
                    contrast="agreement_gap",
                    condition=condition,
                    model=model,
                    tested_on=condition,
                    metric="accuracy",
                    estimate=estimate(sample.bootstrap.draws(gap.statistic)),
                    n=gap.n,
                    mann_whitney_u=u,
                    mann_whitney_p=p,
                )
            )
    return contrasts


def objective_contrast(
    held: HeldOut, name: str, evaluation: Evaluation, versus: Evaluation, truth: Truth | None = None
) -> Contrast:
    metric, ours = held.objective(evaluation.condition), held.scored(evaluation, truth)
    value, p_value = paired_difference(metric, ours, held.scored(versus, ours.truth))
    return Contrast(
        contrast=name,
        condition=evaluation.condition,
        model=evaluation.model,
        versus_condition=versus.condition,
        versus_model=versus.model,
        tested_on=evaluation.condition,
        metric=metric.name,
        estimate=value,
        n=len(metric.counted(ours).truth),
        p_value=p_value,
    )


def text_only_twin(held: HeldOut, condition: str) -> str | None:
    """The condition that differs from this one only in seeing nothing but the text."""
    settings = held.study.conditions
    plain = settings[condition].model_copy(update={"metadata": [], "text_statistics": False})
    twins = (name for name in held.conditions if settings[name] == plain != settings[condition])
    return next((name for name in twins if held.samples[name] is held.samples[condition]), None)


def _training_pairs(held: HeldOut) -> list[tuple[Evaluation, Evaluation]]:
    # Conditions that only add features to another are compared with that one, as metadata gains.
    comparable = {name for name in held.conditions if text_only_twin(held, name) is None}
    ordered = sorted(held.cells.values(), key=lambda e: held.study.leaking(e.condition))
    firsts: dict[object, Evaluation] = {}
    pairs = []
    for evaluation in (e for e in ordered if e.condition in comparable):
        versus = firsts.setdefault((held.samples[evaluation.condition], evaluation.model), evaluation)
        if versus is not evaluation:
            pairs.append((evaluation, versus))
    return pairs
