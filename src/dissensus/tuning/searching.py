"""One search: which fits it still lacks, and their runs and trials from start to end."""

import json
import math
from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from optuna.storages import RDBStorage

from dissensus.console import LiveLine
from dissensus.errors import printable
from dissensus.models import model_class
from dissensus.models.base import Model, epoch_curve
from dissensus.render.formats import number as shown
from dissensus.serving.packaging import read_mlflow_model
from dissensus.tracking.records import Run
from dissensus.tracking.searches import Search, has_model, objective_of, read_outcome, settings_of
from dissensus.tracking.store import PARENT
from dissensus.tuning.optuna_study import OptunaStudy
from dissensus.tuning.pools.base import WORKERS_DIED
from dissensus.tuning.recording import RunCallback, record_fit
from dissensus.tuning.space import Space
from dissensus.tuning.task import Failure, Fit, FitTask, Result, TuningData

_MOST_IN_ONE_FIT = 8  # trials, which one interruption loses together


@dataclass(frozen=True)
class _OpenRun:
    id: str
    name: str
    number: int | None = None  # of the trial; None for a repeat of the winner
    optuna_trial: int = 0


@dataclass(frozen=True)
class RunningTrial:
    """A task that a pool is fitting, with a run for each of its variants."""

    task: FitTask
    runs: list[_OpenRun]
    status: LiveLine
    callback: RunCallback


