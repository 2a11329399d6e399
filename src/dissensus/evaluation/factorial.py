"""The 2x2 design: what ambiguity and complexity cost, and where the cost of ambiguity arises."""

from collections.abc import Iterator, Sequence

import numpy as np

from dissensus.evaluation.heldout import HeldOut
from dissensus.evaluation.rows import CHAMPION, Contrast
from dissensus.stats.bootstrap import estimate
from dissensus.studies.schema import Factorial

_Sum = list[tuple[float, str, str]]  # of factor x merit (trained on, tested on)


def factorial_contrasts(held: HeldOut) -> list[Contrast]:
    """Each contrast for which a model has all the cells, from one joint resample of the test items."""
    design = held.study.report.factorial
    if design is None:
        return []
    draws: dict[tuple[str, str, str], np.ndarray] = {}
    chosen = {(e.condition, e.model): e for e in held.with_baselines()}

    def merit(trained_on: str, model: str, tested_on: str) -> np.ndarray:
        evaluation = held.champions[trained_on] if model == CHAMPION else chosen[trained_on, model]
        key = (trained_on, evaluation.model, tested_on)
        if key not in draws:
            scored = held.scored(evaluation, held.samples[tested_on])
            statistic = (metric := held.by_test_set(tested_on)).statistic(scored)
            draws[key] = metric.sign * held.joint.apply(lambda weights: statistic(weights[scored.truth.rows]))
        return draws[key]

    available = {*chosen, *((condition, CHAMPION) for condition in held.champions)}
    contrasts = []
    for name, condition, versus, terms in _definitions(design):
        for model in [*held.results.models, CHAMPION, held.study.baseline]:
            # Champions may be of different families, a difference that would pass for the training part.
            if model == CHAMPION and name.endswith("_part"):
                continue
            if all((own, model) in available and other in held.same_task(own) for _, own, other in terms):
                total = np.sum([factor * merit(own, model, other) for factor, own, other in terms], axis=0)
                test_sets = sorted({other for _, _, other in terms})
                contrasts.append(
                    Contrast(
                        contrast=name,
                        condition=condition,
                        model=model,
                        versus_condition=versus,
                        tested_on=test_sets[0] if len(test_sets) == 1 else "",
                        metric=held.by_test_set(condition).name,
                        estimate=estimate(total),
                        n=len({row for other in test_sets for row in held.samples[other].rows}),
                    )
                )
    return contrasts


def lead_family(held: HeldOut, conditions: Sequence[str], among: Sequence[str]) -> str | None:
    """The model that does best on validation over these conditions together, of those that have them all."""
    complete = [model for model in among if all((name, model) in held.cells for name in conditions)]
    return max(
        complete,
        key=lambda model: sum(held.merit(held.cells[name, model]) for name in conditions),
        default=None,
    )


def ambiguity_pairs(design: Factorial) -> list[tuple[str, str, str]]:
    """The pure condition, the one trained with contested items, and the test set that holds such items."""
    pairs = [
        (design.simple_pure, design.simple_majority, design.simple_majority),
        (design.complex_pure, design.complex_majority, design.complex_majority),
    ]
    if design.downsampled:
        # On the full test set, so that only the size of the training set differs from the pair above.
        pairs.append((design.complex_pure, design.downsampled, design.complex_majority))
    return pairs


def _definitions(design: Factorial) -> Iterator[tuple[str, str, str, _Sum]]:
    def own_scores(*signed: tuple[float, str]) -> _Sum:
        return [(factor, condition, condition) for factor, condition in signed]

    for pure, mixed, contested in ambiguity_pairs(design):
        yield "cost_of_ambiguity", pure, mixed, [(1, pure, pure), (-1, mixed, contested)]
        by_test_set = [
            (0.5, pure, pure),
            (-0.5, pure, contested),
            (0.5, mixed, pure),
            (-0.5, mixed, contested),
        ]
        by_training = [
            (0.5, pure, pure),
            (-0.5, mixed, pure),
            (0.5, pure, contested),
            (-0.5, mixed, contested),
        ]
        yield "test_set_part", pure, mixed, by_test_set
        yield "training_part", pure, mixed, by_training
    for simple, complex_ in (
        (design.simple_pure, design.complex_pure),
        (design.simple_majority, design.complex_majority),
    ):
        yield "cost_of_complexity", simple, complex_, own_scores((1, simple), (-1, complex_))
    full = design.complex_majority
    both = own_scores(
        (1, design.complex_pure), (-1, full), (-1, design.simple_pure), (1, design.simple_majority)
    )
    yield "interaction", design.complex_pure, full, both
    if design.downsampled:
        yield "downsampling", full, design.downsampled, [(1, full, full), (-1, design.downsampled, full)]
