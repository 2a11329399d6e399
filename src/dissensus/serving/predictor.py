"""What `mlflow.pyfunc.load_model` returns."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from dissensus.corpus.columns import field_name
from dissensus.corpus.dataset import Inputs
from dissensus.corpus.text import words
from dissensus.errors import InputError, listing
from dissensus.models import load_model, save_model
from dissensus.models.base import Model
from dissensus.models.composite import CompositeModel
from dissensus.serving.asking import ANNOTATOR, ask_juries, row_annotators
from dissensus.serving.mlflow_inputs import take_lists, take_over_requests
from dissensus.stats.decisions import DecisionRule
from dissensus.stats.panels import Panels
from dissensus.stats.predictions import Predictions, class_columns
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
    # Who answers every row, in place of the population. Neither is stored.
    panel: tuple[str, ...] = ()
    jury: dict[str, float] = field(default_factory=dict)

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
        found = self._under(params or {})._for_whom(inputs)
        answers = found.to_answers(inputs.table.index)
        if not self.panel or found.views is None:
            return answers
        shares = found.views.median_shares(self.rule.ordinal).T
        labels = np.array(found.classes, object)[found.views.labels].reshape(-1, len(self.panel)).T
        names = [*class_columns("share", found.classes), *class_columns("view_of", self.panel)]
        more = pd.DataFrame(dict(zip(names, [*shares, *labels], strict=True)), answers.index)
        return pd.concat([answers, more], axis=1)

    def decide(self, table: pd.DataFrame) -> Predictions:
        """Probabilities and decisions, without the review rule."""
        return replace(self, review=None)._for_whom(self.inputs(table))

    def predictions(self, inputs: Inputs, asked: Panels | None = None) -> Predictions:
        """For the population, with `views` for each entry of `asked`."""
        return self.reviewed(self.from_raw(*self.ask(inputs, asked)), inputs)

    def ask(self, inputs: Inputs, asked: Panels | None) -> tuple[np.ndarray, Panels | None]:
        """The model's own output for both."""
        if not len(inputs):
            return (raw := np.empty((0, len(self.model.setup.classes)))), asked and asked.answered(raw)
        if asked is None:
            return self.model.predict_proba(inputs), None
        raw, views = self.model.predict_views(inputs, asked)
        return raw, asked.answered(views)

    def on_votes(self, table: pd.DataFrame, cast: Panels | None) -> Predictions:
        """What is scored against these votes on the items: a model of perspectives is told who cast them."""
        return self.predictions(self.inputs(table), cast if self.model.setup.perspectives else None)

    def reviewed(self, found: Predictions, inputs: Inputs) -> Predictions:
        if self.review is None:
            return found
        unread = self._unread(inputs)
        return replace(
            found, needs_review=self.review.flags(found) | unread, unread=unread, sets=self.review.sets(found)
        )

    def from_raw(self, raw: np.ndarray, views: Panels | None = None) -> Predictions:
        return self.rule(raw, self.model.setup.classes, views)

    def _for_whom(self, inputs: Inputs) -> Predictions:
        """For the jury, the panel or each row's annotator. The review rule goes by the population."""
        if self.jury and len(inputs):
            raw, verdicts = ask_juries(self.model, inputs, [self.jury])
            found, own = self.reviewed(self.from_raw(raw), inputs), self.from_raw(verdicts)
            return found.overruled(np.ones(len(raw), bool), own.probabilities, own.decisions)
        if self.panel:
            asked = Panels.asking(self.panel, len(inputs))
        elif any(name in inputs.table for name in self.model.setup.optional_columns):
            asked = row_annotators(inputs.table, self.model.people)
        else:
            return self.predictions(inputs)
        found, named = self.predictions(inputs, asked), asked.sizes > 0
        assert found.views is not None and found.views.probabilities is not None
        means = found.views[named].mean(found.views.probabilities)
        return found.overruled(named, means, self.rule.choose(means))

    def _unread(self, inputs: Inputs) -> np.ndarray:
        """Without a word that it has learnt, as in emoji or another script, a model can be sure and blind."""
        texts = inputs.texts(self.model.setup.cleaning)
        return np.array([self.known_words.isdisjoint(words(text)) for text in texts], bool)

    def inputs(self, table: pd.DataFrame) -> Inputs:
        setup = self.model.setup
        given = [*map(field_name, setup.text_fields), *setup.columns]
        table = table.rename(columns={field_name(c): c for c in setup.text_fields if c not in table})
        if missing := [
            name for name, own in zip(given, setup.input_columns, strict=True) if own not in table
        ]:
            raise InputError(
                f"the model needs the columns {listing(missing)}; it was given {listing(table)}."
            )
        if len(table) == 1 and is_list_like(table[setup.text_fields[0]].iloc[0]):  # MLflow's dict of lists
            lists = [
                c for c in (ANNOTATOR, *setup.attributes) if c in table and is_list_like(table[c].iloc[0])
            ]
            table = table.explode(list(dict.fromkeys([*setup.input_columns, *lists])), ignore_index=True)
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
    setup = predictor.model.setup
    texts = [*map(field_name, setup.text_fields), *setup.optional_columns]
    take_over_requests(dict.fromkeys(texts, "text") | predictor.column_kinds)
    take_lists(__name__)
    return predictor
