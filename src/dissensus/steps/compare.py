"""Derive every table from what is in MLflow. No model is loaded."""

import shutil
from pathlib import Path

from dissensus.console import say
from dissensus.hashing import digest
from dissensus.report.folder import ReportFolder
from dissensus.studies.plan import Plan
from dissensus.tracking.curated import Curated
from dissensus.tracking.evaluations import find_finished
from dissensus.version import code_digest


def compare(plan: Plan, curated: Curated) -> Path:
    """Write the report, and return its page.

    The options of a command narrow the work, and never the report: a small run keeps the larger table.
    """
    store, study, finished = curated.store, plan.study, find_finished(plan, curated)
    key = digest(
        code_digest(),
        study.model_dump(mode="json", exclude={"corpus": {"path"}}),
        plan.budget,
        curated.run.id,
        finished.models,
        [(run.id, len(outcome.trials), outcome.failed) for outcome, run in finished.runs],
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
