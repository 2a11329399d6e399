"""Score each search's winner on the test items, once, and store all that needs the model."""

import json
from dataclasses import asdict
from functools import partial
from pathlib import Path

from dissensus.console import LiveLine, say
from dissensus.errors import InputError, printable
from dissensus.render.formats import bracketed, number
from dissensus.serving.packaging import read_mlflow_model, write_mlflow_model
from dissensus.stats.bootstrap import Estimate
from dissensus.stats.scores import as_metrics, evaluate
from dissensus.steps.answers import HeldOutAnswers
from dissensus.studies.plan import Plan
from dissensus.tracking.curated import Curated
from dissensus.tracking.records import Run
from dissensus.tracking.registry import log_model
from dissensus.tracking.searches import Outcome, find_outcomes, settings_of


def evaluate_winners(plan: Plan, curated: Curated) -> None:
    outcomes = find_outcomes(curated, plan, plan.conditions, plan.models)
    if not outcomes:
        raise InputError(
            f"no trial of these models has finished under the {plan.budget} budget. "
            f"Run 'dissensus tune {plan.source}' first, with the same options."
        )
    # A new setting or test set outdates every evaluation, and a champion is chosen among them all.
    others = [model for model in plan.all_models if model not in plan.models]
    outcomes += filter(Outcome.was_evaluated, find_outcomes(curated, plan, plan.conditions, others))
    for outcome in outcomes:
        for repeat, fit in outcome.fits().items():
            run = outcome.evaluation(fit)
            if run is None or "serving" not in run.tags:  # one of format 1 is renewed
                _evaluate(outcome, fit, repeat)


def _evaluate(outcome: Outcome, fit: Run, repeat: int) -> None:
    search = outcome.search
    curated, condition, store = search.curated, search.condition, search.curated.store
    name = search.name + (f" seed {repeat}" if repeat else "")
    tags = {
        **search.tags,
        "step": "evaluate",
        "key": outcome.evaluation_key(fit),
        **curated.serving_keys(condition),
        "repeat": repeat,
        "fit_run": fit.id,
    }
    with (
        LiveLine(f"evaluate {name}"),
        store.start(f"{name} test", tags) as run_id,
        store.files.downloaded(fit, "model") as fitted,
        store.files.uploading(run_id) as folder,
    ):
        answers = HeldOutAnswers(read_mlflow_model(fitted).model, curated, condition)
        scores = evaluate(answers.on_test)
        _write_files(answers, scores, folder, first_seed=not repeat)
        predictor, objective, point = (
            answers.predictor,
            curated.objective(condition),
            answers.predictor.rule.point,
        )
        metrics = as_metrics("val", evaluate(answers.on_validation))
        # Other batches round a network's answers otherwise, and must not change which model is the best.
        of_trial = fit.metric(f"val_{objective.name}")
        if of_trial is not None and objective.needs == "decisions" and not point:
            metrics[f"val_{objective.name}"] = of_trial
        metrics |= as_metrics("test", scores) | predictor.model.own_metrics
        metrics |= cut._asdict() if (cut := predictor.model.cut(answers.items)) else {}
        metrics |= {
            "temperature": predictor.rule.calibration.temperature,
            "fit_seconds": fit.metrics["fit_seconds"],
            "predict_seconds": answers.seconds,
            "items_per_second": len(answers.items) / answers.seconds,
        }
        described = {"device": predictor.model.device, "model_settings": fit.tags["model_settings"]}
        described |= {"members": fit.tags["members"]} if search.members else {}
        described |= {"cross_fitted": "true"} if answers.cross_fitted else {}
        described |= {"operating_point": json.dumps(asdict(point))} if point else {}
        store.log(run_id, params=settings_of(fit), metrics=metrics, tags=described)
        curated.log_datasets(run_id, condition, "test")
        with store.files.scratch() as scratch:
            write_mlflow_model(predictor, scratch / "model", search.tags)
            log_model(store, run_id, scratch / "model", search.tags)
    say(
        printable(
            f"{name}: test {objective.title} {bracketed(scores[objective.name], partial(number, decimals=4))}"
        )
    )
    if point and not point.reached:
        say(printable(f"  {name}: {point.shortfall}"))


def _write_files(
    answers: HeldOutAnswers, scores: dict[str, Estimate], folder: Path, first_seed: bool
) -> None:
    from dissensus.render.diagnostics import confusion_figure, precision_recall_figure, reliability_diagram
    from dissensus.render.plotting import marked, save

    setup, summary, matrix = answers.predictor.model.setup, answers.curated.summary, answers.on_test.confusion
    named = {key: value._asdict() for key, value in scores.items()}
    details = {"scores": named, "classes": setup.classes, "confusion": matrix.tolist()}
    (folder / "test.json").write_text(json.dumps(details, indent=1))
    for name, figure in {
        "confusion_matrix": confusion_figure(matrix, setup.classes),
        "reliability": reliability_diagram(answers.on_test),
        "precision_recall": precision_recall_figure(answers.on_test),
    }.items():
        save(marked(figure, summary["simulated"]), folder / f"{name}.png")
    answers.table().to_parquet(folder / "predictions.parquet", index=False)
    if answers.cross_fitted:
        answers.validation_table().to_parquet(folder / "cross_fitted.parquet", index=False)
    if setup.columns and first_seed:
        answers.permuted().to_parquet(folder / "permuted.parquet", index=False)
    if jurors := summary["jurors"].get(answers.condition):
        answers.verdicts(jurors).to_parquet(folder / "juries.parquet", index=False)
