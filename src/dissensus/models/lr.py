"""Logistic regression."""

from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import PositiveFloat, model_validator
from safetensors.numpy import load_file, save_file
from scipy.sparse import csr_matrix
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from dissensus.cores import one_blas_thread
from dissensus.errors import InputError
from dissensus.models.classical import ClassicalModel, ClassicalSettings


class LogisticSettings(ClassicalSettings):
    C: PositiveFloat = 1.0
    penalty: Literal["l1", "l2"] = "l2"
    solver: Literal["lbfgs", "liblinear", "saga"] | None = None  # one that suits the penalty if left out

    @model_validator(mode="after")
    def _check_solver(self) -> Self:
        if (self.solver, self.penalty) == ("lbfgs", "l1"):
            raise ValueError("the solver lbfgs takes no l1 penalty. Leave 'solver' out.")
        return self


class LogisticModel(ClassicalModel):
    schema = LogisticSettings

    def prepare(self) -> None:
        super().prepare()
        if self.settings.solver == "liblinear" and len(self.setup.classes) > 2:
            raise InputError("the solver liblinear takes two classes only. Leave 'solver' out.")

    def fit_estimator(
        self, features: csr_matrix, labels: np.ndarray, weights: np.ndarray
    ) -> dict[str, np.ndarray]:
        lasso = self.settings.penalty == "l1"
        regression = LogisticRegression(
            C=self.settings.C,
            l1_ratio=float(lasso),
            solver=self.settings.solver or ("saga" if lasso else "lbfgs"),
            max_iter=1_000,
            random_state=self.setup.seed,
        )
        # One thread also sums in one order everywhere.
        with one_blas_thread():
            regression.fit(features, labels, sample_weight=weights)
        return {"weights": regression.coef_.T.copy(), "intercepts": regression.intercept_.copy()}

    def predict_features(self, features: csr_matrix) -> np.ndarray:
        logits = features @ self.estimator["weights"] + self.estimator["intercepts"]
        if len(self.setup.classes) == 2:  # one column: the log odds of the second class
            logits = np.hstack([np.zeros_like(logits), logits])
        return softmax(logits, axis=1)

    def save_estimator(self, folder: Path) -> None:
        save_file(self.estimator, folder / "coefficients.safetensors")

    def load_estimator(self, folder: Path) -> dict[str, np.ndarray]:
        return load_file(folder / "coefficients.safetensors")
