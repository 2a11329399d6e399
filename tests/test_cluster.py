"""A Dask scheduler, two workers, `mlflow server` with proxied artifacts, and PostgreSQL for both stores."""

import shutil
import signal
import subprocess
from contextlib import ExitStack

import optuna
import pandas as pd
import pytest
from mlflow import MlflowClient

from dissensus.serving.packaging import read_mlflow_model
from dissensus.steps.runner import run_steps
from dissensus.studies.plan import make_plan
from dissensus.tracking.model_uris import downloaded_model
from tests import services
from tests.services import HOST

PASSWORD = "pa55-of-the-test"
# Each worker notes any file of the driver's that it opens. The first to fit a forest dies in that trial.
PRELOAD = """
import os, signal, sys
from dissensus.models.rf import ForestModel

def watch(event, arguments):
    if event == "open" and str(arguments[0]).startswith({driver!r}):
        os.makedirs("opened-a-file-of-the-driver", exist_ok=True)

def fit_and_die(*given, fit=ForestModel.fit):
    fit(*given)
    try:
        os.mkdir("../one-has-died")
    except FileExistsError:
        return
    os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(watch)
ForestModel.fit = fit_and_die
"""


def test_a_cluster_gives_the_serial_tables_though_a_worker_and_the_server_die(
    tmp_path, write_study, tiny_encoder, monkeypatch
):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    home = tmp_path / "driver"
    models = {
        "lr": {"family": "lr", "grid": {"C": [0.1, 1, 10]}},
        "rf": {"family": "rf", "grid": {"n_estimators": [5, 10], "min_samples_leaf": [1, 3]}},
        "lgbm": {"family": "lgbm", "settings": {"n_estimators": 10}, "grid": {"num_leaves": [4, 8]}},
        "tiny": {
            "family": "encoder",
            "settings": {"checkpoint": "encoder", "epochs": 2, "learning_rate": 0.01},
        },
    }
    study = write_study(home, models=models, budgets={"quick": list(models)})
    shutil.copytree(tiny_encoder, home / "encoder")
    (tmp_path / "preload.py").write_text(PRELOAD.format(driver=str(home)))
    tracking_port, scheduler_port = services.free_port(), services.free_port()
    scheduler = f"tcp://{HOST}:{scheduler_port}"

    with ExitStack() as stack:
        for_mlflow, for_optuna = stack.enter_context(services.postgresql(PASSWORD, "mlflow", "optuna"))
        server = stack.enter_context(services.mlflow_server(for_mlflow, tmp_path / "server", tracking_port))
        head = stack.enter_context(
            services.dask("scheduler", "--port", scheduler_port, cwd=tmp_path / "head")
        )
        options = [scheduler, "--nthreads", 1, "--no-nanny", "--preload", tmp_path / "preload.py"]
        workers = [stack.enter_context(services.dask("worker", *options, cwd=tmp_path / n)) for n in "ab"]
        run_steps(make_plan(study), tmp_path / "serial")
        services.wait_for(scheduler_port, head)
        services.wait_for(tracking_port, server)

        def start():
            variables = services.environment(
                MLFLOW_TRACKING_URI=f"http://study:{PASSWORD}@{HOST}:{tracking_port}",
                DISSENSUS_OPTUNA_STORAGE=for_optuna,
                MLFLOW_HTTP_REQUEST_MAX_RETRIES="0",
            )
            command = [services.PROGRAMS / "dissensus", "run", study, "--scheduler", scheduler]
            return subprocess.Popen(command, cwd=home, env=variables, stderr=subprocess.PIPE, text=True)

        first, log = start(), ""
        for line in first.stderr:
            log += line
            if line.startswith("[2/"):
                services.kill(server)
        assert first.wait() == 1, log
        assert log.endswith("run the same command again.\n")
        server = stack.enter_context(services.mlflow_server(for_mlflow, tmp_path / "server", tracking_port))
        services.wait_for(tracking_port, server)
        second = start()
        log += second.communicate()[1]
        assert second.returncode == 0, log

        assert {worker.poll() for worker in workers} == {None, -signal.SIGKILL}
        assert not list(tmp_path.glob("*/opened-a-file-of-the-driver"))
        assert not list(home.glob("*.db")) + list(home.glob("artifacts"))
        client = MlflowClient(*[f"http://{HOST}:{tracking_port}"] * 2)
        experiment = client.get_experiment_by_name("small")
        runs = client.search_runs([experiment.experiment_id])
        trials = [run for run in runs if run.data.tags["step"] == "trial" and run.info.status == "FINISHED"]
        assert len(trials) == 10
        assert "RUNNING" not in {run.info.status for run in runs}
        [neural] = [run for run in trials if run.data.tags["model"] == "tiny"]
        assert [p.step for p in client.get_metric_history(neural.info.run_id, "epoch_val_loss")] == [1, 2]
        searches = [
            optuna.load_study(study_name=n, storage=for_optuna)
            for n in optuna.get_all_study_names(for_optuna)
        ]
        states = [trial.state.name for search in searches for trial in search.trials]
        assert (states.count("COMPLETE"), states.count("RUNNING")) == (10, 0)
        champion = client.get_model_version_by_alias("small-majority", "champion")
        assert champion.source.startswith("mlflow-artifacts:")
        with monkeypatch.context() as patch:
            patch.setenv("MLFLOW_TRACKING_URI", f"http://{HOST}:{tracking_port}")
            with downloaded_model("models:/small-majority@champion", None) as folder:
                assert "needs_review" in read_mlflow_model(folder).predict(pd.DataFrame({"text": ["tea"]}))
        stored = [log, repr([experiment, runs, champion, [search.user_attrs for search in searches]])]

    files = [path for folder in (home, tmp_path / "server") for path in folder.rglob("*") if path.is_file()]
    assert not [text for text in stored if PASSWORD in text or "Traceback" in text]
    assert not [path for path in files if PASSWORD.encode() in path.read_bytes()]
    serial, shared = (
        pd.read_csv(folder / "reports" / "small" / "results.csv").drop(columns="run_id")
        for folder in (tmp_path / "serial", home)
    )
    classical = serial["model"] != "tiny"
    pd.testing.assert_frame_equal(shared[classical], serial[classical], check_exact=True)
    assert shared.query("model == 'tiny' and metric == 'log_loss'")["value"].tolist() == pytest.approx(
        serial.query("model == 'tiny' and metric == 'log_loss'")["value"].tolist(), abs=0.02
    )
