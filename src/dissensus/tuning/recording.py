"""What a fit leaves in its MLflow run."""

import math
import time
from contextlib import suppress

from dissensus.console import LiveLine
from dissensus.models.base import Callback, epoch_curve
from dissensus.serving.packaging import package
from dissensus.stats.metric import Metric, Scored
from dissensus.tracking.records import Point
from dissensus.tracking.searches import Search
from dissensus.tracking.store import Store, StoreError
from dissensus.tuning.task import Fit, FitTask, write_files

_SECONDS_BETWEEN_WRITES = 10


class RunCallback(Callback):
    """Shows a fit's progress, and writes its curves in batches."""

    def __init__(self, store: Store, run_id: str, status: LiveLine) -> None:
        self._store, self._run_id, self._status = store, run_id, status
        self._seen: dict[tuple[str, int], float] = {}
        self._unwritten: list[Point] = []
        self._next_write = time.monotonic() + _SECONDS_BETWEEN_WRITES

    def epoch_scores(self, objective: Metric) -> dict[int, float]:
        return {step: value for (name, step), value in self._seen.items() if name == epoch_curve(objective)}

    def progress(self, done: int, total: int) -> None:
        self._status.count("step", done, total)

    def curve(self, step: int, **values: float) -> None:
        for name, value in values.items():
            if (name, step) not in self._seen:
                self._seen[name, step] = value
                self._unwritten.append(Point(name, value, step, time.time()))
        if time.monotonic() >= self._next_write:
            # A store that is away is left alone until the fit ends, by when it may be back.
            self._next_write = math.inf
            with suppress(StoreError):
                self.write()

    def write(self) -> None:
        self._store.log_curves(self._run_id, self._unwritten)
        self._unwritten, self._next_write = [], time.monotonic() + _SECONDS_BETWEEN_WRITES


def record_fit(search: Search, run_id: str, task: FitTask, fit: Fit, keep: bool) -> None:
    store, neural = search.curated.store, search.spec.supports.epochs
    if fit.predictions is not None and (keep or neural):
        with store.files.uploading(run_id) as folder:
            if neural:
                from dissensus.render.diagnostics import reliability_diagram
                from dissensus.render.plotting import marked, save

                diagram = reliability_diagram(Scored(task.data.validation.whole.truth, fit.predictions))
                save(
                    marked(diagram, search.curated.summary["simulated"]),
                    folder / "validation_reliability.png",
                )
            if keep and fit.files:
                write_files(fit.files, folder / "saved")
                package(folder / "saved", folder / "model", search.tags)
    tags = {"has_model": str(keep).lower()} | ({"pruned": "true"} if fit.pruned else {"device": fit.device})
    store.log(run_id, metrics=fit.metrics, tags=tags)
