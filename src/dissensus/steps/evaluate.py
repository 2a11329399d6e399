"""Score each search's winner on the test items, once, and store all that needs the model."""

import json
from functools import partial
from pathlib import Path

from dissensus.console import LiveLine, say
from dissensus.errors import InputError
from dissensus.render.formats import bracketed, number
from dissensus.serving.packaging import read_mlflow_model, write_mlflow_model
from dissensus.stats.bootstrap import Estimate
from dissensus.stats.metrics import metrics_for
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
    # A new review setting or test set outdates every evaluation, and a champion is chosen among them all.
    others = [model for model in plan.all_models if model not in plan.models]
    outcomes += filter(Outcome.was_evaluated, find_outcomes(curated, plan, plan.conditions, others))
    for outcome in outcomes:
        for repeat, fit in outcome.fits().items():
            run = outcome.evaluation(fit)
            if run is None or "review" not in run.tags:  # release 0.1 stored no review rule
                _evaluate(outcome, fit, repeat)


def _evaluate(outcome: Outcome, fit: Run, repeat: int) -> None:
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
        LiveLine(f"evaluate {name}"),
        store.start(f"evaluate {name}", tags) as run_id,
        store.files.downloaded(fit, "model") as fitted,
        store.files.uploading(run_id) as folder,
    ):
        answers = HeldOutAnswers(read_mlflow_model(fitted).model, curated, condition)
        wanted = [m for m in metrics_for(answers.test.truth.classes).values() if m.needs != "votes"]
        scores = evaluate(answers.on_test, wanted)
        _write_files(answers, scores, folder, first_seed=not repeat)
        predictor = answers.predictor
        metrics = {key: value for key, value in fit.metrics.items() if key.startswith("val_")}
        metrics |= as_metrics("test", scores) | predictor.model.own_metrics
        metrics |= {
            "temperature": predictor.temperature,
            "fit_seconds": fit.metrics["fit_seconds"],
            "predict_seconds": answers.seconds,
            "items_per_second": len(answers.items) / answers.seconds,
        }
        described = {"device": predictor.model.device, "model_settings": fit.tags["model_settings"]}
        described |= {"members": fit.tags["members"]} if search.members else {}
        store.log(run_id, params=settings_of(fit), metrics=metrics, tags=described)
        curated.log_datasets(run_id, condition, "test")
        with store.files.scratch() as scratch:
            write_mlflow_model(predictor, scratch / "model", search.tags)
            log_model(store, run_id, scratch / "model", search.tags)
    say(f"{name}: test F1 {bracketed(scores['f1_weighted'], partial(number, decimals=4))}")


def _write_files(
    answers: HeldOutAnswers, scores: dict[str, Estimate], folder: Path, first_seed: bool
) -> None:
    from dissensus.render.diagnostics import confusion_figure, reliability_diagram
    from dissensus.render.plotting import marked, save

    setup, summary, matrix = answers.predictor.model.setup, answers.curated.summary, answers.on_test.confusion
    named = {key: value._asdict() for key, value in scores.items()}
    details = {"scores": named, "classes": setup.classes, "confusion": matrix.tolist()}
    (folder / "test.json").write_text(json.dumps(details, indent=1))
    save(
        marked(confusion_figure(matrix, setup.classes), summary["simulated"]), folder / "confusion_matrix.png"
    )
    save(marked(reliability_diagram(answers.on_test), summary["simulated"]), folder / "reliability.png")
    answers.table().to_parquet(folder / "predictions.parquet", index=False)
    if setup.columns and first_seed:
        answers.permuted().to_parquet(folder / "permuted.parquet", index=False)
    if jurors := summary["jurors"].get(answers.condition):
        answers.verdicts(jurors).to_parquet(folder / "juries.parquet", index=False)
