"""All that `evaluate` asks of a fitted model, so that `compare` needs none."""

import time
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from dissensus.corpus.dataset import Inputs
from dissensus.models.base import Model
from dissensus.serving.predictor import Predictor
from dissensus.stats.calibration import fit_temperature
from dissensus.stats.metric import Scored
from dissensus.stats.review import ReviewRule
from dissensus.tracking.curated import Curated

_SHUFFLES = 3


class HeldOutAnswers:
    """On every validation and test item of the corpus, whatever the condition keeps."""

    def __init__(self, model: Model, curated: Curated, condition: str) -> None:
        self.curated, self.condition = curated, condition
        # Nothing is cached from another model, so the time covers all that a prediction needs.
        self.items = Inputs(curated.table("items", "validation", "test"))
        started = time.perf_counter()
        heads = model.predict_heads(self.items)
        self.seconds = time.perf_counter() - started
        self.predictor = self._for_use(model, heads.mean(axis=1))
        self.predictions = self.predictor.predictions(self.items, heads)
        self.test = curated.dataset(condition, "test")
        rows = pd.Index(self.items.table["item_id"]).get_indexer(self.test.table["item_id"])
        self.on_test = Scored(self.test.truth, self.predictions[rows])

    def table(self) -> pd.DataFrame:
        labels = self.curated.labels(self.condition, "validation", "test")[["item_id", "label"]]
        items = self.items.table[["item_id", "split"]].merge(labels, "left", on="item_id")
        return items.join(self.predictions.to_table())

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
        heads, names = (
            np.asarray(self.on_test.predictions.by_annotator),
            self.predictor.model.setup.annotators,
        )
        return pd.concat(
            self._on_test(np.einsum("ihc,h->ic", heads, [seats.get(name, 0) for name in names]), jury=jury)
            for jury, seats in jurors.items()
        )

    def _for_use(self, model: Model, raw: np.ndarray) -> Predictor:
        """Calibrated on all labelled validation items: in use a model meets what its condition drops."""
        truth = self.curated.truth(self.condition, "validation")
        calibrated = Predictor(model, fit_temperature(truth.labelled.labels, raw[truth.rows]))
        review = ReviewRule.fit(
            Scored(truth.labelled, calibrated.from_raw(raw[truth.rows])), self.curated.study.review
        )
        return replace(calibrated, review=review, known_words=self.curated.known_words(self.condition))

    def _on_test(self, raw: np.ndarray, **columns: object) -> pd.DataFrame:
        return self.predictor.from_raw(raw).to_table().assign(**columns, item_id=self.test.table["item_id"])
