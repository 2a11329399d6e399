"""What the classical families share: TF-IDF, joined metadata, and soft targets as weighted rows."""

import json
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix, hstack

from dissensus.corpus.dataset import Dataset, Inputs
from dissensus.models.base import Callback, Model, ModelSettings
from dissensus.models.features.metadata import MetadataEncoder
from dissensus.models.features.nltk_data import english_lemmas, english_stop_words
from dissensus.models.features.tfidf import Tfidf, TfidfSettings


class ClassicalSettings(TfidfSettings, ModelSettings):
    pass


class ClassicalModel(Model):
    tfidf: Tfidf
    metadata: MetadataEncoder
    estimator: Any

    @abstractmethod
    def fit_estimator(self, features: csr_matrix, labels: np.ndarray, weights: np.ndarray) -> Any: ...

    def prepare(self) -> None:
        super().prepare()
        if self.settings.stop_words:
            english_stop_words()
        if self.settings.lemmas:
            english_lemmas([])

    def fit(self, train: Dataset, validation: Dataset, callback: Callback) -> None:
        cleaning = self.setup.cleaning
        wanted = TfidfSettings(**self.settings.model_dump(include=set(TfidfSettings.model_fields)))
        self.tfidf = train.derive((wanted, cleaning), lambda: Tfidf.learn(train.texts(cleaning), wanted))
        self.metadata = MetadataEncoder.learn(train, self.setup)
        # A row for each class that an item's target gives weight to: cross-entropy to the target.
        rows, labels = np.nonzero(train.targets > 1e-6)
        weights = train.targets[rows, labels] * train.class_weights(self.settings.class_weight)[labels]
        self.estimator = self.fit_estimator(self._features(train)[rows], labels, weights)

    def shortened(self, settings: Mapping[str, object]) -> Model:
        model = type(self)(self.setup, settings)
        model.tfidf, model.metadata = self.tfidf, self.metadata
        model.estimator = self.first_trees(model.settings.n_estimators)
        return model

    def first_trees(self, count: int) -> Any:
        raise NotImplementedError

    def predict_proba(self, inputs: Inputs) -> np.ndarray:
        return self.predict_features(self._features(inputs))

    @abstractmethod
    def predict_features(self, features: csr_matrix) -> np.ndarray: ...

    def _features(self, inputs: Inputs) -> csr_matrix:
        text = inputs.derive(self.tfidf, lambda: self.tfidf.transform(inputs.texts(self.setup.cleaning)))
        return hstack([text, self.metadata.sparse(inputs)], format="csr") if self.setup.has_metadata else text

    def save_weights(self, folder: Path) -> None:
        features = {"tfidf": asdict(self.tfidf), "metadata": asdict(self.metadata)}
        (folder / "features.json").write_text(json.dumps(features))
        self.save_estimator(folder)

    def load_weights(self, folder: Path) -> None:
        features = json.loads((folder / "features.json").read_text())
        self.tfidf = Tfidf.from_dict(features["tfidf"])
        self.metadata = MetadataEncoder(**features["metadata"])
        self.estimator = self.load_estimator(folder)

    @abstractmethod
    def save_estimator(self, folder: Path) -> None: ...

    @abstractmethod
    def load_estimator(self, folder: Path) -> Any: ...
