"""A cheap model answers where it is sure, and a costly one takes the rest."""

import numpy as np
from pydantic import Field

from dissensus.corpus.dataset import Dataset, Inputs
from dissensus.models.composite import CompositeModel, Rule
from dissensus.settings import Settings
from dissensus.stats.calibration import apply_temperature, fit_temperature
from dissensus.stats.decisions import DecisionRule
from dissensus.stats.handover import handover_curve
from dissensus.stats.metric import Scored


class CascadeSettings(Settings):
    tolerance: float = Field(0.005, ge=0, le=1)  # how much of the objective may be given up, on validation


class CascadeModel(CompositeModel):
    schema = CascadeSettings

    @property
    def own_metrics(self) -> dict[str, float]:
        return {"cheap_share": self.rule["cheap_share"]}

    def learn(self, by_member: np.ndarray, dataset: Dataset) -> Rule:
        temperatures = [fit_temperature(dataset.targets, member) for member in by_member]
        objective, classes = self.setup.metric, self.setup.classes
        sides = map(
            DecisionRule(pick=objective.pick), map(apply_temperature, by_member, temperatures), [classes] * 2
        )
        curve = handover_curve(objective, *(Scored(dataset.truth, side) for side in sides))
        merits = np.array([objective.merit(score) for score in curve.scores])
        chosen = np.flatnonzero(merits >= merits[0] - self.settings.tolerance)[-1]
        threshold, share = float(curve.thresholds[chosen]), float(curve.shares[chosen])
        return {"temperatures": temperatures, "sure_from": threshold, "cheap_share": share}

    def combine(self, rule: Rule, by_member: np.ndarray) -> np.ndarray:
        cheap, costly = map(apply_temperature, by_member, rule["temperatures"])
        return np.where(cheap.max(axis=1, keepdims=True) >= rule["sure_from"], cheap, costly)

    def predict_proba(self, inputs: Inputs) -> np.ndarray:
        (cheap, costly), temperatures = self.members.values(), self.rule["temperatures"]
        answers = apply_temperature(cheap.predict_proba(inputs), temperatures[0])
        if (unsure := answers.max(axis=1) < self.rule["sure_from"]).any():
            answers[unsure] = apply_temperature(
                costly.predict_proba(inputs.take(np.flatnonzero(unsure))), temperatures[1]
            )
        return answers
