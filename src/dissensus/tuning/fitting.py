"""One fit, as any process on any machine can run it: all that it needs comes in, and no store is touched."""

import hashlib
import time
import traceback
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from dissensus.corpus.dataset import Dataset
from dissensus.errors import InputError, without_passwords
from dissensus.models import model_class
from dissensus.models.base import Callback, Model
from dissensus.models.composite import CompositeModel
from dissensus.serving.predictor import Predictor
from dissensus.stats.calibration import fit_temperature
from dissensus.stats.metric import Scored
from dissensus.stats.metrics import metrics_for
from dissensus.stats.predictions import Predictions
from dissensus.stats.scores import as_metrics, evaluate
from dissensus.tuning.task import (
    CallbackError,
    Failure,
    Files,
    Fit,
    FitTask,
    PrunedError,
    Result,
    read_files,
    write_files,
)

_last_checkpoint: dict[tuple, TemporaryDirectory[str]] = {}


def run_task(task: FitTask, callback: Callback) -> Result:
    """Raises only what the next task would meet as well, such as bad input or a full disk."""
    started = time.perf_counter()
    if task.rivals is not None:
        from dissensus.tuning.pruning import PruningCallback

        callback = PruningCallback(callback, task.rivals)
    try:
        scored = _fit_and_score(task, callback)
    except PrunedError as stop:
        return [Fit({"objective": stop.best, "seconds": time.perf_counter() - started}, pruned=True)]
    except (InputError, OSError, CallbackError):
        raise
    except Exception as error:
        return Failure(without_passwords(str(error)), without_passwords(traceback.format_exc())[-4_000:])
    seconds = (time.perf_counter() - started) / len(scored)
    best = max(task.keep_from, *(metrics["objective"] for _, _, metrics in scored))
    fits = []
    for model, predictions, metrics in scored:
        files = (
            _saved(Predictor(model, metrics["temperature"]), task.scratch)
            if metrics["objective"] >= best
            else None
        )
        fits.append(Fit({**metrics, "seconds": seconds}, model.device, predictions, files))
    return fits


def _fit_and_score(task: FitTask, callback: Callback) -> list[tuple[Model, Predictions, dict[str, float]]]:
    validation, scored = task.data.validation, []
    wanted = [metric for metric in metrics_for(task.setup.classes).values() if metric.needs != "votes"]
    for model, seconds in _fit(task, task.data.train, callback):
        raw = model.predict_validation(validation)
        temperature = fit_temperature(validation.labels, raw)
        predictions = Predictor(model, temperature).from_raw(raw)
        metrics = as_metrics("val", evaluate(Scored(validation.truth, predictions), wanted))
        metrics |= {"objective": metrics["val_f1_weighted"], "temperature": temperature}
        scored.append((model, predictions, {**metrics, "fit_seconds": seconds}))
    if task.folds:
        by_fold = [
            [
                task.setup.objective.value(Scored(held.truth, Predictor(model, 1).predictions(held)))
                for model, _ in _fit(task, fit, Callback())
            ]
            for fit, held in task.data.folds(task.folds, task.setup)
        ]
        for (_, _, metrics), values in zip(scored, zip(*by_fold, strict=True), strict=True):
            metrics["objective"] = metrics["cv_f1_weighted"] = float(np.mean(values))
    return scored


def _fit(task: FitTask, train: Dataset, callback: Callback) -> list[tuple[Model, float]]:
    """A model for each variant, with the seconds that it would take alone."""
    family = model_class(task.family)
    counts = (
        [settings[family.nested_setting or ""] for settings in task.variants] if task.variants[1:] else [1]
    )
    largest = task.variants[counts.index(max(counts))]
    model = family(
        task.setup, largest | ({"checkpoint": _unpacked(task.checkpoint)} if task.checkpoint else {})
    )
    if isinstance(model, CompositeModel):
        model.members = task.members
    started = time.perf_counter()
    model.fit(train, task.data.validation, callback)
    seconds = time.perf_counter() - started
    model.settings = family(task.setup, largest).settings  # without the place of the copy
    return [
        (model if settings is largest else model.shortened(settings), seconds * count / max(counts))
        for settings, count in zip(task.variants, counts, strict=True)
    ]


def _unpacked(files: Files) -> str:
    """The same folder for the same files, since a text's tokens are kept under the encoder's name."""
    key = tuple((name, hashlib.sha256(content).digest()) for name, content in sorted(files.items()))
    if key not in _last_checkpoint:
        write_files(files, Path((folder := TemporaryDirectory()).name))
        for earlier in list(_last_checkpoint):
            _last_checkpoint.pop(earlier).cleanup()
        _last_checkpoint[key] = folder
    return _last_checkpoint[key].name


def _saved(predictor: Predictor, scratch: Path | None) -> Files:
    with TemporaryDirectory(dir=scratch) as folder:
        predictor.save(Path(folder))
        return read_files(Path(folder), "**/*")