@dataclass(eq=False)
class SearchJob:
    search: Search
    seeds: int
    only_repeats: bool = False
    running: int = 0
    model_bytes: int = 0  # of its largest model, once that is checked
    _members: dict[int, dict[str, Model]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        search, study = self.search, self.search.curated.study
        self.store, self.gpu = search.curated.store, search.spec.supports.gpu
        self.space = Space(search.spec, study.seed)
        self.outcome = read_outcome(search, search.present_key())
        self.items = search.curated.size(search.condition, "train")
        self.keeps_all = search.spec.supports.epochs and study.keep_weights == "all"
        wanted = 0 if self.only_repeats else self.space.size
        self._fitted_again: set[int] = set()
        self._revisions = {
            self._named_in(search.spec.settings | self.space.draw(number)): revision
            for number, run in self.outcome.trials.items()
            if (revision := settings_of(run).get("revision"))
        }
        self.missing_trials = [
            n for n in range(wanted) if n not in self.outcome.trials
        ] or self._lost_leader()
        self._with_weights = {n: run for n, run in self.outcome.whole_trials.items() if has_model(run)}
        self._curve = cache(lambda run_id: self.store.curve(run_id, epoch_curve(search.metric)))
        self._repeats: list[int] | None = None  # known once the winner is

    def settings_with(self, drawn: dict[str, Any]) -> dict[str, Any]:
        """An encoder stays at the revision of the search's first trial, whatever is published since."""
        settings = self.search.spec.settings | drawn
        if earlier := self._revisions.get(self._named_in(settings)):
            return settings | {"revision": earlier}
        return (
            settings | model_class(self.search.spec.family)(self.search.setup(), settings).resolved_settings()
        )

    def missing_repeats(self) -> list[int]:
        if self.seeds == 1:
            return []
        done, of_members = self.outcome.fits(), [member.fits() for member in self.search.members]
        return [r for r in range(1, self.seeds) if r not in done and all(r in fits for fits in of_members)]

    def open(self, storage: RDBStorage) -> None:
        search, store, key = self.search, self.store, self.outcome.key
        runs = [
            run
            for run in store.by_use(step="search", settings=search.settings_key)
            if objective_of(run) == search.objective
        ]
        used, run = next(iter(runs), None), next((run for run in runs if run.tags["key"] == key), None)
        tags = {
            **search.tags,
            "step": "search",
            "key": key,
            "settings": search.settings_key,
            "objective": search.objective,
        }
        self._parent = run.id if run else store.begin(f"tune {search.name}", tags)
        self._changed = (
            not run or run.status != "FINISHED" or bool(self.missing_trials or self.missing_repeats())
        )
        if run and self._changed:
            store.reopen(run.id)
        self._optuna = OptunaStudy(storage, self.outcome, self.space, self._parent)
        if self._changed or not used or used.id != self._parent:
            store.mark_used(self._parent, optuna_study=self._optuna.name)
        self._groups = self._sharing_a_fit(self.missing_trials)

    def has_task(self) -> bool:
        """Whether a fit can start now. Repeats wait for the winner, and a pruned search for each trial."""
        if not (self._groups or self.running):
            self._groups = self._sharing_a_fit(self._lost_leader())
        if self._groups:
            return not (self.search.spec.prune and self.running)
        if self._repeats is None and not self.running:
            self._repeats = self.missing_repeats() if self.outcome.winner else []
        return bool(self._repeats)

    def start(self, data: TuningData, live: bool) -> RunningTrial:
        search = self.search
        if self._repeats and (winner := self.outcome.winner):
            repeat = self._repeats.pop(0)
            tags = {"step": "repeat", "winner": winner.id, "repeat": repeat}
            task = self._task([settings_of(winner)], data, repeat)
            runs = [self._begin(f"seed {repeat}", tags, task.variants[0], task)]
        else:
            group = self._groups.pop(0)
            task = replace(
                self._task(list(group.values()), data, 0),
                folds=search.spec.folds,
                keep_from=self._keep_from(),
                rivals=self._rivals(min(group)) if search.spec.prune else None,
            )
            tags = {"step": "trial", "search": self.outcome.key, "optuna_study": self._optuna.name}
            tags |= {"validation": search.curated.holdout_key(search.condition, "validation")}
            runs = [self._begin(f"trial {n}", tags, settings, task, n) for n, settings in group.items()]
        self.running += 1
        status = LiveLine(runs[0].name, live)
        return RunningTrial(task, runs, status, RunCallback(self.store, runs[0].id, status))

    def finish(self, trial: RunningTrial, result: Result) -> list[str]:
        """Store the result, and return a line about each fit. After a failure the search goes on."""
        trial.callback.write()
        if isinstance(result, Failure):
            lines = [self._end(trial, run, result) for run in trial.runs]
            if result is WORKERS_DIED and self.search.spec.prune:
                self._groups, self._repeats = [], []  # later trials would be judged without this rival
        else:
            # Only the best fit brings its weights, so it is stored before another could pass for the winner.
            ranked = sorted(zip(trial.runs, result, strict=True), key=lambda pair: -self._merit(pair[1]))
            lines = [self._end(trial, run, fit) for run, fit in ranked]
        self.running -= 1
        self._drop_losing_weights()
        return lines

    def close(self) -> None:
        self._members.clear()
        if not self._changed:
            return
        self._drop_losing_weights()
        if winner := self.outcome.winner:
            summary = {name: value for name, value in winner.metrics.items() if name.startswith("val_")}
            summary["trials"] = len(self.outcome.trials)
            self.store.log(self._parent, metrics=summary, tags={"best_run": winner.id})
        self.store.end(self._parent)

    def _lost_leader(self) -> list[int]:
        """The best trial, if it lost its weights under another objective and so has to be fitted again."""
        leader = self.outcome.leader
        lost = (
            set() if leader is None or has_model(leader) else {int(leader.tags["trial"])} - self._fitted_again
        )
        self._fitted_again |= lost
        for number in lost:
            del self.outcome.trials[number]
        return list(lost)

    @staticmethod
    def _named_in(settings: dict[str, Any]) -> tuple[object, object]:
        return settings.get("checkpoint"), settings.get("revision")

    def _merit(self, fit: Fit) -> float:
        return self.search.metric.merit(fit.metrics["objective"])

    def _sharing_a_fit(self, numbers: list[int]) -> list[dict[int, dict[str, Any]]]:
        """The settings of these trials by number, in groups that differ in the nested setting alone."""
        groups: dict[object, dict[int, dict[str, Any]]] = defaultdict(dict)
        for number in numbers:
            settings = self.settings_with(self.space.draw(number))
            nested = model_class(self.search.spec.family).nested_setting
            rest = json.dumps({name: value for name, value in settings.items() if name != nested})
            groups[rest if nested in settings else number][number] = settings
        return [
            dict(list(group.items())[start : start + _MOST_IN_ONE_FIT])
            for group in groups.values()
            for start in range(0, len(group), _MOST_IN_ONE_FIT)
        ]

    def _task(self, variants: list[dict[str, Any]], data: TuningData, repeat: int) -> FitTask:
        search = self.search
        if repeat not in self._members:
            self._members = {repeat: {m.search.model: self._model(m.fits()[repeat]) for m in search.members}}
        setup = search.setup(repeat)
        return FitTask(
            search.spec.family,
            setup,
            variants,
            data,
            planned_fits=len(search.curated.study.conditions)
            * self.space.size
            * (1 + (search.spec.folds or 0)),
            members=self._members[repeat],
            scratch=self.store.files.scratch_root,
        )

    def _model(self, fit: Run) -> Model:
        with self.store.files.downloaded(fit, "model") as folder:
            return read_mlflow_model(folder).model

    def _keep_from(self) -> float:
        kept = () if self.keeps_all else self._with_weights.values()
        return max(map(self.search.merit, kept), default=-math.inf)

    def _rivals(self, number: int) -> list[dict[int, float]]:
        earlier = [run for n, run in self.outcome.whole_trials.items() if n < number]
        return [self._curve(run.id) for run in earlier]

    def _begin(
        self,
        title: str,
        tags: dict[str, Any],
        settings: dict[str, Any],
        task: FitTask,
        trial: int | None = None,
    ) -> _OpenRun:
        search, name = self.search, f"{self.search.name} {title}"
        tags = {
            **search.tags,
            **tags,
            PARENT: self._parent,
            "objective": search.objective,
            "model_settings": json.dumps(settings),
        }
        tags |= {} if trial is None else {"trial": trial}
        tags |= {"members": ",".join(task.members)} if task.members else {}
        run_id, link = self.store.begin(name, tags), {}
        if trial is not None:
            link["optuna_trial"] = self._optuna.begin(trial, settings, run_id)
        params = model_class(task.family)(task.setup, settings).settings.model_dump()
        self.store.log(run_id, params={**params, "seed": task.setup.seed}, tags=link)
        search.curated.log_datasets(run_id, search.condition, "train", "validation")
        return _OpenRun(run_id, name, trial, **link)

    def _end(self, trial: RunningTrial, run: _OpenRun, fit: Fit | Failure) -> str:
        if isinstance(fit, Failure):
            self.store.log(run.id, tags={"error": fit.details or fit.message})
            line = f"{run.name} failed: {fit.message}"
        else:
            wanted = run.number is None or self._merit(fit) >= self._keep_from()
            record_fit(self.search, run.id, trial.task, fit, wanted and fit.files is not None)
            basis = "cross-validated" if trial.task.folds else "validation"
            score = f"{printable(self.search.metric.title)} {shown(fit.metrics['objective'], decimals=4)}"
            line = f"{run.name}: {basis} {score}{', pruned' if fit.pruned else ''}"
        self.store.end(run.id, "FAILED" if isinstance(fit, Failure) else "FINISHED")
        if run.number is not None:
            stored = self.store.get(run.id)
            self._optuna.end(run.optuna_trial, stored, trial.callback.epoch_scores(self.search.metric))
            if stored.status == "FINISHED":
                self.outcome.trials[run.number] = stored
                self._with_weights |= {run.number: stored} if has_model(stored) else {}
        return line

    def _drop_losing_weights(self) -> None:
        """Those that won under another objective stay, for a return to it."""
        search, kept = self.search, self._with_weights
        for n in [] if self.keeps_all else sorted(kept, key=lambda n: (-search.merit(kept[n]), n))[1:]:
            if objective_of(kept[n]) == search.objective:
                run = kept.pop(n)
                self.store.files.delete(run.artifact_uri, "model")
                self.store.log(run.id, tags={"has_model": "false"})
