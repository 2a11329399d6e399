import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from mlflow import MlflowClient
from typer.testing import CliRunner

from dissensus import InputError
from dissensus.cli import app
from dissensus.home import find_home
from dissensus.tracking.model_uris import downloaded_model
from dissensus.tracking.registry import log_model
from dissensus.tracking.store import Store

POSTS = "key;review\n007;the soup was dreadful\n008;\n"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("posts.csv").write_text(POSTS)

    def run(model, *options, file="posts.csv", out="answers.csv"):
        arguments = ["predict", str(model), file, "--out", out, "--text", "review", *options]
        return CliRunner().invoke(app, arguments, catch_exceptions=False)

    return run


def files_here():
    return {path.name for path in Path().iterdir()}


def test_a_folder_is_scored_without_a_store(run, model_folder):
    result = run(
        model_folder, "--item", "key", "--review-budget", "0", "--explain", out="new/answers.parquet"
    )
    answers = pd.read_parquet("new/answers.parquet")
    assert answers[["key", "needs_review"]].to_numpy().tolist() == [["007", False], ["008", True]]
    assert (answers["label"][0], answers["explanation"][0][0]["word"]) == ("furious", "dreadful")
    assert (result.exit_code, result.stdout, files_here()) == (0, "", {"posts.csv", "new"})
    for line in ("Wrote 2 answers", "Need review: 1 (50.0%)", "Without a text: 1"):
        assert line in result.stderr


@pytest.mark.parametrize(
    ("options", "files", "message"),
    [
        ([], {"out": "answers.xlsx"}, r"answers.xlsx: .* \.csv, \.jsonl"),
        ([], {"out": "./posts.csv"}, "this is the input"),
        ([], {"file": "."}, "there is no MLflow store at .* --home"),
        ([], {"file": ".", "out": "posts.csv"}, "this is the input"),
        ([], {"file": "absent.csv"}, "absent.csv: there is no such file"),
        (["--home", "elsewhere"], {}, "no MLflow store at .*elsewhere"),
        (["--review-budget", ".1", "--target-error", ".1"], {}, "does not go with --target-error"),
    ],
)
def test_refusals_leave_no_trace(run, options, files, message):
    with pytest.raises(InputError, match=message):
        run("models:/cafe@champion", *options, **files)
    assert (files_here(), Path("posts.csv").read_text()) == ({"posts.csv"}, POSTS)


def test_a_budget_is_a_share(run, model_folder):
    assert [run(model_folder, "--review-budget", value).exit_code for value in ("20", "-1")] == [2, 2]


def test_a_named_store_that_is_absent_is_not_created(run, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///state/mlflow.db")
    with pytest.raises(InputError, match="Correct MLFLOW_TRACKING_URI"):
        run("runs:/abc/model")
    assert files_here() == {"posts.csv"}


def test_passwords_are_not_shown(run, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "nodriver://cook:s3cret@kitchen/db")
    for uri in ("models:/cafe@champion", "nodriver://cook:s3cret@kitchen/model"):
        with pytest.raises(InputError, match=r"cook:\*\*\*@") as caught:
            run(uri)
        assert "s3cret" not in str(caught.value)
    assert files_here() == {"posts.csv"}


def test_foreign_and_damaged_models_are_refused(run, model_folder):
    copy = Path(shutil.copytree(model_folder, "copy"))
    (copy / "data/predictor/coefficients.safetensors").write_text("cut")
    with pytest.raises(InputError, match="the model cannot be loaded"):
        run(copy)
    (copy / "MLmodel").write_text("flavors: {python_function: {loader_module: mlflow.sklearn}}")
    for uri, message in [
        (copy, "not a Dissensus model"),
        (".", "no file MLmodel"),
        ("cafe", "no such folder"),
    ]:
        with pytest.raises(InputError, match=message):
            run(uri)


def test_each_form_of_uri_finds_the_model_in_a_store(run, model_folder, tmp_path_factory, monkeypatch):
    home = find_home(tmp_path_factory.mktemp("my home"))
    store, client = Store(home, "cafe"), MlflowClient(home.tracking_uri, home.tracking_uri)
    with store.start("evaluate", {}) as evaluation:
        log_model(store, evaluation, model_folder, {})
    with store.start("trial", {}) as trial:
        client.log_artifacts(trial, str(model_folder), "model")
    logged = client.get_logged_model(store.get(evaluation).tags["model_id"])
    client.create_registered_model("cafe")
    client.create_model_version("cafe", logged.artifact_location)
    client.set_registered_model_alias("cafe", "champion", "1")

    assert run("models:/cafe@champion", "--home", str(home.folder)).exit_code == 0
    monkeypatch.setenv("MLFLOW_TRACKING_URI", home.tracking_uri)
    in_runs = [f"runs:/{evaluation}/model", f"runs:/{trial}/model", logged.model_uri]
    for uri in ["models:/cafe/1", "models:/cafe/latest", model_folder.as_uri(), *in_runs]:
        with downloaded_model(uri, None) as folder:
            assert (folder / "MLmodel").read_text() == (model_folder / "MLmodel").read_text()
        assert not folder.exists()
    for uri, message in {
        "models:/caffe@champion": "Did you mean 'cafe'",
        "models:/cafe@champ": "unknown alias 'champ'",
        "models:/cafe/2": "unknown version '2'. Choose from: 1",
        "models:/cafe/champion": "Write models:/cafe@champion",
        "models:/cafe": "no alias or version",
        "runs:/abc/model": "abc not found",
        f"runs:/{trial}/other": "the run has no model 'other'",
        f"runs:/{trial}": "no model URI",
    }.items():
        with pytest.raises(InputError, match=message):
            run(uri)
    assert files_here() == {"posts.csv", "answers.csv"}


def test_importing_the_command_loads_nothing_heavy():
    code = (
        "import sys, dissensus.cli.predict_command; print({'pandas', 'numpy', 'mlflow'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
