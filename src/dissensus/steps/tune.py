"""Search each model's settings on each condition. The test items are never downloaded."""

from itertools import groupby

from dissensus.console import Workload, say
from dissensus.errors import located
from dissensus.models import model_class
from dissensus.studies.plan import Plan
from dissensus.tracking.curated import find_curated
from dissensus.tracking.searches import Search
from dissensus.tracking.store import Store
from dissensus.tuning.fitting import TuningData
from dissensus.tuning.optuna_study import open_storage
from dissensus.tuning.searching import SearchJob


def tune(plan: Plan, store: Store) -> list[str]:
    """Return the names of the searches in which every trial failed."""
    curated = find_curated(store, plan)
    jobs = [
        SearchJob(Search(curated, condition, model, plan.model_spec(model)), plan.seeds)
        for condition, model in plan.cells
    ]
    workload, checked = Workload(), set()
    for job in jobs:
        fits = len(job.missing_trials()) + len(job.missing_repeats())
        workload.add(job.search.model, job.items, fits)
        needs = job.search.model, plan.study.conditions[job.search.condition].text_statistics
        if fits and needs not in checked:
            checked.add(needs)
            _check_ready(plan, job)
    if not checked:
        say("tune: every trial is already done")

    storage = open_storage(store.home)
    for condition, condition_jobs in groupby(jobs, lambda job: job.search.condition):
        data = TuningData(curated, condition)
        for job in condition_jobs:
            job.run(storage, data, workload)
    return [job.search.name for job in jobs if not job.outcome.trials]


def _check_ready(plan: Plan, job: SearchJob) -> None:
    """A bad setting or a missing download stops the study now, and not hours into it."""
    search = job.search
    family, setup = model_class(search.spec.family), search.curated.setup(search.condition)
    with located(f"{plan.source}: models.{search.model}"):
        models = [family(setup, search.spec.settings | values) for values in job.space.extremes]
    for model in models:
        model.prepare()
