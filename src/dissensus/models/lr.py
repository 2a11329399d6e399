"""Logistic regression."""

from pathlib import Path
from typing import Literal, Self

import numpy as np
import pandas as pd
from pydantic import PositiveFloat, model_validator
from safetensors.numpy import load_file, save_file
from scipy.sparse import csr_matrix
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from dissensus.cores import one_blas_thread
from dissensus.corpus.dataset import Dataset, Inputs
from dissensus.errors import InputError
from dissensus.models.classical import ClassicalModel, ClassicalSettings
from dissensus.models.linear_fit import LinearFit
from dissensus.models.perspectives import Perspectives
from dissensus.stats.panels import Panels


class LogisticSettings(ClassicalSettings):
    C: PositiveFloat = 1.0
    penalty: Literal["l1", "l2"] = "l2"
    solver: Literal["lbfgs", "liblinear", "saga"] | None = None  # one that suits the penalty if left out
    annotator_spread: PositiveFloat = 0.5  # how far annotators are expected to differ, in logits

    @model_validator(mode="after")
    def _check_solver(self) -> Self:
        if (self.solver, self.penalty) == ("lbfgs", "l1"):
            raise ValueError("the solver lbfgs takes no l1 penalty. Leave 'solver' out.")
        return self


class LogisticModel(ClassicalModel):
    schema = LogisticSettings
    perspectives: Perspectives | None = None

    @property
    def _is_plain(self) -> bool:
        return not self.setup.perspectives and self.setup.loss == "cross-entropy"

    @property
    def people(self) -> pd.DataFrame:
        return self.perspectives.people if self.perspectives else super().people

    def prepare(self) -> None:
        super().prepare()
        if not self._is_plain and (
            self.settings.penalty == "l1" or self.settings.solver not in (None, "lbfgs")
        ):
            raise InputError(
                "perspectives and the ordinal loss are fitted by lbfgs with an l2 penalty. "
                "Leave 'penalty' and 'solver' out."
            )
        if self.settings.solver == "liblinear" and len(self.setup.classes) > 2:
            raise InputError("the solver liblinear takes two classes only. Leave 'solver' out.")

    def learn(self, features: csr_matrix, train: Dataset) -> dict[str, np.ndarray]:
        if self._is_plain:
            return super().learn(features, train)
        self.perspectives = Perspectives.of(train, self.setup) if self.setup.perspectives else None
        class_weights, ordinal = train.class_weights(self.settings.class_weight), self.setup.loss == "ordinal"
        fit = LinearFit(features, train, self.perspectives, class_weights, ordinal)
        weights, table = fit.solve(self.settings.C, self.settings.annotator_spread)
        if self.perspectives:
            self.perspectives.learn(table)
        return {"weights": weights[:-1], "intercepts": weights[-1]}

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
        logits = self._logits(features)
        return self.perspectives.population(logits[:, None]) if self.perspectives else softmax(logits, axis=1)

    def predict_views(self, inputs: Inputs, asked: Panels) -> tuple[np.ndarray, np.ndarray]:
        if self.perspectives is None:
            return super().predict_views(inputs, asked)
        outputs = self._logits(self.features(inputs))[:, None]
        return self.perspectives.population(outputs), self.perspectives.views(outputs, asked)

    def _logits(self, features: csr_matrix) -> np.ndarray:
        logits = features @ self.estimator["weights"] + self.estimator["intercepts"]
        if logits.shape[1] == 1:  # the log odds of the second class
            logits = np.hstack([np.zeros_like(logits), logits])
        return logits

    def save_estimator(self, folder: Path) -> None:
        save_file(self.estimator, folder / "coefficients.safetensors")
        if self.perspectives:
            self.perspectives.save(folder)

    def load_estimator(self, folder: Path) -> dict[str, np.ndarray]:
        self.perspectives = Perspectives.load(folder) if self.setup.perspectives else None
        return load_file(folder / "coefficients.safetensors")
