"""A cascade beside its two members: quality against measured cost."""

from dataclasses import dataclass

import numpy as np

from dissensus.evaluation.heldout import HeldOut
from dissensus.evaluation.results import Evaluation
from dissensus.stats.bootstrap import Estimate, estimate
from dissensus.stats.handover import handover_curve


@dataclass(frozen=True)
class CascadeFigures:
    cascade: Evaluation
    cheap: Evaluation
    costly: Evaluation
    change: Estimate  # against the costly member
    speeds: np.ndarray  # items per second at each threshold, worked out from the members' measured ones
    scores: np.ndarray
    speed_up: float


def speed(evaluation: Evaluation) -> float:
    return evaluation.costs["items_per_second"]


def cascade_figures(held: HeldOut) -> list[CascadeFigures]:
    figures = []
    for (condition, model), cascade in held.cells.items():
        members = [held.cells[condition, name] for name in cascade.members if (condition, name) in held.cells]
        if len(members) == 2 and held.study.models[model].family == "cascade":
            (cheap, costly), metric = members, held.objective(condition)
            curve = handover_curve(metric, held.scored(cheap), held.scored(costly))
            fast, slow = (
                cascade.costs.get(f"{name}_per_second", speed(member))
                for name, member in zip(("cheap", "costly"), members, strict=True)
            )
            seconds = 1 / fast + (1 - curve.shares) / slow
            change = estimate(metric.draws(held.scored(cascade)) - metric.draws(held.scored(costly)))
            figures.append(
                CascadeFigures(
                    cascade, cheap, costly, change, 1 / seconds, curve.scores, speed(cascade) / slow
                )
            )
    return figures
