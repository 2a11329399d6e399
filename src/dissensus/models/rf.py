"""Random forest."""

import numpy as np
from pydantic import Field, PositiveInt
from scipy.sparse import csr_matrix
from sklearn.ensemble import RandomForestClassifier

from dissensus.models.classical import ClassicalModel, ClassicalSettings


class ForestSettings(ClassicalSettings):
    n_estimators: PositiveInt = 200
    max_depth: PositiveInt | None = None
    min_samples_split: int = Field(2, ge=2)
    min_samples_leaf: PositiveInt = 1


class ForestModel(ClassicalModel):
    family = "rf"
    schema = ForestSettings

    def fit_estimator(
        self, features: csr_matrix, labels: np.ndarray, weights: np.ndarray
    ) -> RandomForestClassifier:
        own = self.settings.model_dump(exclude=set(ClassicalSettings.model_fields))
        forest = RandomForestClassifier(**own, n_jobs=-1, random_state=self.setup.seed)
        # Threads would add up the trees' answers in a different order each time.
        return forest.fit(features, labels, sample_weight=weights).set_params(n_jobs=1)
