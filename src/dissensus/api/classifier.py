"""A scikit-learn estimator on texts, which needs no store."""

from typing import Any, Self

import numpy as np
import optuna
import pandas as pd
from pandas.api.types import is_list_like
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.utils import Tags
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from dissensus.api.loaded import as_table
from dissensus.corpus.copies import Copies
from dissensus.corpus.dataset import Dataset
from dissensus.corpus.tasks import Task
from dissensus.corpus.text import DEFAULT_CLEANING
from dissensus.errors import InputError
from dissensus.models import model_class
from dissensus.models.base import Callback, Model, Setup
from dissensus.serving.predictor import Predictor
from dissensus.stats.decisions import DecisionRule, as_objective
from dissensus.stats.predictions import Predictions
from dissensus.stats.truth import Tally, Truth
from dissensus.studies.loading import catalogue_model
from dissensus.tuning.space import Space

_FOLDS = 5  # one of them is the validation part


class Classifier(ClassifierMixin, BaseEstimator):
    """Tunes one model of the catalogue on a fifth of the items, and calibrates it there.

    `model`, `budget`, `objective` and `seed` are as in a study. `settings` are fixed, and not searched.

    >>> Classifier().fit(texts, labels).predict(["a new post"])
    """

    def __init__(
        self,
        model: str = "lr",
        *,
        settings: dict[str, Any] | None = None,
        budget: str = "quick",
        objective: str = "f1_macro",
        seed: int = 0,
    ) -> None:
        self.model, self.settings, self.budget = model, settings, budget
        self.objective, self.seed = objective, seed

    def fit(self, X: Any, y: Any) -> Self:
        """`y` has for each text a label, a list of votes, or a row of vote counts with a column per class."""
        table, counts = self._texts(X), _count_votes(y)
        check_consistent_length(table, counts)
        self.classes_, votes = counts.columns.to_numpy(), Tally(counts.to_numpy(float))
        names, spec = tuple(map(str, self.classes_)), catalogue_model(self.model, self.budget)
        metric = Task().find_metric(self.objective, names)
        setup = Setup(
            classes=names,
            cleaning=DEFAULT_CLEANING,
            long_texts="ends",
            pooling="trained",
            seed=self.seed,
            objective=metric.name,
        )
        whole = Dataset(table, votes.shares, Truth(names, votes.plurality, votes))
        train, validation = _divide(whole, self.seed)

        def fitted(settings: dict[str, Any], items: Dataset) -> Model:
            model = model_class(spec.family)(setup, settings)
            model.prepare()
            model.fit(items, validation, Callback())
            return model

        best: tuple[float, Model, np.ndarray] | None = None
        for settings in _candidates(Space(spec, self.seed), spec.settings, self.settings or {}):
            raw = (model := fitted(settings, train)).predict_proba(validation)
            merit = metric.merit(as_objective(metric, validation.truth, raw))
            if best is None or merit > best[0]:
                best, self.best_settings_ = (merit, model, raw), settings
        assert best is not None
        # A network needs its validation items for early stopping. The others can learn from them too.
        model = best[1] if spec.supports.epochs else fitted(self.best_settings_, whole)
        self.predictor_ = Predictor(model, DecisionRule.fit(validation.truth, best[2], metric))
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The label of each text. With class weights it need not be the most probable class."""
        decisions = self._decide(X).decisions
        return self.classes_[decisions]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Calibrated probabilities, texts by `classes_`."""
        return self._decide(X).probabilities

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy against the most-voted class. Ties are left out."""
        counts = _count_votes(y)
        labels = Tally(counts.to_numpy(float)).plurality
        weights = (labels >= 0) * np.asarray(1 if sample_weight is None else sample_weight)
        return float(np.average(self.predict(X) == counts.columns.to_numpy()[labels], weights=weights))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags

    def _decide(self, texts: Any) -> Predictions:
        check_is_fitted(self)
        return self.predictor_.decide(self._texts(texts))

    def _texts(self, texts: Any) -> pd.DataFrame:
        if "text" not in (table := as_table(texts, "text")):
            raise InputError("X has several columns, and none is named 'text'. Give the texts alone.")
        return pd.DataFrame({"text": table["text"].astype(object).fillna("").map(str).to_numpy()})


def _count_votes(y: Any) -> pd.DataFrame:
    """Items by classes."""
    if getattr(y, "ndim", 1) == 2 and y.shape[1] > 1 and np.asarray(y).dtype.kind in "biuf":
        counts = pd.DataFrame(y).astype(float)
    else:
        rows = list(y.to_numpy() if isinstance(y, pd.DataFrame) else y)
        votes = pd.Series([list(row) if is_list_like(row) else [row] for row in rows]).explode()
        votes = votes.dropna().infer_objects()
        counts = pd.get_dummies(votes, dtype=float).groupby(level=0).sum().reindex(range(len(rows)))
    if not ((counts >= 0).all(axis=None) and (counts.sum(axis=1) > 0).all()):
        raise InputError("y: every text needs a label or a vote, and no count may be missing or negative.")
    return counts


def _divide(whole: Dataset, seed: int) -> tuple[Dataset, Dataset]:
    """Near-copies stay on one side."""
    sizes, classes = whole.truth.class_sizes, whole.truth.classes
    if len(classes) < 2 or sizes.min() < _FOLDS:
        raise InputError(
            f"y: it takes two classes or more, each the label of {_FOLDS} texts; '{classes[sizes.argmin()]}' "
            f"has {sizes.min()}. Numbers in several columns are read as vote counts, with a column per class."
        )
    splitter = StratifiedGroupKFold(_FOLDS, shuffle=True, random_state=seed)
    train, validation = next(
        splitter.split(whole.table, whole.targets.argmax(axis=1), Copies(whole.table["text"]).clusters())
    )
    return whole.take(train), whole.take(validation)


def _candidates(space: Space, defaults: dict[str, Any], fixed: dict[str, Any]) -> list[dict[str, Any]]:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    drawn = (defaults | space.draw(number) | fixed for number in range(space.size))
    return list({repr(settings): settings for settings in drawn}.values())
