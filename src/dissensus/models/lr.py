"""Logistic regression."""

from typing import Literal

import numpy as np
from pydantic import PositiveFloat
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from dissensus.models.classical import ClassicalModel, ClassicalSettings


class LogisticSettings(ClassicalSettings):
    C: PositiveFloat = 1.0
    penalty: Literal["l1", "l2"] = "l2"
    solver: Literal["lbfgs", "liblinear", "saga"] | None = None  # one that suits the penalty if left out


class LogisticModel(ClassicalModel):
    family = "lr"
    schema = LogisticSettings

    def fit_estimator(
        self, features: csr_matrix, labels: np.ndarray, weights: np.ndarray
    ) -> LogisticRegression:
        lasso = self.settings.penalty == "l1"
        estimator = LogisticRegression(
            C=self.settings.C,
            l1_ratio=float(lasso),
            solver=self.settings.solver or ("saga" if lasso else "lbfgs"),
            max_iter=1_000,
            random_state=self.setup.seed,
        )
        # The vectors are too short for BLAS threads to pay, and one thread sums in one order everywhere.
        with threadpool_limits(1, "blas"):
            return estimator.fit(features, labels, sample_weight=weights)
