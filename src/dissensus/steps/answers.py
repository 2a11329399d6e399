"""All that `evaluate` asks of a fitted model, so that `compare` needs none."""

import time
from itertools import product

import numpy as np
import pandas as pd

from dissensus.models.base import Inputs, Model
from dissensus.serving.predictor import Predictor
from dissensus.stats.calibration import apply_temperature, fit_temperature
from dissensus.stats.review import ReviewRule
from dissensus.stats.scores import score
from dissensus.tracking.curated import Curated

_SHUFFLES = 3


class HeldOutAnswers:
    """On every validation and test item of the corpus, whatever the condition keeps."""

    def __init__(self, model: Model, curated: Curated, condition: str) -> None:
        self.curated, self.condition = curated, condition
        # Nothing is cached from another model, so the time covers all that a prediction needs.
        self.items = Inputs(curated.table("items", "validation", "test"))
        started = time.perf_counter()
        self.heads = model.predict_heads(self.items)
        self.seconds = time.perf_counter() - started
        self.raw = self.heads.mean(axis=1)
        self.predictor = self._for_use(model)
        self.calibrated = apply_temperature(self.raw, self.predictor.temperature)
        self.test = test = curated.dataset(condition, "test")
        self.test_rows = rows = self._rows(test.table["item_id"])
        self.scores = score(
            test.labels, self.calibrated[rows], model.setup.classes, self.raw[rows], test.groups
        )

    def predictions(self) -> pd.DataFrame:
        labels = self.curated.labels(self.condition, "validation", "test")[["item_id", "label"]]
        items = self.items.table[["item_id", "split"]].merge(labels, "left", on="item_id")
        answers = self.predictor.answers(self.items, self.calibrated).drop(columns="label")
        answers["unread"] = self.predictor.unread(self.items)
        return items.join([answers, self._by_class("raw", self.raw)])

    def permuted(self) -> pd.DataFrame:
        """On the test items, with each metadata column in turn shuffled among them."""
        model, table = self.predictor.model, self.test.table
        random = np.random.default_rng(model.setup.seed)
        shuffles = list(product(model.setup.columns, range(_SHUFFLES)))
        variants = [self.test.with_column(c, random.permutation(table[c].to_numpy())) for c, _ in shuffles]
        return pd.concat(
            self._on_test(raw, column=column, shuffle=shuffle)
            for (column, shuffle), raw in zip(shuffles, model.predict_variants(variants), strict=True)
        )

    def verdicts(self, jurors: dict[str, dict]) -> pd.DataFrame:
        """On the test items, each jury's weighted mean of its members' heads."""
        parts = []
        for jury, seats in jurors.items():
            weights = np.array([seats.get(name, 0) for name in self.predictor.model.setup.annotators])
            parts.append(
                self._on_test(np.einsum("ihc,h->ic", self.heads[self.test_rows], weights), jury=jury)
            )
        return pd.concat(parts)

    def _for_use(self, model: Model) -> Predictor:
        """Calibrated on all labelled validation items: in use a model meets what its condition drops."""
        known = self.curated.task_labels(self.condition, "validation")
        labels, raw = known.to_numpy(), self.raw[self._rows(known.index)]
        temperature = fit_temperature(labels, raw)
        review = ReviewRule.fit(labels, apply_temperature(raw, temperature), self.curated.study.review)
        return Predictor(model, temperature, review, self.curated.known_words(self.condition))

    def _rows(self, item_ids: pd.Series | pd.Index) -> np.ndarray:
        return pd.Index(self.items.table["item_id"]).get_indexer(item_ids)

    def _on_test(self, raw: np.ndarray, **marks: object) -> pd.DataFrame:
        calibrated = self._by_class("p", apply_temperature(raw, self.predictor.temperature))
        return calibrated.assign(**marks, item_id=self.test.table["item_id"])

    def _by_class(self, prefix: str, probabilities: np.ndarray) -> pd.DataFrame:
        names = [f"{prefix}_{name}" for name in self.predictor.model.setup.classes]
        return pd.DataFrame(probabilities, columns=names)
