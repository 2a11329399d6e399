"""A fitted model with scikit-learn's methods."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dissensus.serving.export import export_encoder
from dissensus.serving.predictor import Predictor


class LoadedModel:
    """`texts` is a string, a list, a Series, or a frame with its input columns and maybe `annotator`."""

    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor
        self.classes_ = np.array(predictor.model.setup.classes, dtype=object)

    def predict(self, texts: Any) -> np.ndarray:
        """The label of each text, shape (texts,), which need not be its most probable class."""
        return self.classes_[self._predictor.decide(self._table(texts)).decisions]

    def predict_proba(self, texts: Any) -> np.ndarray:
        """Calibrated probabilities, shape (texts, classes), in the order of `classes_`."""
        return self._predictor.decide(self._table(texts)).probabilities

    def answer(
        self, texts: Any, review_budget: float | None = None, target_error: float | None = None
    ) -> pd.DataFrame:
        """All that the served model returns: `label`, `p_<class>`, `needs_review` and `in_set_<class>`."""
        params = {"review_budget": review_budget, "target_error": target_error}
        return self._predictor.predict(self._table(texts), params)

    def export(self, folder: str | Path) -> None:
        """Write a plain fine-tuned encoder as a new folder that `transformers.pipeline` loads."""
        export_encoder(self._predictor, Path(folder))

    def _table(self, texts: Any) -> pd.DataFrame:
        return as_table(texts, self._predictor.model.setup.text_fields[-1])


def as_table(texts: Any, name: str) -> pd.DataFrame:
    """A lone column is the text, whatever it is called."""
    if isinstance(texts, dict) and isinstance(texts.get(name), str):
        texts = [texts]
    table = pd.DataFrame([texts] if isinstance(texts, str) else texts)
    if not table.shape[1]:
        return table.assign(**{name: ""})
    return table.set_axis([name], axis=1) if table.shape[1] == 1 else table
