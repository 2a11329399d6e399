"""Stop real `dissensus run` processes at seeded points, and check what they leave. Also used by a benchmark.

A point is a count of writes: a change to a database, or a file that is written, renamed or removed.
"""

import multiprocessing
import os
import resource
import signal
import sys
from collections import Counter

import optuna
import pandas as pd
from mlflow import MlflowClient

from dissensus.serving.packaging import read_mlflow_model
from dissensus.tracking.model_uris import downloaded_model
from tests.small_study import write_small_study

STATUS = {"kill": -signal.SIGKILL, "ctrl-c": 130, "full disk": 1}
MODELS = {
    "lr": {"family": "lr", "random": {"C": {"low": 0.05, "high": 20.0, "log": True}}, "trials": 3},
    "rf": {"family": "rf", "grid": {"n_estimators": [5, 12], "min_samples_leaf": [3, 1]}},
    "gru": {"family": "gru", "settings": {"hidden_size": 8, "epochs": 2}, "grid": {"layers": [1, 2]}},
    "ensemble": {"family": "ensemble"},
}
_MOST_IN_ONE_FIT = 2

# Each command is a fork of a process that has done the imports.
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(
    [
        *(f"dissensus.{name}" for name in ("models.gru", "models.rf", "steps.runner", "report.writing")),
        *("torch._dynamo", "skops.io", "mlflow.store.tracking.sqlalchemy_store", __name__),
    ]
)


def write_study(home):
    return write_small_study(home, models=MODELS, budgets={"quick": list(MODELS)})


def run(study, how=None, point=0, workers=1):
    """The exit status, standard error and, of a whole run, the number of writes."""
    (log, far_end), writes = _PROCESSES.Pipe(duplex=False), _PROCESSES.RawValue("i")
    process = _PROCESSES.Process(target=_command, args=(study, how, point, workers, far_end, writes))
    process.start()
    far_end.close()
    with open(log.fileno(), closefd=False) as stream:
        errors = stream.read()  # ends only when every worker is gone too
    process.join()
    return process.exitcode, errors, writes.value


def _command(study, how, point, workers, log, writes):
    from sqlalchemy import Engine, event

    from dissensus.cli import main

    def count(*_):
        writes.value += 1
        if writes.value != point:
            return
        if how == "full disk":  # from now on, every write to a file fails
            resource.setrlimit(resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
        elif how == "ctrl-c":
            os.killpg(0, signal.SIGINT)
        else:
            os.kill(os.getpid(), signal.SIGKILL)

    def audit(name, arguments):
        if name in ("os.rename", "os.remove") or (
            name == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        ):
            count()

    os.setsid()
    os.dup2(log.fileno(), 2)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.dont_write_bytecode = True
    event.listen(Engine, "before_cursor_execute", lambda *given: given[2].lstrip()[:6] in _WRITES and count())
    sys.addaudithook(audit)
    sys.argv = ["dissensus", "run", str(study), "--home", str(study.parent), "--workers", str(workers)]
    main()


_WRITES = ("INSERT", "UPDATE", "DELETE", "CREATE")


def interrupt_until_done(study, random, ways, longest_gap, workers=1):
    """Returns how often it was stopped in each way."""
    stops = Counter()
    while True:
        how = ways[stops.total() % len(ways)]
        # Later attempts get further, so that a step with many writes is passed in the end.
        point = int(random.integers(1, longest_gap * max(1, stops.total() / 4)))
        status, errors, _ = run(study, how, point, workers)
        if status == 0:
            return stops
        assert status == STATUS[how] or (how == "full disk" and status == 2), (how, point, status, errors)
        assert "Traceback" not in errors, (how, point, errors)
        stops[how] += 1
        _check_registered_models(study.parent)


def final_state(home, stops=0, workers=1):
    """What must not depend on interruptions."""
    client = _client(home)
    experiment = client.get_experiment_by_name("small").experiment_id
    runs = client.search_runs([experiment])
    done = [run.data for run in runs if run.info.status == "FINISHED"]
    lost = [run for run in runs if run.info.status != "FINISHED"]
    assert {run.info.status for run in lost} <= {"KILLED", "FAILED"}
    assert sum(run.data.tags["step"] == "trial" for run in lost) <= stops * workers * _MOST_IN_ONE_FIT
    assert not [run for run in lost if client.list_artifacts(run.info.run_id)]
    storage = optuna.storages.RDBStorage(f"sqlite:///{home}/optuna.db")
    trials = [
        t
        for name in optuna.get_all_study_names(storage)
        for t in optuna.load_study(study_name=name, storage=storage).trials
    ]
    assert {trial.state.name for trial in trials} <= {"COMPLETE", "FAIL"}
    _check_registered_models(home)
    tables = {
        name: pd.read_csv(home / "reports" / "small" / f"{name}.csv")
        for name in ("results", "contrasts", "review")
    }
    return {
        "runs": Counter(
            (
                *(data.tags.get(tag) for tag in ("step", "model", "trial", "model_settings", "has_model")),
                data.metrics.get("objective"),
            )
            for data in done
        ),
        "optuna": Counter(
            (str(sorted(t.params.items())), t.value) for t in trials if t.state.name == "COMPLETE"
        ),
        "logged": [str(model.status) for model in client.search_logged_models([experiment])],
        "versions": [(version.version, version.tags["model"]) for version in client.search_model_versions()],
        "aliases": client.get_registered_model("small-majority").aliases,
        "files": sorted(path.relative_to(home) for path in (home / "reports").rglob("*")),
        **{name: table.drop(columns="run_id", errors="ignore").to_csv() for name, table in tables.items()},
    }


def _client(home):
    return MlflowClient(*[f"sqlite:///{home}/mlflow.db"] * 2)


def _check_registered_models(home):
    for version in _client(home).search_model_versions() if (home / "mlflow.db").exists() else ():
        with downloaded_model(f"models:/{version.name}/{version.version}", str(home)) as folder:
            assert "## Limits" in (folder / "MODEL_CARD.md").read_text()
            assert "needs_review" in read_mlflow_model(folder).predict(pd.DataFrame({"text": ["fine"]}))
