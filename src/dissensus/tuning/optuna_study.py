"""A search's Optuna study, kept in step with MLflow, which has the last word on what is done."""

import json
import math
import sqlite3
import time
import warnings
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import optuna
from optuna.distributions import CategoricalDistribution
from optuna.storages import RDBStorage
from optuna.study import StudyDirection
from optuna.trial import TrialState

from dissensus.console import say
from dissensus.hashing import digest
from dissensus.home import Home, create_database, opening_store, sqlite_file
from dissensus.models.base import FIRST_OBJECTIVE
from dissensus.tracking.records import Run
from dissensus.tracking.searches import Outcome, is_pruned, settings_of
from dissensus.tracking.store import Store
from dissensus.tuning.space import Space

_SQLITE_PATIENCE = {"connect_args": {"timeout": 60}}  # seconds; another study may be writing
_PARSED: list[tuple[str, str, Callable[[str], object]]] = [
    ("trials", "state", TrialState.__getitem__),
    ("study_directions", "direction", StudyDirection.__getitem__),
    ("trial_params", "distribution_json", optuna.distributions.json_to_distribution),
    ("trial_user_attributes", "value_json", json.loads),
    ("study_user_attributes", "value_json", json.loads),
    ("study_system_attributes", "value_json", json.loads),
]


def open_storage(home: Home) -> RDBStorage:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    uri = home.optuna_uri
    with home.lock("stores"), opening_store("Optuna", uri, "DISSENSUS_OPTUNA_STORAGE"):
        if (file := sqlite_file(uri)) and _is_damaged(file, home):
            _set_aside(file)
        create_database(uri, RDBStorage)
        # A connection that lay idle during a long trial may have been dropped.
        return RDBStorage(uri, _SQLITE_PATIENCE if uri.startswith("sqlite") else {"pool_pre_ping": True})


def _is_damaged(file: Path, home: Home) -> bool:
    """A file that is locked or may not be read is not, and nor is one that never was a database of ours."""
    if not file.is_file():
        return False
    try:
        with closing(sqlite3.connect(file, timeout=60)) as database:
            if database.execute("PRAGMA integrity_check").fetchall() != [("ok",)]:
                return True
            tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
            # SQLite checks its trees, and not the values in them.
            for table, column, read in _PARSED:
                for (value,) in database.execute(f"SELECT {column} FROM {table}") if table in tables else ():
                    read(value)
            lacking = {table for table, _, _ in _PARSED} - tables
            return bool(lacking) and file == home.folder / "optuna.db" and "studies" in tables
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF  # undecodable text has none
        if code == sqlite3.SQLITE_NOTADB:
            return file.is_relative_to(home.folder) and file.suffix == ".db"
        return code == sqlite3.SQLITE_CORRUPT
    except (ValueError, LookupError, TypeError):
        return True


def _set_aside(file: Path) -> None:
    kept = file.with_name(f"{file.name}.damaged-{time.time_ns()}")
    for suffix in ("-journal", "-wal", "-shm", ""):
        with suppress(FileNotFoundError):
            Path(f"{file}{suffix}").rename(f"{kept}{suffix}")
    say(f"{file} is damaged, and is kept as {kept.name}. Each study's next run rebuilds its part.")


class OptunaStudy:
    def __init__(self, storage: RDBStorage, outcome: Outcome, space: Space, search_run_id: str) -> None:
        search = outcome.search
        self._storage, store = storage, search.curated.store
        # Optuna refuses other choices for a study, and these may be folders in a home that has moved.
        self._as_before_moves = store.as_before_moves
        self._distributions = {
            name: CategoricalDistribution(store.as_before_moves(d.choices))
            if isinstance(d, CategoricalDistribution)
            else d
            for name, d in space.distributions.items()
        }
        first = search.objective == FIRST_OBJECTIVE
        key = outcome.key if first else digest(outcome.key, search.objective, search.scoring_key)
        self.name = f"{store.study}/{search.name}/{key[:8]}"
        direction = StudyDirection.MAXIMIZE if search.metric.higher_is_better else StudyDirection.MINIMIZE
        study = optuna.create_study(
            storage=storage, study_name=self.name, direction=direction, load_if_exists=True
        )
        self._id, known = storage.get_study_id_from_name(self.name), study.user_attrs
        if study.metric_names is None:
            with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
                study.set_metric_names([search.objective])
        for name, value in {**search.tags, "mlflow_run_id": search_run_id}.items():
            if known.get(name) != value:
                study.set_user_attr(name, value)

        close_killed_trials(storage, store, self.name)
        done = study.get_trials(deepcopy=False, states=(TrialState.COMPLETE, TrialState.PRUNED))
        linked = {trial.user_attrs.get("trial") for trial in done}
        for number, run in sorted(outcome.trials.items()):
            if number not in linked:  # the Optuna store was lost, or the trial ran for another objective
                state, value = _ending(run, search.score(run), search.metric.higher_is_better)
                optuna_trial = self.begin(number, settings_of(run), run.id, state, value)
                if run.tags["optuna_study"] == self.name:
                    store.log(run.id, tags={"optuna_trial": optuna_trial})

    def begin(
        self,
        number: int,
        settings: Mapping[str, Any],
        run_id: str,
        state: TrialState = TrialState.RUNNING,
        value: float | None = None,
    ) -> int:
        """In one write, so that a trial never lacks its link. Returns its number in Optuna."""
        trial = optuna.trial.create_trial(
            state=state,
            value=value,
            params=self._as_before_moves({name: settings[name] for name in self._distributions}),
            distributions=self._distributions,
            user_attrs={"mlflow_run_id": run_id, "trial": number},
        )
        return self._storage.get_trial_number_from_id(self._storage.create_new_trial(self._id, trial))

    def end(self, optuna_trial: int, run: Run, epoch_scores: Mapping[int, float] | None = None) -> None:
        trial_id = self._storage.get_trial_id_from_study_id_trial_number(self._id, optuna_trial)
        with suppress(optuna.exceptions.UpdateFinishedTrialError):  # another home took it for killed
            for epoch, value in (epoch_scores or {}).items():
                self._storage.set_trial_intermediate_value(trial_id, epoch, value)
            _settle(self._storage, self._id, trial_id, run)


def close_killed_trials(storage: RDBStorage, store: Store, name: str) -> None:
    """Give each RUNNING trial the state of its MLflow run."""
    with suppress(KeyError):  # no such study
        study_id = storage.get_study_id_from_name(name)
        for trial in storage.get_all_trials(study_id, deepcopy=False, states=(TrialState.RUNNING,)):
            run = store.get_if_there(trial.user_attrs.get("mlflow_run_id", ""))
            if run is None or run.status != "RUNNING":
                _settle(
                    storage,
                    study_id,
                    storage.get_trial_id_from_study_id_trial_number(study_id, trial.number),
                    run,
                )


def _settle(storage: RDBStorage, study_id: int, trial_id: int, run: Run | None) -> None:
    if run is None or run.status != "FINISHED":
        storage.set_trial_state_values(trial_id, TrialState.FAIL)
    else:
        rising = storage.get_study_directions(study_id) == [StudyDirection.MAXIMIZE]
        state, value = _ending(run, run.metrics["objective"], rising)
        storage.set_trial_state_values(trial_id, state, [value])


def _ending(run: Run, score: float | None, higher_is_better: bool) -> tuple[TrialState, float]:
    """Optuna takes no undefined score, such as the precision of a class that is never predicted."""
    if score is None or math.isnan(score):
        score = -math.inf if higher_is_better else math.inf
    return TrialState.PRUNED if is_pruned(run) else TrialState.COMPLETE, score
