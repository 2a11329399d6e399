"""What the classical families share: TF-IDF, joined metadata, and soft targets as weighted rows."""

import json
from abc import abstractmethod
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix, hstack

from dissensus.corpus.dataset import Dataset, Inputs
from dissensus.corpus.text import words
from dissensus.models.base import Callback, Model, ModelSettings
from dissensus.models.features.metadata import MetadataEncoder
from dissensus.models.features.nltk_data import english_lemmas, english_stop_words
from dissensus.models.features.tfidf import Tfidf, TfidfSettings

_TRACE = 1e-3


class ClassicalSettings(TfidfSettings, ModelSettings):
    pass


class ClassicalModel(Model):
    tfidf: dict[str, Tfidf]  # by text field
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
        cleaning, (*context, judged) = self.setup.cleaning, self.setup.text_fields
        wanted = TfidfSettings(**self.settings.model_dump(include=set(TfidfSettings.model_fields)))
        filled = [name for name in context if any(map(words, train.texts(cleaning, name)))]
        self.tfidf = train.derive(
            (wanted, cleaning),
            lambda: {name: Tfidf.learn(train.texts(cleaning, name), wanted) for name in (*filled, judged)},
        )
        self.metadata = MetadataEncoder.learn(train, self.setup)
        self.estimator = self.learn(self.features(train), train)

    def learn(self, features: csr_matrix, train: Dataset) -> Any:
        # A row for each class that an item's target gives weight to: cross-entropy to the target.
        rows, labels = np.nonzero(train.targets > 1e-6)
        weights = train.targets[rows, labels] * train.class_weights(self.settings.class_weight)[labels]
        # An estimator would drop the column of a grade that no item has, so one item gets a trace of it.
        absent = np.setdiff1d(range(len(self.setup.classes)), labels)
        rows, weights = np.r_[rows, 0 * absent], np.r_[weights, np.full(len(absent), _TRACE)]
        return self.fit_estimator(features[rows], np.r_[labels, absent], weights)

    def predict_proba(self, inputs: Inputs) -> np.ndarray:
        return self.predict_features(self.features(inputs))

    @abstractmethod
    def predict_features(self, features: csr_matrix) -> np.ndarray: ...

    def features(self, inputs: Inputs) -> csr_matrix:
        def of_texts() -> csr_matrix:
            *context, judged = (
                tfidf.transform(inputs.texts(self.setup.cleaning, name)) for name, tfidf in self.tfidf.items()
            )
            # All of the context weighs half as much as the text that is judged.
            parts = [part / (2 * len(context) ** 0.5) for part in context]
            return hstack([*parts, judged], format="csr") if parts else judged

        text = inputs.derive(tuple(self.tfidf.values()), of_texts)
        return hstack([text, self.metadata.sparse(inputs)], format="csr") if self.setup.has_metadata else text

    def save_weights(self, folder: Path) -> None:
        context = {name: asdict(tfidf) for name, tfidf in self.tfidf.items()}
        features = {
            "tfidf": context.pop(self.setup.text_fields[-1]),
            "context": context,
            "metadata": asdict(self.metadata),
        }
        (folder / "features.json").write_text(json.dumps(features))
        self.save_estimator(folder)

    def load_weights(self, folder: Path) -> None:
        features = json.loads((folder / "features.json").read_text())
        by_field = features.get("context", {}) | {self.setup.text_fields[-1]: features["tfidf"]}
        self.tfidf = {name: Tfidf.from_dict(stored) for name, stored in by_field.items()}
        self.metadata = MetadataEncoder(**features["metadata"])
        self.estimator = self.load_estimator(folder)

    @abstractmethod
    def save_estimator(self, folder: Path) -> None: ...

    @abstractmethod
    def load_estimator(self, folder: Path) -> Any: ...
