"""Which model to deploy. Only validation items take part."""

from dataclasses import dataclass
from math import isnan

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


def rank_conditions(held: HeldOut) -> list[list[Candidate]]:
    """For each task, the best first, and the earlier condition in a draw. What leaks is left out."""
    tasks: dict[Truth, list[Candidate]] = {}
    for condition, champion in held.champions.items():
        if not held.study.leaking(condition):
            candidate = Candidate(champion, on_task(held, champion), _objection(held, champion))
            tasks.setdefault(held.populations[condition], []).append(candidate)

    def place(candidate: Candidate) -> tuple[bool, float]:
        return bool(candidate.objection), -held.objective(candidate.evaluation.condition).merit(
            candidate.on_task
        )

    return [sorted(candidates, key=place) for candidates in tasks.values()]


def on_task(held: HeldOut, evaluation: Evaluation) -> float:
    return held.objective(evaluation.condition).value(held.validation.in_use(evaluation))


def _objection(held: HeldOut, evaluation: Evaluation) -> str | None:
    if evaluation.point and not evaluation.point.reached:
        return evaluation.point.shortfall
    objective, condition, known = held.objective(evaluation.condition), evaluation.condition, held.validation
    for truth in dict.fromkeys([known.samples[condition], known.populations[condition]]):
        score, baseline = (
            objective.value(known.scored(e, truth)) for e in (evaluation, held.baseline(condition))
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
