"""Open the stores for one command, and run its steps."""

from pathlib import Path

from dissensus.errors import listing
from dissensus.home import existing_home, find_home
from dissensus.steps.compare import compare
from dissensus.steps.curate import curate
from dissensus.steps.evaluate import evaluate_winners
from dissensus.steps.register import register
from dissensus.steps.tune import tune
from dissensus.studies.plan import Plan
from dissensus.tracking.curated import find_curated
from dissensus.tracking.store import Store

STEPS = ("curate", "tune", "evaluate", "compare", "register")


class SearchFailedError(RuntimeError):
    """Every trial of a search failed. The rest of the study is done."""


def run_steps(
    plan: Plan, home: str | Path | None = None, steps: tuple[str, ...] = STEPS, promote: bool = False
) -> None:
    begins, name = "curate" in steps, plan.study.name
    found = find_home(home) if begins else existing_home(home, f"run 'dissensus curate {plan.source}'")
    with found.lock(f"study {name}"), (store := Store(found, name, create=begins)).working():
        curated = curate(plan, store) if begins else find_curated(store, plan)
        failed = tune(plan, curated) if "tune" in steps else []
        if len(failed) < len(plan.cells):
            if "evaluate" in steps:
                evaluate_winners(plan, curated)
            if "compare" in steps:
                compare(plan, curated)
            if "register" in steps:
                register(plan, curated, promote)
    if failed:
        raise SearchFailedError(
            f"every trial failed in {listing(failed)}. Each run's 'error' tag has the cause."
        )
