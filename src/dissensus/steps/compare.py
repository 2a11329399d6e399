"""Derive every table from what is in MLflow. No model is loaded."""

import shutil
from pathlib import Path

import pandas as pd

from dissensus.console import say
from dissensus.hashing import digest
from dissensus.report import write_report
from dissensus.results import Evaluation, StudyResults
from dissensus.studies.plan import Plan
from dissensus.tracking.curated import Curated
from dissensus.tracking.searches import Outcome, evaluated_winners, find_outcomes, settings_of, validation_f1
from dissensus.tracking.store import Run, Store
from dissensus.version import VERSION


def compare(plan: Plan, curated: Curated) -> Path:
    """Write the report, and return its page."""
    store, results = curated.store, load_results(plan, curated)
    shown = [(e.run_id, e.trials, e.failed_trials) for e in results.evaluations]
    study = plan.study.model_dump(mode="json", exclude={"corpus": {"path"}})
    key = digest(
        VERSION, study, plan.budget, results.corpus.run_id, results.conditions, results.models, shown
    )

    target = store.home.folder / "reports" / plan.study.name
    draft = target.with_name(f".{target.name}.draft")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    page = write_report(results, draft)
    if store.first(step="compare", key=key) is None:
        tags = {"step": "compare", "key": key, "simulated": str(results.corpus.simulated).lower()}
        with store.start(f"compare {plan.study.name}", tags) as run_id, store.uploading(run_id) as folder:
            shutil.copytree(draft, folder, dirs_exist_ok=True)
    _publish(draft, target)
    say(f"Report: {target / page.name}")
    return target / page.name


def load_results(plan: Plan, curated: Curated) -> StudyResults:
    """All that is evaluated for the present data, settings and budget.

    The options of a command narrow the work, and never the report: a small run keeps the larger table.
    """
    store, study = curated.store, plan.study
    outcomes = find_outcomes(curated, plan, list(study.conditions), list(study.models))
    champions = {condition: outcome for condition, (outcome, _) in evaluated_winners(outcomes, plan).items()}
    evaluations = [
        _evaluation(store, outcome, run, repeat, champions.get(outcome.search.condition) is outcome)
        for outcome in outcomes
        for repeat, fit in outcome.fits().items()
        if (run := outcome.evaluation(fit))
    ]
    shown = {*plan.models, *(outcome.search.model for outcome in outcomes)}
    models = [model for model in study.models if model in shown]
    inapplicable = {(c, m) for c in study.conditions for m in models if not plan.applies(c, m)}
    return StudyResults(
        study, plan.budget, curated.for_report(), list(study.conditions), models, evaluations, inapplicable
    )


def _evaluation(store: Store, outcome: Outcome, run: Run, repeat: int, champion: bool) -> Evaluation:
    search = outcome.search
    jurors = search.curated.summary["jurors"].get(search.condition, {})
    has_columns = bool(search.curated.study.conditions[search.condition].metadata)

    def table(name: str) -> pd.DataFrame:
        with store.downloaded(run, f"{name}.parquet") as path:
            return pd.read_parquet(path)

    costs = {name: run.metrics[name] for name in ("fit_seconds", "predict_seconds", "items_per_second")}
    return Evaluation(
        run_id=run.id,
        condition=search.condition,
        model=search.model,
        repeat=repeat,
        settings=settings_of(run),
        trials=len(outcome.trials),
        failed_trials=outcome.failed,
        validation_f1=validation_f1(run),
        champion=champion,
        temperature=run.metrics["temperature"],
        predictions=table("predictions"),
        costs={"search_seconds": sum(trial.metrics["seconds"] for trial in outcome.trials.values()), **costs},
        device=run.tags["device"],
        permuted=table("permuted") if has_columns and not repeat else None,
        juries=table("juries") if jurors else None,
        jurors=jurors,
    )


def _publish(draft: Path, target: Path) -> None:
    """Replace the files of the last report, and leave alone what the user keeps beside them."""
    manifest = target / ".written"
    written = sorted(path.relative_to(draft).as_posix() for path in draft.rglob("*") if path.is_file())
    for stale in set(manifest.read_text().splitlines() if manifest.exists() else ()) - set(written):
        (target / stale).unlink(missing_ok=True)
    (draft / manifest.name).write_text("\n".join(written))
    for name in [manifest.name, *written]:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (draft / name).replace(target / name)
    shutil.rmtree(draft)
