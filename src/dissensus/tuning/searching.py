"""Run the trials that a search still lacks."""

import json
import math
import time
import traceback
from dataclasses import dataclass

import optuna
from optuna.trial import TrialState

from dissensus.console import Workload
from dissensus.errors import InputError
from dissensus.models import FAMILIES
from dissensus.tracking.searches import Search, read_outcome, settings_of
from dissensus.tracking.store import PARENT, StoreError
from dissensus.tuning.fitting import TuningData, fit_in_run
from dissensus.tuning.optuna_study import open_study
from dissensus.tuning.space import Space


@dataclass
class SearchJob:
    search: Search
    seeds: int

    def __post_init__(self) -> None:
        self.store = self.search.curated.store
        self.space = Space(self.search.spec, self.search.curated.study.seed)
        self.outcome = read_outcome(self.search, self.search.present_key())
        self.items = self.search.curated.size(self.search.condition, "train")
        every_trial = self.search.curated.study.keep_weights == "all"
        self._keeps_all = every_trial and FAMILIES[self.search.spec.family].neural

    def missing_trials(self) -> list[int]:
        return [number for number in range(self.space.size) if number not in self.outcome.trials]

    def missing_repeats(self) -> list[int]:
        done = self.outcome.fits() if self.seeds > 1 else {}
        return [repeat for repeat in range(1, self.seeds) if repeat not in done]

    def run(self, storage: optuna.storages.BaseStorage, data: TuningData, workload: Workload) -> None:
        search, store, key = self.search, self.store, self.outcome.key
        earlier = store.last_used(None, step="search", key=key)
        tags = {**search.tags, "step": "search", "key": key, "settings": search.settings_key}
        with store.resume(earlier.id) if earlier else store.start(f"tune {search.name}", tags) as parent:
            study = open_study(storage, self.outcome, self.space, parent)
            store.mark_used(parent, optuna_study=study.study_name)
            for number in self.missing_trials():
                self._run_trial(study, number, parent, data, workload)
                self.outcome = read_outcome(search, key)
                self._drop_losing_weights()
            if (winner := self.outcome.winner) is None:
                return
            summary = {name: value for name, value in winner.metrics.items() if name.startswith("val_")}
            store.log(
                parent, metrics={**summary, "trials": len(self.outcome.trials)}, tags={"best_run": winner.id}
            )
            for repeat in self.missing_repeats():
                tags = {"step": "repeat", "winner": winner.id, "repeat": repeat, PARENT: parent}
                self._fit(f"seed {repeat}", tags, settings_of(winner), data, workload, repeat=repeat)

    def _run_trial(
        self, study: optuna.Study, number: int, parent: str, data: TuningData, workload: Workload
    ) -> None:
        study.sampler = self.space.sampler(number)
        trial = study.ask(self.space.distributions)
        trial.set_user_attr("trial", number)
        tags = {
            "step": "trial",
            "search": self.outcome.key,
            "trial": number,
            "optuna_study": study.study_name,
            "optuna_trial": trial.number,
            PARENT: parent,
        }
        objective = None
        try:
            settings = self.search.spec.settings | trial.params
            objective = self._fit(f"trial {number}", tags, settings, data, workload, trial=trial)
        finally:
            study.tell(trial, objective, TrialState.FAIL if objective is None else TrialState.COMPLETE)

    def _fit(
        self,
        title: str,
        tags: dict[str, object],
        settings: dict,
        data: TuningData,
        workload: Workload,
        repeat: int = 0,
        trial: optuna.Trial | None = None,
    ) -> float | None:
        """The objective, or None if the fit failed. A failure is recorded, and the search goes on."""
        search, winner = self.search, self.outcome.winner
        name = f"{search.name} {title}"
        keep_from = winner.metrics["objective"] if winner and trial and not self._keeps_all else -math.inf
        started, objective = time.monotonic(), None
        try:
            with self.store.start(
                name, {**search.tags, **tags, "model_settings": json.dumps(settings)}
            ) as run_id:
                if trial:
                    trial.set_user_attr("mlflow_run_id", run_id)
                objective = fit_in_run(search, data, run_id, settings, repeat, keep_from)
            basis = "cross-validated" if search.spec.folds and trial else "validation"
            outcome = f"{name}: {basis} F1 {objective:.4f}"
        except (InputError, OSError, StoreError):
            raise  # the next trial would meet the same
        except Exception as error:
            self.store.log(run_id, tags={"error": traceback.format_exc()[-4_000:]})
            outcome = f"{name} failed: {error}"
        workload.finish(search.model, self.items, time.monotonic() - started, outcome)
        return objective

    def _drop_losing_weights(self) -> None:
        for run in () if self._keeps_all else self.outcome.trials.values():
            if run.tags["has_model"] == "true" and run is not self.outcome.winner:
                self.store.log(run.id, tags={"has_model": "false"})
                self.store.delete_artifact(run, "model")
