"""What the tree families share: on a large corpus, they see only the terms that tell classes apart."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from dissensus.corpus.dataset import Dataset, Inputs
from dissensus.models.classical import ClassicalModel
from dissensus.models.family import SCREENED_ABOVE

# Each split tries every term that is common enough, and in a large corpus that is all of them.
_SHARE_KEPT, _FEWEST_KEPT = 0.4, 8_000


def chi_squared(features: csr_matrix, targets: np.ndarray) -> np.ndarray:
    """Of each column against the classes. Unlike scikit-learn's, it takes shares of votes."""
    observed = features.T @ targets
    expected = np.outer(observed.sum(axis=1), targets.mean(axis=0))
    return ((observed - expected) ** 2 / np.where(expected > 0, expected, 1)).sum(axis=1)


class TreeModel(ClassicalModel):
    nested_setting = "n_estimators"
    kept: list[int] | None = None  # columns of the features

    def learn(self, features: csr_matrix, train: Dataset) -> Any:
        terms = sum(
            len(known.terms) for tfidf in self.tfidf.values() for known in tfidf.vocabularies.values()
        )
        if len(train) > SCREENED_ABOVE and terms > _FEWEST_KEPT:
            order = (-chi_squared(features[:, :terms], train.targets)).argsort(kind="stable")
            best = order[: max(_FEWEST_KEPT, round(_SHARE_KEPT * terms))].tolist()
            self.kept = [*sorted(best), *range(terms, features.shape[1])]
        return super().learn(self._screened(features), train)

    def predict_proba(self, inputs: Inputs) -> np.ndarray:
        return self.predict_features(self._screened(self.features(inputs)))

    def _screened(self, features: csr_matrix) -> csr_matrix:
        return features if self.kept is None else features[:, self.kept]

    def shortened(self, settings: Mapping[str, object]) -> "TreeModel":
        model = type(self)(self.setup, settings)
        model.tfidf, model.metadata, model.kept = self.tfidf, self.metadata, self.kept
        model.estimator = self.first_trees(model.settings.n_estimators)
        return model

    def save_weights(self, folder: Path) -> None:
        super().save_weights(folder)
        if self.kept is not None:
            (folder / "kept.json").write_text(json.dumps(self.kept))

    def load_weights(self, folder: Path) -> None:
        super().load_weights(folder)
        self.kept = json.loads(path.read_text()) if (path := folder / "kept.json").exists() else None

    def first_trees(self, count: int) -> Any:
        raise NotImplementedError
