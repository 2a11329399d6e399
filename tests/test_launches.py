"""The real commands, in real processes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import mlflow
import pandas as pd
import pytest

PROJECT = Path(__file__).parents[1]
PROGRAMS = Path(sys.executable).parent


def start(program, *arguments, cwd, **variables):
    environment = {**os.environ, "PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}", **variables}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([PROGRAMS / program, *arguments], cwd=cwd, env=environment, text=True, **pipes)


def succeed(process):
    errors = process.communicate()[1]
    assert process.returncode == 0, errors


def test_mlflow_run_from_the_folder_another_folder_and_a_git_url(tmp_path, write_study, runs_of):
    project, home = tmp_path / "project", tmp_path / "my work"
    shutil.copytree(
        PROJECT / "src", project / "src", ignore=shutil.ignore_patterns("__pycache__", "*.egg-info")
    )
    for name in ("MLproject", "conda.yaml"):
        shutil.copy(PROJECT / name, project)
    git = ["git", "-C", project, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Project"]):
        subprocess.run([*git, *arguments], check=True)
    write_study(home / "my study")
    # MLflow runs a file:// project in place. Git maps this address to the folder, so MLflow clones it.
    remote = "git@127.0.0.1:project.git"
    to_folder = {
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": f"url.{project}.insteadOf",
        "GIT_CONFIG_VALUE_0": remote,
    }

    local, study = ["--env-manager", "local"], ["-P", "study=my study/study.yaml", "-P", "models=lr"]
    succeed(start("mlflow", "run", project, *local, "-e", "curate", *study, cwd=home))
    inside = ["-P", f"study={home}/my study/study.yaml"]
    succeed(
        start(
            "mlflow",
            "run",
            ".",
            *local,
            "-e",
            "tune",
            *inside,
            cwd=project,
            MLFLOW_TRACKING_URI="sqlite:///../my work/mlflow.db",
        )
    )
    succeed(
        start(
            "mlflow",
            "run",
            remote,
            *local,
            *study,
            cwd=home,
            MLFLOW_TRACKING_URI="sqlite:///mlflow.db",
            **to_folder,
        )
    )

    assert sorted(path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.db")) == [
        "my work/mlflow.db",
        "my work/optuna.db",
    ]
    assert [len(runs_of(home, step)) for step in ("curate", "trial", "evaluate", "compare")] == [1, 3, 1, 1]
    launches = mlflow.MlflowClient(f"sqlite:///{home}/mlflow.db").search_runs(["0"])
    assert [(run.info.status, run.data.metrics) for run in launches] == [("FINISHED", {})] * 3
    assert (home / "reports" / "small" / "report.html").exists()


@pytest.fixture(scope="module")
def demo_home(tmp_path_factory):
    home = tmp_path_factory.mktemp("demo")
    for command in [start("dissensus", "run", "demo", "--models", "lr", cwd=home) for _ in range(2)]:
        succeed(command)
    return home


def test_two_studies_start_side_by_side_in_one_folder(tmp_path, write_study, runs_of):
    studies = {name: write_study(tmp_path / name, name=name) for name in ("one", "two")}
    for command in [start("dissensus", "run", path, cwd=tmp_path) for path in studies.values()]:
        succeed(command)
    for name in studies:
        assert [run.info.status for run in runs_of(tmp_path, "trial", name)] == ["FINISHED"] * 3


def test_two_first_starts_of_the_demo_share_the_work(demo_home, runs_of):
    assert len(runs_of(demo_home, "trial", "demo")) == 15
    assert "imulated" in (demo_home / "reports" / "demo" / "report.html").read_text()
    results = pd.read_csv(demo_home / "reports" / "demo" / "results.csv")
    f1 = results.query(
        "champion and condition == tested_on and slice == 'all' and metric == 'f1_weighted'"
    ).set_index("condition")
    assert f1["value"]["multiclass-pure"] > f1["value"]["multiclass-majority"] > 0.6


def test_bad_input_is_one_line_and_status_2(tmp_path):
    process = start("dissensus", "run", "ambiguty", cwd=tmp_path)
    output, errors = process.communicate()
    assert (process.returncode, output, errors.count("\n")) == (2, "", 1)
    assert "Did you mean 'ambiguity'?" in errors
    assert not list(tmp_path.iterdir())


def test_help_loads_nothing_heavy():
    script = "import sys, dissensus.cli; print([m for m in ('numpy', 'mlflow', 'torch') if m in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


def test_a_command_turns_off_mlflows_telemetry():
    script = (
        "import atexit, os, dissensus.cli; del os.environ['MLFLOW_DISABLE_TELEMETRY'];"
        "atexit.register(lambda: print(os.environ['MLFLOW_DISABLE_TELEMETRY'])); dissensus.cli.main()"
    )
    assert subprocess.check_output([sys.executable, "-c", script, "--help"], text=True).endswith("true\n")
