"""Which model to deploy. Only validation items take part."""

from dataclasses import dataclass
from math import isnan

from dissensus.evaluation.duels import incumbent_on_task
from dissensus.evaluation.heldout import HeldOut
from dissensus.evaluation.results import Evaluation
from dissensus.stats.scores import by_chance
from dissensus.stats.truth import Truth


@dataclass(frozen=True)
class Candidate:
    """A condition's best model."""

    evaluation: Evaluation
    on_task: float  # the objective on the validation items of the whole task, which all its conditions share
    objection: str | None  # why it should not be deployed, as a clause
    kept: str | None = None  # the version that is champion in its place


def rank_conditions(held: HeldOut) -> list[list[Candidate]]:
    """For each task, the best first, and the earlier condition in a draw. What leaks is left out.

    A condition stands with the model that its alias serves.
    """
    tasks: dict[Truth, list[Candidate]] = {}
    for condition, champion in held.champions.items():
        if not held.study.leaking(condition):
            version, run_id = held.results.deployed.get(condition, (None, champion.run_id))
            kept = None if run_id == champion.run_id else version
            candidate = Candidate(champion, on_task(held, champion), _objection(held, champion), kept)
            tasks.setdefault(held.populations[condition], []).append(candidate)

    def place(candidate: Candidate) -> tuple[bool, float]:
        condition = candidate.evaluation.condition
        served = incumbent_on_task(held, condition, candidate.kept)
        score = candidate.on_task if served is None else served
        return bool(candidate.objection) and served is None, -held.objective(condition).merit(score)

    return [sorted(candidates, key=place) for candidates in tasks.values()]


def on_task(held: HeldOut, evaluation: Evaluation) -> float:
    return held.objective(evaluation.condition).value(held.validation.in_use(evaluation).by_means)


def _objection(held: HeldOut, evaluation: Evaluation) -> str | None:
    if evaluation.point and not evaluation.point.reached:
        return evaluation.point.shortfall
    objective, condition, known = held.objective(evaluation.condition), evaluation.condition, held.validation
    for truth in dict.fromkeys([known.samples[condition], known.populations[condition]]):
        score, baseline = (
            objective.value(known.scored(e, truth).by_means) for e in (evaluation, held.baseline(condition))
        )
        if isnan(score):
            return f"it has no {objective.title} on validation, where that is undefined for its answers"
        if objective.merit(score) <= objective.merit(baseline) + 1e-9:
            return (
                f"it does not beat the baseline, which reads no text and has {baseline:.3f} in "
                f"{objective.title} on validation"
            )
    # In macro F1 a coin beats any one answer, and calibration alone beats the training shares.
    if (chance := by_chance(objective, known.in_use(evaluation))) is not None:
        return (
            "it does not beat a baseline that guesses: dealt to the validation items at random, its own "
            f"answers reach {chance:.3f} in {objective.title} one time in twenty"
        )
    return None
