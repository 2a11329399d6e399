"""What `mlflow.pyfunc.load_model` returns."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from dissensus.corpus.dataset import Inputs
from dissensus.corpus.text import words
from dissensus.errors import InputError, listing
from dissensus.models import load_model, save_model
from dissensus.models.base import Model
from dissensus.models.composite import CompositeModel
from dissensus.serving.csv_requests import take_over_requests
from dissensus.stats.decisions import DecisionRule
from dissensus.stats.predictions import Predictions
from dissensus.stats.review import Abstention, PooledAbstention, ReviewSpec, read_abstention

PARAMETERS = ("review_budget", "target_error")
NOT_GIVEN = -1.0  # MLflow fills in each parameter's default, which must be a number


@dataclass(frozen=True)
class Predictor:
    model: Model
    rule: DecisionRule = DecisionRule()
    review: Abstention | PooledAbstention | None = None  # `evaluate` adds it; a trial's model has none
    known_words: frozenset[str] = frozenset()  # of the training texts, for the review flag
    threshold: dict[str, float] = field(
        default_factory=dict
    )  # of its task: the vote share that makes a label

    @property
    def column_kinds(self) -> dict[str, str]:
        """The model, and not a file's other rows, decides whether `1.10` is the category 1.1."""
        model = self.model
        while isinstance(model, CompositeModel):
            model = next(iter(model.members.values()))
        return {**model.setup.columns, **dict.fromkeys(model.metadata.numeric_categories, "code")}

    def predict(self, table: pd.DataFrame, params: Mapping[str, float | None] | None = None) -> pd.DataFrame:
        """A row for each of `table`, under its index. `params` replace the model's review setting."""
        inputs = self.inputs(table)
        return self._under(params or {}).predictions(inputs).to_answers(inputs.table.index)

    def decide(self, table: pd.DataFrame) -> Predictions:
        """Probabilities and decisions, without the review rule."""
        return replace(self, review=None).predictions(self.inputs(table))

    def predictions(self, inputs: Inputs, heads: np.ndarray | None = None) -> Predictions:
        """`heads` is what the model's `predict_heads` gives for `inputs`, where that is known already."""
        if heads is None:
            size = len(self.model.setup.classes)
            heads = self.model.predict_heads(inputs) if len(inputs) else np.empty((0, 1, size))
        found = replace(
            self.from_raw(heads.mean(axis=1)), by_annotator=heads if self.model.setup.annotators else None
        )
        if self.review is None:
            return found
        unread = self._unread(inputs)
        return replace(
            found, needs_review=self.review.flags(found) | unread, unread=unread, sets=self.review.sets(found)
        )

    def from_raw(self, raw: np.ndarray) -> Predictions:
        return self.rule(raw, self.model.setup.classes)

    def _unread(self, inputs: Inputs) -> np.ndarray:
        """Without a word that it has learnt, as in emoji or another script, a model can be sure and blind."""
        texts = inputs.texts(self.model.setup.cleaning)
        return np.array([self.known_words.isdisjoint(words(text)) for text in texts], bool)

    def inputs(self, table: pd.DataFrame) -> Inputs:
        setup = self.model.setup
        if list(table) == [0]:  # a list of texts
            table = table.set_axis([setup.text_fields[0]], axis=1)
        if missing := [name for name in setup.input_columns if name not in table]:
            raise InputError(
                f"the model needs the columns {listing(missing)}; it was given {listing(table)}."
            )
        if len(table) == 1 and is_list_like(table[setup.text_fields[0]].iloc[0]):  # MLflow's dict of lists
            table = table.explode(setup.input_columns, ignore_index=True)
        texts = {name: table[name].astype(object).fillna("").map(str) for name in setup.text_fields}
        return Inputs(table.assign(**texts), text_fields=setup.text_fields)

    def _under(self, params: Mapping[str, float | None]) -> "Predictor":
        """With another review budget or target error."""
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
        calibration = self.rule.to_dict() | {"threshold": self.threshold}
        if isinstance(self.review, Abstention):
            calibration |= {"review": self.review.to_dict(), "known_words": sorted(self.known_words)}
        (folder / "calibration.json").write_text(json.dumps(calibration))

    @classmethod
    def load(cls, folder: Path) -> "Predictor":
        return cls.calibrated(load_model(folder), json.loads((folder / "calibration.json").read_text()))

    @classmethod
    def calibrated(cls, model: Model, stored: dict) -> "Predictor":
        """`stored` is the content of a calibration.json."""
        review = read_abstention(stored["review"], model.setup.classes) if "review" in stored else None
        known_words = frozenset(stored.get("known_words", ()))
        return cls(model, DecisionRule.from_dict(stored), review, known_words, stored.get("threshold", {}))


def _load_pyfunc(data_path: str) -> Predictor:
    """MLflow's entry point. Stored models name this module, so it must stay here."""
    predictor = Predictor.load(Path(data_path))
    take_over_requests(dict.fromkeys(predictor.model.setup.text_fields, "text") | predictor.column_kinds)
    return predictor
