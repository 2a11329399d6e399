"""Fit one model inside its MLflow run, and score it on validation."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedGroupKFold

from dissensus.console import FitStatus
from dissensus.corpus.splitting import clusters
from dissensus.models import FAMILIES, model_class
from dissensus.models.base import Examples, Watcher
from dissensus.report.diagnostics import save_reliability_diagram
from dissensus.serving.packaging import write_mlflow_model
from dissensus.serving.predictor import Predictor
from dissensus.stats.calibration import apply_temperature, fit_temperature
from dissensus.stats.metrics import f1_weighted
from dissensus.stats.scores import score
from dissensus.tracking.curated import Curated
from dissensus.tracking.searches import Search, as_metrics
from dissensus.tracking.store import Store


class TuningData:
    """A condition's training and validation items. All its searches share the features derived from them."""

    def __init__(self, curated: Curated, condition: str) -> None:
        self._curated, self._condition = curated, condition

    @cached_property
    def train(self) -> Examples:
        return self._curated.examples(self._condition, "train")

    @cached_property
    def validation(self) -> Examples:
        return self._curated.examples(self._condition, "validation")

    def folds(self, count: int, seed: int) -> list[tuple[Examples, Examples]]:
        """Inside the training part, with identical texts and groups kept together."""
        train = self.train

        def divide() -> list[tuple[Examples, Examples]]:
            splitter = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
            # A fold is scored as validation is: by the evaluation label, which an added tie lacks.
            classes = self._curated.setup(self._condition).classes
            labels = pd.Index(classes).get_indexer(train.table["label"])
            scored = Examples(train.table, np.eye(len(classes))[labels])
            parts = splitter.split(train.table, labels, clusters(train.table))
            return [(train.take(fit), scored.take(held[labels[held] >= 0])) for fit, held in parts]

        return train.derive(("folds", count, seed), divide)


@dataclass
class _RunWatcher(Watcher):
    store: Store
    run_id: str
    status: FitStatus

    def progress(self, done: int, total: int) -> None:
        self.status.update(done, total)

    def curve(self, step: int, **values: float) -> None:
        self.store.log(self.run_id, metrics=values, step=step)


def fit_in_run(
    search: Search,
    data: TuningData,
    run_id: str,
    settings: Mapping[str, object],
    repeat: int,
    keep_from: float,
) -> float:
    """Return the objective. The fitted model is stored if the objective is `keep_from` or more."""
    curated, condition = search.curated, search.condition
    store, setup = curated.store, curated.setup(condition, repeat)
    family = model_class(search.spec.family)
    model = family(setup, settings)
    store.log(
        run_id, params={**model.settings.model_dump(), "seed": setup.seed}, tags={"device": model.device}
    )
    curated.log_datasets(run_id, condition, "train", "validation")

    train, validation = data.train, data.validation
    started = time.perf_counter()
    with FitStatus(search.name) as status:
        model.fit(train, validation, _RunWatcher(store, run_id, status))
    metrics = {"fit_seconds": time.perf_counter() - started}

    raw, labels = model.predict(validation), validation.labels
    temperature = fit_temperature(labels, raw)
    calibrated = apply_temperature(raw, temperature)
    metrics |= as_metrics("val", score(labels, calibrated, setup.classes, raw, validation.groups))
    objective = metrics["val_f1_weighted"]
    if search.spec.folds and not repeat:
        fold_scores = []
        for fit, held in data.folds(search.spec.folds, setup.seed):
            fold_model = family(setup, settings)
            fold_model.fit(fit, validation, Watcher())
            fold_scores.append(f1_weighted(held.labels, fold_model.predict(held)))
        objective = metrics["cv_f1_weighted"] = float(np.mean(fold_scores))
    metrics |= {"objective": objective, "temperature": temperature, "seconds": time.perf_counter() - started}

    keep = objective >= keep_from
    with store.uploading(run_id) as folder:
        if FAMILIES[model.family].neural:
            path = folder / "validation_reliability.png"
            save_reliability_diagram(labels, raw, calibrated, path, curated.summary["simulated"])
        if keep:
            write_mlflow_model(Predictor(model, temperature), folder / "model", search.tags)
    store.log(run_id, metrics=metrics, tags={"has_model": str(keep).lower()})
    return objective
