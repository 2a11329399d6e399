"""Keep a pool busy with the fits of several searches."""

import time
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from optuna.storages import RDBStorage

from dissensus.console import Workload
from dissensus.models.family import POOLING_FILE
from dissensus.tracking.curated import Curated
from dissensus.tuning.pools import Pool, SerialPool
from dissensus.tuning.searching import RunningTrial, SearchJob
from dissensus.tuning.task import FitTask, Task, TuningData, read_files


def run_jobs(
    jobs: list[SearchJob], curated: Curated, pool: Pool, storage: RDBStorage, workload: Workload
) -> None:
    """Earlier searches go first, so that a worker mostly stays with one condition's features."""

    @lru_cache(maxsize=2)  # neural and classical searches may be at different conditions
    def data_of(condition: str) -> TuningData:
        parts = curated.training(condition), curated.holdout(condition, "validation")
        return TuningData(f"{curated.run.id}/{condition}", *parts)

    waiting, opened = list(jobs), list[SearchJob]()
    running: dict[Task, tuple[SearchJob, RunningTrial, float]] = {}

    def fill(job: SearchJob) -> None:
        while job.has_task() and pool.has_room(job.gpu):
            trial = job.start(data_of(job.search.condition), live=isinstance(pool, SerialPool))
            task = _for_another_machine(trial.task) if pool.remote else trial.task
            running[task] = job, trial, time.monotonic()
            trial.status.start()
            pool.submit(task, trial.callback)
        if job.running or job.has_task():
            opened.append(job)
        else:
            job.close()

    try:
        while True:
            earlier, opened = opened, []
            for job in earlier:
                fill(job)
            while job_with_room := next((job for job in waiting if pool.has_room(job.gpu)), None):
                waiting.remove(job_with_room)
                job_with_room.open(storage)
                fill(job_with_room)
            if not running:
                return
            if done := pool.next_done():
                job, trial, started = running.pop(done[0])
                trial.status.stop()
                lines = job.finish(trial, done[1])
                for line in lines:
                    seconds = (time.monotonic() - started) / len(lines)
                    workload.finish(job.search.model, job.items, seconds, line, pool.size)
    finally:
        for _, trial, _ in running.values():
            trial.status.stop()


def _for_another_machine(task: FitTask) -> FitTask:
    name = task.variants[0].get("checkpoint")
    files = read_files(Path(name), "*") | read_files(Path(name), POOLING_FILE) if name else {}
    return replace(task, checkpoint=files, scratch=None)
