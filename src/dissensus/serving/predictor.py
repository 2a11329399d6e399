"""What `mlflow.pyfunc.load_model` returns."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from dissensus.corpus.text import words
from dissensus.errors import InputError, listing
from dissensus.models import load_model, save_model
from dissensus.models.base import Inputs, Model
from dissensus.stats.calibration import apply_temperature
from dissensus.stats.review import ReviewRule, ReviewSpec

PARAMETERS = ("review_budget", "target_error")
NOT_GIVEN = -1.0  # MLflow fills in each parameter's default, which must be a number


@dataclass(frozen=True)
class Predictor:
    model: Model
    temperature: float
    review: ReviewRule | None = None  # `evaluate` adds it; a trial's model has none
    known_words: frozenset[str] = frozenset()  # of the training texts, for the review flag

    def predict(self, table: pd.DataFrame, params: Mapping[str, float | None] | None = None) -> pd.DataFrame:
        """A row for each of `table`, under its index. `params` replace the model's review setting."""
        predictor, inputs = self._under(params or {}), self._inputs(table)
        return predictor.answers(inputs, self._calibrated(inputs))

    def predict_proba(self, table: pd.DataFrame) -> np.ndarray:
        """Calibrated, items by classes."""
        return self._calibrated(self._inputs(table))

    def answers(self, inputs: Inputs, probabilities: np.ndarray) -> pd.DataFrame:
        setup = self.model.setup
        columns = {"label": np.array(setup.classes, dtype=object)[probabilities.argmax(axis=1)]}
        columns |= {f"p_{name}": values for name, values in zip(setup.classes, probabilities.T, strict=True)}
        if self.review:
            columns["needs_review"] = self.review.flags(probabilities) | self.unread(inputs)
            members = self.review.sets(probabilities).T
            columns |= {f"in_set_{name}": values for name, values in zip(setup.classes, members, strict=True)}
        return pd.DataFrame(columns, inputs.table.index)

    def unread(self, inputs: Inputs) -> np.ndarray:
        """Without a word that it has learnt, as in emoji or another script, a model can be sure and blind."""
        texts = inputs.texts(self.model.setup.cleaning)
        return np.array([self.known_words.isdisjoint(words(text)) for text in texts], bool)

    def _inputs(self, table: pd.DataFrame) -> Inputs:
        if missing := [name for name in ("text", *self.model.setup.columns) if name not in table]:
            raise InputError(
                f"the model needs the columns {listing(missing)}; it was given {listing(table)}."
            )
        if len(table) == 1 and is_list_like(table["text"].iloc[0]):  # what MLflow makes of a dict of lists
            table = table.explode(["text", *self.model.setup.columns], ignore_index=True)
        return Inputs(table.assign(text=table["text"].astype(object).fillna("").map(str)))

    def _calibrated(self, inputs: Inputs) -> np.ndarray:
        if not len(inputs):
            return np.empty((0, len(self.model.setup.classes)))
        return apply_temperature(self.model.predict_proba(inputs), self.temperature)

    def _under(self, params: Mapping[str, float | None]) -> "Predictor":
        given = {name: value for name, value in params.items() if value not in (None, NOT_GIVEN)}
        if not given:
            return self
        if self.review is None:
            raise InputError(
                "this model has no review rule, so it takes no review budget or target error. "
                "Run its study again, and use the model that is then registered."
            )
        spec = ReviewSpec.parse({**given, "set_coverage": self.review.spec.set_coverage}, "")
        return replace(self, review=replace(self.review, spec=spec))

    def save(self, folder: Path) -> None:
        save_model(self.model, folder)
        calibration: dict[str, object] = {"temperature": self.temperature}
        if self.review:
            calibration |= {"review": self.review.to_dict(), "known_words": sorted(self.known_words)}
        (folder / "calibration.json").write_text(json.dumps(calibration))

    @classmethod
    def load(cls, folder: Path) -> "Predictor":
        model, calibration = load_model(folder), json.loads((folder / "calibration.json").read_text())
        review = ReviewRule.from_dict(calibration["review"]) if "review" in calibration else None
        return cls(model, calibration["temperature"], review, frozenset(calibration.get("known_words", ())))


def _load_pyfunc(data_path: str) -> Predictor:
    """MLflow's entry point. Stored models name this module, so it must stay here."""
    return Predictor.load(Path(data_path))
