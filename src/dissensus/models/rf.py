"""Random forest."""

import sys
import zipfile
from copy import copy
from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np
from pydantic import Field, PositiveInt
from scipy.sparse import csr_matrix
from sklearn.ensemble import RandomForestClassifier

from dissensus.cores import chosen_threads
from dissensus.models.classical import ClassicalSettings
from dissensus.models.trees import TreeModel


class ForestSettings(ClassicalSettings):
    n_estimators: PositiveInt = 200
    max_depth: PositiveInt | None = None
    min_samples_split: int = Field(2, ge=2)
    min_samples_leaf: PositiveInt = 1


class ForestModel(TreeModel):
    schema = ForestSettings

    def stored_bytes(self, items: int) -> int:
        per_tree = min(
            items / self.settings.min_samples_leaf / 2, 2 ** min(self.settings.max_depth or 60, 60)
        )
        nodes = self.settings.n_estimators * per_tree
        return super().stored_bytes(items) + round(nodes * 5 * len(self.setup.classes))

    def fit_estimator(
        self, features: csr_matrix, labels: np.ndarray, weights: np.ndarray
    ) -> RandomForestClassifier:
        own = self.settings.model_dump(exclude=set(ClassicalSettings.model_fields))
        forest = RandomForestClassifier(**own, n_jobs=chosen_threads() or -1, random_state=self.setup.seed)
        # Threads would add up the trees' answers in a different order each time.
        return forest.fit(features, labels, sample_weight=weights).set_params(n_jobs=1)

    def first_trees(self, count: int) -> RandomForestClassifier:
        forest = copy(self.estimator).set_params(n_estimators=count)
        forest.estimators_ = forest.estimators_[:count]
        return forest

    def predict_features(self, features: csr_matrix) -> np.ndarray:
        return self.estimator.predict_proba(features)

    def save_estimator(self, folder: Path) -> None:
        _skops().dump(
            self.estimator, folder / "forest.skops", compression=zipfile.ZIP_DEFLATED, compresslevel=1
        )

    def load_estimator(self, folder: Path) -> RandomForestClassifier:
        return _skops().load(folder / "forest.skops", trusted=["sklearn.tree._tree.Tree"])


def _skops() -> ModuleType:
    """Importing skops walks through all of scikit-learn, whose torch adapter would load torch."""
    adapter = "sklearn.externals.array_api_compat.torch"
    sys.modules.setdefault(adapter, None)  # type: ignore[arg-type]
    try:
        return import_module("skops.io")
    finally:
        if sys.modules[adapter] is None:
            del sys.modules[adapter]
