"""What each fit cost, and how its test score moves with the seed."""

import pandas as pd

from dissensus.evaluation.heldout import HeldOut
from dissensus.evaluation.results import Evaluation

COSTS = ("search_seconds", "fit_seconds", "predict_seconds", "items_per_second")


def seed_scores(held: HeldOut) -> dict[tuple[str, str], list[float]]:
    """The objective on the test items for each seed, for the cells that have more than one."""
    scores: dict[tuple[str, str], list[float]] = {}
    for evaluation in _all_seeds(held):
        value = held.objective(evaluation.condition).value(held.scored(evaluation))
        scores.setdefault((evaluation.condition, evaluation.model), []).append(value)
    return {cell: values for cell, values in scores.items() if len(values) > 1}


def cost_table(held: HeldOut) -> pd.DataFrame:
    fields = ["condition", "model", "repeat", "trials", "failed_trials", "device"]
    rows = [
        [*(getattr(e, name) for name in fields), *(e.costs.get(name) for name in COSTS), e.run_id]
        for e in _all_seeds(held)
    ]
    return pd.DataFrame(rows, columns=[*fields, *COSTS, "run_id"])


def _all_seeds(held: HeldOut) -> list[Evaluation]:
    order = {cell: place for place, cell in enumerate(held.cells)}
    shown = [e for e in held.results.evaluations if (e.condition, e.model) in order]
    return sorted(shown, key=lambda e: (order[e.condition, e.model], e.repeat))
