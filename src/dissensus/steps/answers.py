"""All that `evaluate` asks of a fitted model, so that `compare` needs none."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import Self

import numpy as np
import pandas as pd

from dissensus.corpus.corpus import SPLITS
from dissensus.corpus.dataset import Dataset, Holdout, Inputs
from dissensus.corpus.tasks import find_label
from dissensus.corpus.text import Cleaning, common_words
from dissensus.models.base import Model
from dissensus.models.composite import CompositeModel
from dissensus.serving.asking import ask_juries
from dissensus.serving.predictor import Predictor
from dissensus.stats.decisions import DecisionRule, DecisionSpec
from dissensus.stats.metric import Scored
from dissensus.stats.metrics import metrics_for
from dissensus.stats.panels import Panels
from dissensus.stats.review import Abstention, ReviewSpec
from dissensus.stats.truth import Truth
from dissensus.tracking.curated import Curated

_SHUFFLES = 3


@lru_cache(maxsize=1)
def _known_words(curated: Curated, condition: str, cleaning: Cleaning) -> frozenset[str]:
    return common_words(curated.training(condition).texts(cleaning))


@dataclass(frozen=True)
class HeldOutItems:
    """What a condition's models are calibrated and scored on, apart from the store."""

    table: pd.DataFrame
    labels: pd.DataFrame
    validation: Holdout
    test: Holdout
    objective: str
    decision: DecisionSpec | None
    review: ReviewSpec
    threshold: dict[str, float]
    known_words: frozenset[str]

    @classmethod
    def of(cls, curated: Curated, condition: str, cleaning: Cleaning) -> Self:
        study, classes = curated.study, curated.classes(condition)
        return cls(
            curated.table("items", *SPLITS[1:]),
            curated.labels(condition, *SPLITS[1:])[["item_id", "label"]],
            curated.holdout(condition, "validation"),
            curated.holdout(condition, "test"),
            curated.objective(condition).name,
            study.decision_among(classes),
            study.review,
            {find_label(name, classes): share for name, share in study.task_of(condition).threshold.items()},
            _known_words(curated, condition, cleaning),
        )


class HeldOutAnswers:
    """On every validation and test item of the corpus, whatever the condition keeps."""

    def __init__(self, model: Model, held: HeldOutItems) -> None:
        self.held, self.objective = held, metrics_for(model.setup.classes, ordinal=True)[held.objective]
        # Nothing is cached from another model, so the time covers all that a prediction needs.
        self.items = Inputs(held.table, text_fields=model.setup.text_fields)
        validation, self.test = held.validation, held.test
        panels = [part.truth.panels for part in (validation, self.test) if part.truth.panels]
        cast = Panels.joined(panels) if model.setup.perspectives and panels[1:] else None
        started = time.perf_counter()
        given = Predictor(model).ask(self.items, cast)
        self.seconds, known = time.perf_counter() - started, np.arange(len(validation.whole))
        # The members of an ensemble are combined on the validation items, which flatters it there.
        self.cross_fitted = isinstance(model, CompositeModel)
        raw, views = (
            model.predict_validation_votes(validation)
            if self.cross_fitted
            else (given[0][known], given[1] and given[1][known])
        )
        self.predictor = self._for_use(model, validation.whole.truth, raw, views)
        self.predictions = self.predictor.reviewed(self.predictor.from_raw(*given), self.items)
        self.on_validation = Scored(validation.truth, self.predictor.from_raw(raw, views))
        self.on_test = Scored(self.test.truth, self.predictions[np.arange(len(raw), len(self.items))])

    def validation_table(self) -> pd.DataFrame:
        return self.on_validation.predictions.to_table().assign(item_id=self.items.table["item_id"])

    def table(self) -> pd.DataFrame:
        items = self.items.table[["item_id", "split"]].merge(self.held.labels, "left", on="item_id")
        return items.join(self.predictions.to_table())

    def permuted(self) -> pd.DataFrame:
        """On the test items, with each metadata column in turn shuffled among them."""
        model, test = self.predictor.model, self.test.counted_by(self.objective)
        random = np.random.default_rng(model.setup.seed)
        shuffles = list(product(model.setup.columns, range(_SHUFFLES)))
        variants = [test.with_column(c, random.permutation(test.table[c].to_numpy())) for c, _ in shuffles]
        answers: Iterable[tuple[np.ndarray, Panels | None]] = (
            map(model.predict_votes, variants)
            if model.setup.perspectives
            else ((raw, None) for raw in model.predict_variants(variants))
        )
        return pd.concat(
            self._table(test, *given, column=column, shuffle=shuffle)
            for (column, shuffle), given in zip(shuffles, answers, strict=True)
        )

    def verdicts(self, jurors: dict[str, dict]) -> pd.DataFrame:
        """On the test items, each jury's weighted mean of the answers for its members."""
        _, *verdicts = ask_juries(self.predictor.model, self.test.own, list(jurors.values()))
        return pd.concat(
            self._table(self.test.own, raw, jury=jury) for jury, raw in zip(jurors, verdicts, strict=True)
        )

    def _for_use(self, model: Model, truth: Truth, raw: np.ndarray, views: Panels | None) -> Predictor:
        """Fitted on all validation items of the task: in use a model meets what its condition drops."""
        rule = DecisionRule.fit(truth, raw, self.objective, self.held.decision, views)
        review = Abstention(self.held.review, Scored(truth, rule(raw, truth.classes)).labelled)
        return Predictor(model, rule, review, self.held.known_words, self.held.threshold)

    def _table(
        self, items: Dataset, raw: np.ndarray, views: Panels | None = None, **columns: object
    ) -> pd.DataFrame:
        return (
            self.predictor.from_raw(raw, views)
            .to_table()
            .assign(**columns, item_id=items.table["item_id"].to_numpy())
        )
