"""The average of tuned models, or a logistic regression on top of them."""

from typing import Literal

import numpy as np
from pydantic import PositiveFloat
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from dissensus.cores import one_blas_thread
from dissensus.corpus.dataset import Dataset, Inputs
from dissensus.models.base import ModelSettings
from dissensus.models.composite import CompositeModel, Rule
from dissensus.stats.calibration import apply_temperature, fit_temperature

_FLOOR = 1e-3  # a forest's exact 0 would outweigh every other member


class EnsembleSettings(ModelSettings):
    method: Literal["stack", "average"] = "stack"
    C: PositiveFloat = 0.1


class EnsembleModel(CompositeModel):
    schema = EnsembleSettings

    def learn(self, by_member: np.ndarray, dataset: Dataset) -> Rule:
        (rows, labels), size = np.nonzero(dataset.targets), len(self.setup.classes)
        # One more item of each class, with no probabilities: a fold may lack a rare class.
        padded, mass = np.r_[labels, np.arange(size)], np.r_[dataset.targets[rows, labels], np.ones(size)]
        counts = np.bincount(padded, mass)
        weights = counts.mean() / counts if self.settings.class_weight else np.ones(size)
        if self.settings.method == "average":
            temperatures = [fit_temperature(dataset.targets, member) for member in by_member]
            return {"temperatures": temperatures, "class_weights": weights.tolist()}
        features = np.pad(_log_ratios(by_member)[rows], [(0, size), (0, 0)])
        with one_blas_thread():
            stack = LogisticRegression(C=self.settings.C, max_iter=1_000)
            stack.fit(features, padded, sample_weight=mass * weights[padded])
        return {"weights": stack.coef_.T.tolist(), "intercepts": stack.intercept_.tolist()}

    def combine(self, rule: Rule, by_member: np.ndarray) -> np.ndarray:
        if self.settings.method == "average":
            total = sum(map(apply_temperature, by_member, rule["temperatures"])) * np.array(
                rule["class_weights"]
            )
            return total / total.sum(axis=1, keepdims=True)
        logits = _log_ratios(by_member) @ np.array(rule["weights"]) + rule["intercepts"]
        # Two classes have one column: the log odds of the second.
        return softmax(np.pad(logits, [(0, 0), (by_member.shape[2] - logits.shape[1], 0)]), axis=1)

    def predict_proba(self, inputs: Inputs) -> np.ndarray:
        return self.combine(
            self.rule, np.stack([member.predict_proba(inputs) for member in self.members.values()])
        )


def _log_ratios(by_member: np.ndarray) -> np.ndarray:
    logs = np.log(by_member + _FLOOR)
    return np.hstack(list(logs - logs.mean(axis=2, keepdims=True)))
