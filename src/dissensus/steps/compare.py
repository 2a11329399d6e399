"""Derive every table from what is in MLflow. No model is loaded but a champion from other data."""

import shutil
from contextlib import suppress
from pathlib import Path

from dissensus.console import say
from dissensus.errors import InputError
from dissensus.hashing import digest
from dissensus.report.folder import ReportFolder
from dissensus.steps.incumbents import find_incumbent
from dissensus.studies.plan import Plan
from dissensus.tracking.curated import Curated
from dissensus.tracking.evaluations import find_finished
from dissensus.tracking.incumbents import deployed_versions, latest_incumbents
from dissensus.tracking.registry import aliased
from dissensus.version import code_digest


def compare(plan: Plan, curated: Curated) -> Path:
    """Write the report, and return its page.

    The options of a command narrow the work, and never the report: a small run keeps the larger table.
    """
    store, study, finished = curated.store, plan.study, find_finished(plan, curated)
    for condition, (_, best) in finished.champions.items():
        champion = aliased(store, study.registered_name(condition), "champion")
        if champion and champion.run_id != best.id:
            with suppress(InputError):  # `register` says why it cannot be compared
                find_incumbent(finished, condition, champion)
    key = digest(
        code_digest(),
        study.model_dump(mode="json", exclude={"corpus": {"path"}}),
        plan.budget,
        curated.run.id,
        finished.models,
        [(run.id, len(outcome.trials), outcome.failed) for outcome, run in finished.runs],
        [run.id for run in latest_incumbents(curated)],
        deployed_versions(curated),
    )

    folder = ReportFolder(store.home.folder / "reports" / study.name)
    stored = store.first(step="compare", key=key)
    if not (stored and folder.holds(key)):
        from dissensus.report.writing import write_report  # loads matplotlib, which takes a second

        with folder.drafting(key) as draft:
            write_report(finished.read(), draft)
            if stored is None:
                tags = {"step": "compare", "key": key, "simulated": str(curated.summary["simulated"]).lower()}
                with (
                    store.start(f"compare {study.name}", tags) as run_id,
                    store.files.uploading(run_id) as copy,
                ):
                    shutil.copytree(draft, copy, dirs_exist_ok=True)
    say(f"Report: {folder.path / 'report.html'}")
    return folder.path / "report.html"
