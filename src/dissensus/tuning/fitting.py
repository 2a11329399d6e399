"""One fit, with its scores on validation."""

import hashlib
import time
import traceback
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from dissensus.corpus.dataset import Dataset
from dissensus.errors import InputError, without_passwords
from dissensus.models import model_class
from dissensus.models.base import Callback, Model
from dissensus.models.composite import CompositeModel
from dissensus.serving.predictor import Predictor
from dissensus.stats.decisions import DecisionRule
from dissensus.stats.metric import Metric, Scored
from dissensus.stats.metrics import metrics_for
from dissensus.stats.panels import Panels
from dissensus.stats.predictions import Predictions
from dissensus.stats.scores import as_metrics, evaluate
from dissensus.stats.truth import Truth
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

        callback = PruningCallback(callback, task.setup.metric, task.rivals)
    try:
        scored = _fit_and_score(task, callback)
    except PrunedError as stop:
        return [Fit({"objective": stop.best, "seconds": time.perf_counter() - started}, pruned=True)]
    except (InputError, OSError, CallbackError):
        raise
    except Exception as error:
        return Failure(without_passwords(str(error)), without_passwords(traceback.format_exc())[-4_000:])
    seconds = (time.perf_counter() - started) / len(scored)
    merits = [task.setup.metric.merit(metrics["objective"]) for _, _, metrics in scored]
    fits = []
    for (predictor, predictions, metrics), merit in zip(scored, merits, strict=True):
        files = _saved(predictor, task.scratch) if merit >= max(task.keep_from, *merits) else None
        fits.append(Fit({**metrics, "seconds": seconds}, predictor.model.device, predictions, files))
    return fits


def _fit_and_score(
    task: FitTask, callback: Callback
) -> list[tuple[Predictor, Predictions, dict[str, float]]]:
    validation, objective, scored = task.data.validation, task.setup.metric, []
    for model, seconds in _fit(task, task.data.train, callback):
        raw, views = model.predict_validation_votes(validation)
        rules = _rules(validation.whole.truth, raw, views)
        predictor = Predictor(model, next(r for r, alike in rules if objective.name in alike))
        metrics = {"temperature": predictor.rule.calibration.temperature, "fit_seconds": seconds}
        if cut := model.cut(task.data.train):
            metrics |= {"max_length": cut.max_length, "train_cut_share": cut.cut_share}
        for rule, alike in rules:
            served = Scored(validation.truth, rule(raw, validation.truth.classes, views))
            metrics |= as_metrics("val", evaluate(served, alike.values()))
        scored.append((predictor, predictor.from_raw(raw), metrics))
    if task.folds:
        for (_, _, metrics), means in zip(scored, _cross_validate(task, task.folds), strict=True):
            metrics |= means
    for _, _, metrics in scored:
        metrics["objective"] = metrics[f"{'cv' if task.folds else 'val'}_{objective.name}"]
    return scored


def _cross_validate(task: FitTask, folds: int) -> list[dict[str, float]]:
    """For each variant, the mean of every metric over the folds."""
    means: list[dict[str, float]] = [defaultdict(float) for _ in task.variants]
    for fit, held in task.data.folds(folds, task.setup):
        for (model, _), own in zip(_fit(task, fit, Callback()), means, strict=True):
            for name, value in _values(held.truth, *model.predict_votes(held)):
                own[f"cv_{name}"] += value / folds
    return means


def _values(truth: Truth, raw: np.ndarray, views: Panels | None) -> Iterator[tuple[str, float]]:
    for rule, alike in _rules(truth, raw, views):
        served = Scored(truth, rule(raw, truth.classes, views))
        yield from ((name, metric.value(served)) for name, metric in alike.items())


def _rules(
    truth: Truth, raw: np.ndarray, views: Panels | None
) -> list[tuple[DecisionRule, dict[str, Metric]]]:
    """Every metric with the rule that it would have as the objective, so that a new one needs no new fit."""
    groups: dict[object, list[Metric]] = {}
    for metric in metrics_for(truth.classes, truth.ordinal).values():
        groups.setdefault((metric.needs == "votes", metric.pick), []).append(metric)
    return [
        (DecisionRule.fit(truth, raw, alike[0], views=views), {m.name: m for m in alike})
        for alike in groups.values()
    ]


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
    model.planned_fits = task.planned_fits
    if isinstance(model, CompositeModel):
        model.members = task.members
    started = time.perf_counter()
    model.fit(train, task.data.validation.counted_by(task.setup.metric), callback)
    seconds = time.perf_counter() - started
    if task.checkpoint:  # without the place of the copy
        model.settings = model.settings.model_copy(update={"checkpoint": largest["checkpoint"]})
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
