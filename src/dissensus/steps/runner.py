"""Open the stores for one command, and run its steps."""

from pathlib import Path

from dissensus.errors import listing
from dissensus.home import existing_home, find_home
from dissensus.steps.compare import compare
from dissensus.steps.curate import curate
from dissensus.steps.evaluate import evaluate_winners
from dissensus.steps.healing import heal
from dissensus.steps.register import register
from dissensus.steps.tune import tune
from dissensus.studies.plan import Plan
from dissensus.tracking.artifacts import DamagedError
from dissensus.tracking.curated import find_curated
from dissensus.tracking.registry import check_names, check_registry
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
        if "register" in steps:
            check_registry(store)
            check_names(
                store, (plan.study.registered_name(c) for c in plan.conditions if not plan.study.leaking(c))
            )
        failed = _healing_steps(plan, store, steps, promote)
    if failed:
        raise SearchFailedError(
            f"every trial failed in {listing(failed)}. Each run's 'error' tag has the cause."
        )


def _healing_steps(plan: Plan, store: Store, steps: tuple[str, ...], promote: bool) -> list[str]:
    """Alone, `tune` reads no test item and `compare` needs no weights, so neither inspects the files."""
    if set(steps) <= {"tune", "compare"}:
        return _steps(plan, store, steps, promote)
    suspects: dict[str, str] = {}
    earlier = {run.id for run in store.find(None)}  # a store that damages new files too would never heal
    while True:
        heal(plan.study, store, suspects)
        try:
            return _steps(plan, store, steps, promote)
        except DamagedError as error:  # a quick inspection misses what only reading a file shows
            if error.run_id in suspects or error.run_id not in earlier:
                raise
            suspects[error.run_id] = error.path


def _steps(plan: Plan, store: Store, steps: tuple[str, ...], promote: bool) -> list[str]:
    curated = curate(plan, store) if "curate" in steps else find_curated(store, plan)
    failed = tune(plan, curated) if "tune" in steps else []
    if len(failed) < len(plan.cells):
        if "evaluate" in steps:
            evaluate_winners(plan, curated)
        if "register" in steps:
            register(plan, curated, promote, report="compare" in steps)
        elif "compare" in steps:
            compare(plan, curated)
    return failed
