"""Score each search's winner on the test items, once, and store all that needs the model."""

import shutil
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from dissensus.console import LiveLine, say
from dissensus.errors import InputError, printable
from dissensus.models.base import Callback
from dissensus.render.formats import bracketed, number
from dissensus.steps.answers import HeldOutItems
from dissensus.steps.evaluation_task import ARTIFACTS, MODEL, Evaluated, EvaluationTask
from dissensus.studies.plan import Plan
from dissensus.tracking.curated import Curated
from dissensus.tracking.records import Run
from dissensus.tracking.registry import log_model
from dissensus.tracking.seals import from_tags, within
from dissensus.tracking.searches import Outcome, Search, find_outcomes, settings_of
from dissensus.tuning.pools import Pool, SerialPool, open_pool
from dissensus.tuning.task import Failure, Task, read_files, write_files

_TOO_FEW_FOR_WORKERS = 8  # evaluations: starting local workers takes longer than they would save


def evaluate_winners(plan: Plan, curated: Curated) -> None:
    outcomes = find_outcomes(curated, plan, plan.conditions, plan.models)
    if not outcomes:
        raise InputError(
            f"no trial of these models has finished under the {plan.budget} budget. "
            f"Run 'dissensus tune {plan.source}' first, with the same options."
        )
    # A new setting or test set outdates every evaluation, and a champion is chosen among them all.
    others = [model for model in plan.all_models if model not in plan.models]
    outcomes += filter(Outcome.was_evaluated, find_outcomes(curated, plan, plan.conditions, others))
    waiting = [
        _Job(outcome, fit, repeat)
        for outcome in outcomes
        for repeat, fit in outcome.fits().items()
        if (run := outcome.evaluation(fit)) is None or "serving" not in run.tags  # format 1 is renewed
    ]
    if not waiting:
        return
    neural = [job.model_bytes for job in waiting if job.gpu]
    pool = (
        open_pool(
            plan.workers, plan.scheduler, len(waiting) - len(neural), len(neural), max(neural, default=0)
        )
        if plan.scheduler or len(waiting) > _TOO_FEW_FOR_WORKERS
        else SerialPool()
    )
    with ExitStack() as folders, closing(pool):
        _run([folders.enter_context(closing(job)) for job in waiting], pool)


def _run(waiting: "list[_Job]", pool: Pool) -> None:
    running: dict[Task, _Job] = {}
    while waiting or running:
        while job := next((job for job in waiting if pool.has_room(job.gpu)), None):
            waiting.remove(job)
            running[task := job.task(pool.remote)] = job
            pool.submit(task, Callback())
        with LiveLine(f"evaluate {next(iter(running.values())).name}"):
            done = pool.next_done()
        if done:
            with closing(job := running.pop(done[0])):
                if isinstance(done[1], Failure):
                    raise ChildProcessError(f"{job.name} cannot be evaluated: {done[1].message}")
                job.record(done[1])


def _uses_gpu(search: Search) -> bool:
    return search.spec.supports.gpu or any(_uses_gpu(member.search) for member in search.members)


class _Job:
    """The store's side of one evaluation."""

    _out: Path

    def __init__(self, outcome: Outcome, fit: Run, repeat: int) -> None:
        self.outcome, self.search, self.fit, self.repeat = outcome, outcome.search, fit, repeat
        self.name = self.search.name + (f" seed {repeat}" if repeat else "")
        self.gpu, self._folders = _uses_gpu(self.search), ExitStack()

    @property
    def model_bytes(self) -> int:
        seal = within(from_tags(self.fit.tags) or {}, "model")
        return sum(int(sealed.partition(":")[0]) for sealed in seal.values())

    def task(self, remote: bool) -> EvaluationTask:
        curated, condition = self.search.curated, self.search.condition
        fitted = self._folders.enter_context(curated.store.files.downloaded(self.fit, "model"))
        self._out = self._folders.enter_context(curated.store.files.scratch())
        return EvaluationTask(
            read_files(fitted, "**/*") if remote else fitted,
            None if remote else self._out,
            HeldOutItems.of(curated, condition, self.search.setup().cleaning),
            self.search.tags,
            curated.summary["jurors"].get(condition),
            first_seed=not self.repeat,
            gpu=self.gpu,
        )

    def record(self, found: Evaluated) -> None:
        search, fit, name = self.search, self.fit, self.name
        curated, condition, store = search.curated, search.condition, search.curated.store
        objective, metrics = (
            curated.objective(condition),
            found.metrics | {"fit_seconds": fit.metrics["fit_seconds"]},
        )
        # Other batches round a network's answers otherwise, and must not change which model is the best.
        of_trial = fit.metric(f"val_{objective.name}")
        if of_trial is not None and objective.needs == "decisions" and not found.point:
            metrics[f"val_{objective.name}"] = of_trial
        tags = {
            **search.tags,
            "step": "evaluate",
            "key": self.outcome.evaluation_key(fit),
            **curated.serving_keys(condition),
            "repeat": self.repeat,
            "fit_run": fit.id,
        }
        described = found.tags | {"model_settings": fit.tags["model_settings"]}
        described |= {"members": fit.tags["members"]} if search.members else {}
        write_files(found.files, self._out)
        with store.start(f"{name} test", tags) as run_id, store.files.uploading(run_id) as folder:
            for file in (self._out / ARTIFACTS).iterdir():
                shutil.move(file, folder)
            store.log(run_id, params=settings_of(fit), metrics=metrics, tags=described)
            curated.log_datasets(run_id, condition, "test")
            log_model(store, run_id, self._out / MODEL, search.tags)
        say(
            printable(f"{name}: test {objective.title} {bracketed(found.score, partial(number, decimals=4))}")
        )
        if found.point and not found.point.reached:
            say(printable(f"  {name}: {found.point.shortfall}"))

    def close(self) -> None:
        self._folders.close()
