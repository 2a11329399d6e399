"""Derive every table from what is in MLflow. No model is loaded."""

import shutil
from pathlib import Path

from dissensus.console import say
from dissensus.hashing import digest
from dissensus.report import write_report
from dissensus.report.folder import ReportFolder
from dissensus.studies.plan import Plan
from dissensus.tracking.curated import Curated
from dissensus.tracking.evaluations import read_evaluation, study_results
from dissensus.tracking.searches import evaluated_winners, find_outcomes
from dissensus.version import code_digest


def compare(plan: Plan, curated: Curated) -> Path:
    """Write the report, and return its page.

    The options of a command narrow the work, and never the report: a small run keeps the larger table.
    """
    store, study = curated.store, plan.study
    outcomes = find_outcomes(curated, plan, list(study.conditions), plan.all_models)
    champions = {condition: outcome for condition, (outcome, _) in evaluated_winners(outcomes, plan).items()}
    runs = [(o, run) for o in outcomes for fit in o.fits().values() if (run := o.evaluation(fit))]
    shown = {*plan.models, *(outcome.search.model for outcome in outcomes)}
    models = [model for model in plan.all_models if model in shown]
    key = digest(
        code_digest(),
        study.model_dump(mode="json", exclude={"corpus": {"path"}}),
        plan.budget,
        curated.run.id,
        models,
        [(run.id, len(outcome.trials), outcome.failed) for outcome, run in runs],
    )

    folder = ReportFolder(store.home.folder / "reports" / study.name)
    stored = store.first(step="compare", key=key)
    if not (stored and folder.holds(key)):
        evaluations = [read_evaluation(o, run, champions.get(o.search.condition) is o) for o, run in runs]
        with folder.drafting(key) as draft:
            write_report(study_results(plan, curated, models, evaluations), draft)
            if stored is None:
                tags = {"step": "compare", "key": key, "simulated": str(curated.summary["simulated"]).lower()}
                with (
                    store.start(f"compare {study.name}", tags) as run_id,
                    store.files.uploading(run_id) as copy,
                ):
                    shutil.copytree(draft, copy, dirs_exist_ok=True)
    say(f"Report: {folder.path / 'report.html'}")
    return folder.path / "report.html"
