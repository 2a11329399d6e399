"""What `mlflow.pyfunc.load_model` returns."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from dissensus.errors import InputError, listing
from dissensus.models import load_model, save_model
from dissensus.models.base import Inputs, Model
from dissensus.stats.calibration import apply_temperature


@dataclass(frozen=True)
class Predictor:
    model: Model
    temperature: float

    def predict(self, table: pd.DataFrame, params: dict | None = None) -> pd.DataFrame:
        """`label` and a calibrated `p_<class>` per class, under the index of `table`."""
        setup = self.model.setup
        if missing := [name for name in ("text", *setup.columns) if name not in table]:
            raise InputError(
                f"the model needs the columns {listing(missing)}; it was given {listing(table)}."
            )
        probabilities = np.empty((0, len(setup.classes)))
        if len(table):
            inputs = Inputs(table.assign(text=table["text"].astype(object).fillna("").map(str)))
            probabilities = apply_temperature(self.model.predict(inputs), self.temperature)
        answers = pd.DataFrame(probabilities, table.index, [f"p_{name}" for name in setup.classes])
        answers.insert(0, "label", np.array(setup.classes, dtype=object)[probabilities.argmax(axis=1)])
        return answers

    def save(self, folder: Path) -> None:
        save_model(self.model, folder)
        (folder / "calibration.json").write_text(json.dumps({"temperature": self.temperature}))

    @classmethod
    def load(cls, folder: Path) -> "Predictor":
        return cls(load_model(folder), json.loads((folder / "calibration.json").read_text())["temperature"])


def _load_pyfunc(data_path: str) -> Predictor:
    """MLflow's entry point. Stored models name this module, so it must stay here."""
    return Predictor.load(Path(data_path))
