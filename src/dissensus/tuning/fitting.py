"""One fit, as any process on any machine can run it: all that it needs comes in, and no store is touched."""

import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from dissensus.errors import InputError
from dissensus.models import model_class
from dissensus.models.base import Examples, Model, Watcher
from dissensus.models.composite import CompositeModel
from dissensus.serving.predictor import Predictor
from dissensus.stats.calibration import apply_temperature, fit_temperature
from dissensus.stats.metrics import f1_weighted
from dissensus.stats.scores import as_metrics, score
from dissensus.tuning.task import (
    Failure,
    Files,
    Fit,
    PrunedError,
    Result,
    Task,
    WatcherError,
    read_files,
    write_files,
)


def run_task(task: Task, watcher: Watcher) -> Result:
    """Raises only what the next task would meet as well, such as bad input or a full disk."""
    started = time.perf_counter()
    if task.rivals is not None:
        from dissensus.tuning.pruning import PruningWatcher

        watcher = PruningWatcher(watcher, task.rivals)
    try:
        scored = _fit_and_score(task, watcher)
    except PrunedError as stop:
        return [Fit({"objective": stop.best, "seconds": time.perf_counter() - started}, pruned=True)]
    except (InputError, OSError, WatcherError):
        raise
    except Exception as error:
        return Failure(str(error), traceback.format_exc()[-4_000:])
    seconds = (time.perf_counter() - started) / len(scored)
    best = max(task.keep_from, *(metrics["objective"] for _, _, metrics in scored))
    fits = []
    for model, raw, metrics in scored:
        files = _saved(Predictor(model, metrics["temperature"])) if metrics["objective"] >= best else None
        fits.append(Fit({**metrics, "seconds": seconds}, model.device, raw, files))
    return fits


def _fit_and_score(task: Task, watcher: Watcher) -> list[tuple[Model, np.ndarray, dict[str, float]]]:
    validation, scored = task.data.validation, []
    for model, seconds in _fit(task, task.data.train, watcher):
        raw, labels = model.predict_validation(validation), validation.labels
        temperature = fit_temperature(labels, raw)
        calibrated = apply_temperature(raw, temperature)
        metrics = as_metrics("val", score(labels, calibrated, task.setup.classes, raw, validation.groups))
        metrics |= {"objective": metrics["val_f1_weighted"], "temperature": temperature}
        scored.append((model, raw, {**metrics, "fit_seconds": seconds}))
    if task.folds:
        by_fold = [
            [f1_weighted(held.labels, model.predict(held)) for model, _ in _fit(task, fit, Watcher())]
            for fit, held in task.data.folds(task.folds, task.setup)
        ]
        for (_, _, metrics), values in zip(scored, zip(*by_fold, strict=True), strict=True):
            metrics["objective"] = metrics["cv_f1_weighted"] = float(np.mean(values))
    return scored


def _fit(task: Task, train: Examples, watcher: Watcher) -> list[tuple[Model, float]]:
    """A model for each variant, with the seconds that it would take alone."""
    family = model_class(task.family)
    counts = (
        [settings[family.nested_setting or ""] for settings in task.variants] if task.variants[1:] else [1]
    )
    largest = task.variants[counts.index(max(counts))]
    with _checkpoint_here(task.checkpoint) as moved:
        model = family(task.setup, largest | moved)
        if isinstance(model, CompositeModel):
            model.members = task.members
        started = time.perf_counter()
        model.fit(train, task.data.validation, watcher)
        seconds = time.perf_counter() - started
    model.settings = family(task.setup, largest).settings  # without the place of the copy
    return [
        (model if settings is largest else model.shortened(settings), seconds * count / max(counts))
        for settings, count in zip(task.variants, counts, strict=True)
    ]


@contextmanager
def _checkpoint_here(files: Files) -> Iterator[dict[str, str]]:
    if not files:
        yield {}
        return
    with TemporaryDirectory() as folder:
        write_files(files, Path(folder))
        yield {"checkpoint": folder}


def _saved(predictor: Predictor) -> Files:
    with TemporaryDirectory() as folder:
        predictor.save(Path(folder))
        return read_files(Path(folder), "**/*")
