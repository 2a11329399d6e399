"""Search each model's settings on each condition. The test items are never downloaded."""

from itertools import groupby

from dissensus.console import Workload, say
from dissensus.errors import InputError, located
from dissensus.models import model_class
from dissensus.studies.plan import Plan
from dissensus.tracking.curated import Curated
from dissensus.tracking.searches import Search
from dissensus.tuning.fitting import TuningData
from dissensus.tuning.optuna_study import open_storage
from dissensus.tuning.searching import SearchJob


def tune(plan: Plan, curated: Curated) -> list[str]:
    """Return the names of the searches in which every trial failed."""
    jobs = [
        SearchJob(Search(curated, condition, model, plan.model_spec(model)), plan.seeds)
        for condition, model in plan.cells
    ]
    workload = Workload()
    for job in jobs:
        if fits := len(job.missing_trials()) + len(job.missing_repeats()):
            workload.add(job.search.model, job.items, fits)
            with located(f"{plan.source}: models.{job.search.model}"):
                _check_ready(job)
    if not workload.total:
        say("tune: every trial is already done")

    storage = open_storage(curated.store.home)
    for condition, condition_jobs in groupby(jobs, lambda job: job.search.condition):
        data = TuningData(curated, condition)
        for job in condition_jobs:
            job.run(storage, data, workload)
    return [job.search.name for job in jobs if not job.outcome.trials]


def _check_ready(job: SearchJob) -> None:
    """A bad setting or a missing download stops the study now, and not hours into it."""
    search, curated = job.search, job.search.curated
    family, setup = model_class(search.spec.family), curated.setup(search.condition)
    for values in job.space.extremes:
        family(setup, search.spec.settings | values).prepare()
    if folds := search.spec.folds:
        counts = curated.labels(search.condition, "train")["label"].value_counts()
        if counts.min() < folds:
            raise InputError(
                f"{folds} folds need {folds} training items of each class, and '{counts.idxmin()}' has "
                f"{counts.min()} in {search.condition}. Use fewer folds."
            )
