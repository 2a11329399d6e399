"""Search each model's settings on each condition. The test items are never downloaded."""

from collections import defaultdict
from contextlib import closing, suppress

from optuna.storages import RDBStorage

from dissensus.console import Workload, say
from dissensus.errors import InputError, listing, located
from dissensus.models import model_class
from dissensus.studies.plan import Plan
from dissensus.tracking.curated import Curated
from dissensus.tracking.searches import Outcome, composite_search, find_outcomes, planned_search
from dissensus.tuning.disk import check_disk, disk_need
from dissensus.tuning.optuna_study import close_killed_trials, open_storage
from dissensus.tuning.pools import SerialPool, open_pool
from dissensus.tuning.scheduling import run_jobs
from dissensus.tuning.searching import SearchJob


def tune(plan: Plan, curated: Curated) -> list[str]:
    """Return the names of the searches in which every trial failed."""
    singles = [cell for cell in plan.cells if cell[1] in plan.single_models]
    composites = [cell for cell in plan.cells if cell not in singles]
    jobs = [SearchJob(planned_search(curated, plan, c, m), plan.seeds) for c, m in singles]
    jobs += _repeats_of_members(plan, curated, composites)
    _check_ready(plan, curated, jobs, composites)
    combined = _combinations(plan, curated) if any(job.missing_trials for job in jobs) else []
    storage = open_storage(curated.store.home)
    try:
        _close_killed(curated, storage)
        fits = _run(jobs, plan, curated, storage)
        # These need their members' winners. They fit in a moment, so they stay in this process.
        searches = {cell: composite_search(curated, plan, *cell) for cell in composites}
        later = [SearchJob(search, plan.seeds) for search in searches.values() if search]
        fits += _run(later, plan, curated, storage)
    except BaseException:
        with suppress(Exception):  # a store may be the cause; then the next command tidies up
            curated.store.close_abandoned()
            _close_killed(curated, storage)
        raise
    if not fits:
        say("tune: every trial is already done")
    if combined:
        _name_outdated(combined, plan, curated)
    failed = [job.search.name for job in jobs + later if not job.outcome.winner]
    return failed + ["/".join(cell) for cell, search in searches.items() if search is None]


def _repeats_of_members(plan: Plan, curated: Curated, composites: list[tuple[str, str]]) -> list[SearchJob]:
    """Each seed of an ensemble of all tuned models needs that seed of those that the command leaves out."""
    conditions = {condition for condition, model in composites if not plan.model_spec(model).members}
    if plan.seeds == 1 or not conditions:
        return []
    others = [model for model in plan.single_models if model not in plan.models]
    members = find_outcomes(curated, plan, sorted(conditions), others)
    jobs = [SearchJob(member.search, plan.seeds, only_repeats=True) for member in members]
    return [job for job in jobs if job.outcome.winner and job.missing_repeats()]


def _run(jobs: list[SearchJob], plan: Plan, curated: Curated, storage: RDBStorage) -> int:
    workload, counts = Workload(), [len(job.missing_trials) + len(job.missing_repeats()) for job in jobs]
    for job, fits in zip(jobs, counts, strict=True):
        workload.add(job.search.model, job.items, fits)
    sent = {job: fits for job, fits in zip(jobs, counts, strict=True) if fits and not job.search.members}
    neural = sum(fits for job, fits in sent.items() if job.gpu)
    largest = max((job.model_bytes for job in sent if job.gpu), default=0)
    pool = (
        open_pool(plan.workers, plan.scheduler, sum(sent.values()) - neural, neural, largest)
        if sent
        else SerialPool()
    )
    with closing(pool):
        run_jobs(jobs, curated, pool, storage, workload)
    return workload.total


def _combinations(plan: Plan, curated: Curated) -> list[Outcome]:
    """The ensembles and cascades in the report that this command does not run."""
    others = [model for model in plan.all_models if model not in {*plan.single_models, *plan.models}]
    return find_outcomes(curated, plan, plan.conditions, others)


def _name_outdated(earlier: list[Outcome], plan: Plan, curated: Curated) -> None:
    standing = {outcome.key for outcome in _combinations(plan, curated)}
    for search in (outcome.search for outcome in earlier if outcome.key not in standing):
        say(
            f"{search.name} leaves the report, because one of its members has a new winner. "
            f"Add {search.model} to --models to combine them again."
        )


def _close_killed(curated: Curated, storage: RDBStorage) -> None:
    """Also in searches that this command leaves out."""
    for run in curated.store.find("KILLED", step="search"):
        close_killed_trials(storage, curated.store, run.tags.get("optuna_study", ""))


def _check_ready(
    plan: Plan, curated: Curated, jobs: list[SearchJob], composites: list[tuple[str, str]]
) -> None:
    """A bad setting, a missing download or a lack of disk stops the study now, and not hours into it."""
    sizes: dict[str, dict[str, int]] = defaultdict(dict)
    stored = 0
    for job in jobs:
        if job.missing_trials or job.missing_repeats():
            with located(f"{plan.source}: models.{job.search.model}"):
                job.model_bytes = sizes[job.search.condition][job.search.model] = _check_search(job)
            stored += disk_need(job, job.model_bytes)
    for condition, model in composites:
        spec = plan.model_spec(model)
        with located(f"{plan.source}: models.{model}"):
            _check_search(SearchJob(planned_search(curated, plan, condition, model), 1))
        tuned = {
            outcome.search.model for outcome in find_outcomes(curated, plan, [condition], plan.single_models)
        }
        if len(members := spec.members or {*tuned, *sizes[condition]}) < 2:
            raise InputError(
                f"'{model}' combines two tuned models or more, and under the {plan.budget} budget "
                f"{condition} has {listing(members) or 'none'}. Name them too, as in "
                f"--models lr,lgbm,{model}."
            )
        stored += 2 * plan.seeds * sum(sizes[condition].get(name, 0) for name in members)
    if stored:
        check_disk(curated.store.home, stored, max(max(of.values(), default=0) for of in sizes.values()))


def _check_search(job: SearchJob) -> int:
    """Returns the size of its largest model."""
    search, curated = job.search, job.search.curated
    family, setup = model_class(search.spec.family), search.setup()
    if "revision" in job.space.distributions:
        raise InputError("a search has one 'revision'. Put it under 'settings', with a model for each.")
    models = [family(setup, job.settings_with(values)) for values in job.space.extremes]
    for model in models:
        model.prepare()
    if folds := search.spec.folds:
        counts = curated.labels(search.condition, "train")["label"].value_counts()
        if counts.min() < folds:
            raise InputError(
                f"{folds} folds need {folds} training items of each class, and '{counts.idxmin()}' has "
                f"{counts.min()} in {search.condition}. Use fewer folds."
            )
    return max(model.stored_bytes(job.items) for model in models)
