"""Score each search's winner on the test items, once, and store all that needs the model."""

import json
import time
from itertools import product

import numpy as np
import pandas as pd

from dissensus.console import FitStatus, say
from dissensus.errors import InputError
from dissensus.models.base import Examples, Inputs, Model
from dissensus.models.cascade import CascadeModel
from dissensus.serving.packaging import read_mlflow_model, write_mlflow_model
from dissensus.serving.predictor import Predictor
from dissensus.stats.calibration import apply_temperature, fit_temperature
from dissensus.stats.metrics import confusion_matrix
from dissensus.stats.review import ReviewRule
from dissensus.stats.scores import as_metrics, score
from dissensus.studies.plan import Plan
from dissensus.tracking.curated import Curated
from dissensus.tracking.records import Run
from dissensus.tracking.registry import log_model
from dissensus.tracking.searches import Outcome, find_outcomes, settings_of

_SHUFFLES = 3


def evaluate(plan: Plan, curated: Curated) -> None:
    outcomes = find_outcomes(curated, plan, plan.conditions, plan.models)
    if not outcomes:
        raise InputError(
            f"no trial of these models has finished under the {plan.budget} budget. "
            f"Run 'dissensus tune {plan.source}' first, with the same options."
        )
    for outcome in outcomes:
        for repeat, fit in outcome.fits().items():
            if (run := outcome.evaluation(fit)) is None or "review" not in run.tags:
                _evaluate(outcome, fit, repeat)


def _evaluate(outcome: Outcome, fit: Run, repeat: int) -> None:
    from dissensus.report.diagnostics import save_confusion_matrix, save_reliability_diagram

    search = outcome.search
    curated, condition, store = search.curated, search.condition, search.curated.store
    name = search.name + (f" seed {repeat}" if repeat else "")
    tags = {
        **search.tags,
        "step": "evaluate",
        "key": outcome.evaluation_key(fit),
        "review": curated.review_key(condition),
        "repeat": repeat,
        "fit_run": fit.id,
    }
    with (
        FitStatus(f"evaluate {name}"),
        store.start(f"evaluate {name}", tags) as run_id,
        store.files.downloaded(fit, "model") as fitted,
        store.files.uploading(run_id) as folder,
    ):
        model = read_mlflow_model(fitted).model
        classes = model.setup.classes
        # Nothing is cached from another model, so the time covers all that a prediction needs.
        held_out = Inputs(curated.table("items", "validation", "test"))
        started = time.perf_counter()
        heads = model.predict_heads(held_out)
        seconds = time.perf_counter() - started
        raw = heads.mean(axis=1)
        predictor = _for_use(model, raw, held_out, curated, condition)
        calibrated = apply_temperature(raw, predictor.temperature)

        labels = curated.labels(condition, "validation", "test")[["item_id", "label"]]
        items = held_out.table[["item_id", "split"]].merge(labels, "left", on="item_id")
        answers = predictor.answers(held_out, calibrated).drop(columns="label")
        predictions = items.join([answers, _by_class("raw", raw, classes)])
        predictions.to_parquet(folder / "predictions.parquet", index=False)

        test = curated.examples(condition, "test")
        rows = pd.Index(items["item_id"]).get_indexer(test.table["item_id"])
        scores = score(test.labels, calibrated[rows], classes, raw[rows], test.groups)
        matrix = confusion_matrix(test.labels, calibrated[rows])
        details = {"scores": {key: value._asdict() for key, value in scores.items()}, "classes": classes}
        (folder / "test.json").write_text(json.dumps({**details, "confusion": matrix.tolist()}, indent=1))
        simulated = curated.summary["simulated"]
        save_confusion_matrix(matrix, classes, folder / "confusion_matrix.png", simulated)
        save_reliability_diagram(
            test.labels, raw[rows], calibrated[rows], folder / "reliability.png", simulated
        )
        if model.setup.columns and not repeat:
            _permuted(predictor, test).to_parquet(folder / "permuted.parquet", index=False)
        if jurors := curated.summary["jurors"].get(condition):
            _verdicts(predictor, jurors, heads[rows], test).to_parquet(folder / "juries.parquet", index=False)

        metrics = {key: value for key, value in fit.metrics.items() if key.startswith("val_")}
        metrics |= as_metrics("test", scores) | {
            "temperature": predictor.temperature,
            "fit_seconds": fit.metrics["fit_seconds"],
            "predict_seconds": seconds,
            "items_per_second": len(held_out) / seconds,
        }
        metrics |= {"cheap_share": model.rule["cheap_share"]} if isinstance(model, CascadeModel) else {}
        described = {"device": model.device, "model_settings": fit.tags["model_settings"]}
        described |= {"members": fit.tags["members"]} if search.members else {}
        store.log(run_id, params=settings_of(fit), metrics=metrics, tags=described)
        curated.log_datasets(run_id, condition, "test")
        with store.files.scratch() as scratch:
            write_mlflow_model(predictor, scratch / "model", search.tags)
            log_model(store, run_id, scratch / "model", search.tags)
    f1 = scores["f1_weighted"]
    say(f"{name}: test F1 {f1.value:.4f} [{f1.low:.4f}, {f1.high:.4f}]")


def _for_use(model: Model, raw: np.ndarray, held_out: Inputs, curated: Curated, condition: str) -> Predictor:
    """Calibrated on all labelled validation items: in use a model meets those that its condition drops."""
    known = curated.task_labels(condition, "validation")
    labels, raw = known.to_numpy(), raw[pd.Index(held_out.table["item_id"]).get_indexer(known.index)]
    temperature = fit_temperature(labels, raw)
    review = ReviewRule.fit(labels, apply_temperature(raw, temperature), curated.study.review)
    return Predictor(model, temperature, review, curated.known_words(condition))


def _by_class(prefix: str, probabilities: np.ndarray, classes: tuple[str, ...]) -> pd.DataFrame:
    return pd.DataFrame(probabilities, columns=[f"{prefix}_{name}" for name in classes])


def _permuted(predictor: Predictor, test: Examples) -> pd.DataFrame:
    """Predictions with each metadata column in turn shuffled among the test items."""
    model, table = predictor.model, test.table
    random, parts = np.random.default_rng(model.setup.seed), []
    shuffles = list(product(model.setup.columns, range(_SHUFFLES)))
    variants = [test.with_column(name, random.permutation(table[name].to_numpy())) for name, _ in shuffles]
    for (column, shuffle), raw in zip(shuffles, model.predict_variants(variants), strict=True):
        part = _by_class("p", apply_temperature(raw, predictor.temperature), model.setup.classes)
        parts.append(part.assign(column=column, shuffle=shuffle, item_id=table["item_id"]))
    return pd.concat(parts)


def _verdicts(
    predictor: Predictor, jurors: dict[str, dict], heads: np.ndarray, test: Examples
) -> pd.DataFrame:
    """Each jury's weighted mean of its members' heads."""
    setup, parts = predictor.model.setup, []
    for jury, seats in jurors.items():
        weights = np.array([seats.get(annotator, 0) for annotator in setup.annotators])
        probabilities = apply_temperature(np.einsum("ihc,h->ic", heads, weights), predictor.temperature)
        parts.append(
            _by_class("p", probabilities, setup.classes).assign(jury=jury, item_id=test.table["item_id"])
        )
    return pd.concat(parts)
