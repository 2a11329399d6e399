"""LightGBM."""

from pathlib import Path

import lightgbm
import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from scipy.sparse import csr_matrix

from dissensus.models.classical import ClassicalSettings
from dissensus.models.trees import TreeModel


class BoostedSettings(ClassicalSettings):
    n_estimators: PositiveInt = 200
    learning_rate: PositiveFloat = 0.05
    num_leaves: int = Field(31, ge=2)
    max_depth: PositiveInt | None = None
    min_child_samples: PositiveInt = 10
    colsample_bytree: float = Field(0.5, gt=0, le=1)
    reg_lambda: NonNegativeFloat = 1.0


class BoostedModel(TreeModel):
    schema = BoostedSettings

    def fit_estimator(
        self, features: csr_matrix, labels: np.ndarray, weights: np.ndarray
    ) -> lightgbm.Booster:
        parameters = self.settings.model_dump(exclude=set(ClassicalSettings.model_fields), exclude_none=True)
        rounds = parameters.pop("n_estimators")
        classes = len(self.setup.classes)
        parameters |= (
            {"objective": "multiclass", "num_class": classes} if classes > 2 else {"objective": "binary"}
        )
        parameters |= {"seed": self.setup.seed, "deterministic": True, "force_row_wise": True, "verbose": -1}
        return lightgbm.train(parameters, lightgbm.Dataset(features, labels, weight=weights), rounds)

    def first_trees(self, count: int) -> lightgbm.Booster:
        return lightgbm.Booster(model_str=self.estimator.model_to_string(count))

    def predict_features(self, features: csr_matrix) -> np.ndarray:
        scores = self.estimator.predict(features)
        return scores if scores.ndim == 2 else np.column_stack([1 - scores, scores])

    def save_estimator(self, folder: Path) -> None:
        (folder / "booster.txt").write_text(self.estimator.model_to_string())

    def load_estimator(self, folder: Path) -> lightgbm.Booster:
        return lightgbm.Booster(model_str=(folder / "booster.txt").read_text())
