"""One study with every kind of condition and model, run once against real stores."""

import json
import shutil
import subprocess
import sys
import urllib.request
from pathlib import Path
from types import SimpleNamespace

import mlflow
import optuna
import pandas as pd
import pytest
from sklearn import metrics

import dissensus
from dissensus.steps.runner import run_steps
from dissensus.studies.plan import make_plan
from tests import services

NEURAL = {"epochs": 2, "learning_rate": 0.01, "mixed_precision": False}


@pytest.fixture(scope="module")
def study(tmp_path_factory, write_study, tiny_encoder, runs_of):
    home = tmp_path_factory.mktemp("a home")
    encoder = shutil.copytree(tiny_encoder, home / "encoder")
    path = write_study(
        home,
        lambda votes: votes.assign(label=votes["label"].replace("furious", "<very/furious>"), raters=3),
        metadata={
            "channel": {"kind": "category", "known": "posting"},
            "table_number": {"kind": "number", "known": "later"},
            "raters": {"kind": "number", "known": "annotation", "allow_leak": True},
        },
        conditions={
            "pure": {"agreement": "unanimous"},
            "heads": {"target": "annotators", "min_annotator_items": 20},
            "fused": {"target": "soft", "metadata": ["channel", "table_number"]},
            "leaking": {"metadata": ["raters"]},
        },
        juries={side: {"attribute": "temper", "weights": {side: 1}} for side in ("strict", "lenient")},
        models={
            "lr": {"family": "lr", "grid": {"C": [0.01, 3]}},
            "tiny": {
                "family": "encoder",
                "settings": {**NEURAL, "checkpoint": "encoder"},
                "random": {"learning_rate": {"low": 0.001, "high": 0.01, "log": True}},
                "trials": 2,
            },
            "cascade": {"family": "cascade", "members": ["lr", "tiny"], "grid": {"tolerance": [0, 0.02]}},
        },
        budgets={"quick": ["lr", "tiny", "cascade"]},
        subgroups={"columns": ["channel"], "harmless": ["content"]},
    )
    run_steps(make_plan(path), home)
    uri = f"sqlite:///{home}/mlflow.db"
    results = pd.read_csv(home / "reports" / "small" / "results.csv")
    items = pd.read_csv(home / "votes.csv").drop_duplicates("item_id").set_index("item_id")
    client = mlflow.MlflowClient(uri, uri)
    return SimpleNamespace(
        home=home,
        path=path,
        uri=uri,
        results=results,
        items=items,
        client=client,
        encoder=encoder,
        runs=lambda step: runs_of(home, step),
    )


@pytest.fixture
def tracking(study):
    mlflow.set_tracking_uri(study.uri)
    yield
    mlflow.set_tracking_uri(None)


def predictions_of(study, run_id):
    return pd.read_parquet(study.client.download_artifacts(run_id, "predictions.parquet")).set_index(
        "item_id"
    )


def test_the_figures_in_both_places_are_scikit_learns_on_the_stored_predictions(study):
    evaluations = study.runs("evaluate")
    assert len(evaluations) == 10  # a classical model has no heads
    for run in evaluations:
        stored = predictions_of(study, run.info.run_id)
        assert set(stored.index) == set(study.items.index[study.items["part"] != "train"])
        test = stored[(stored["split"] == "test") & stored["label"].notna()]
        probabilities = test.filter(regex="^p_").rename(columns=lambda name: name[2:]).sort_index(axis=1)
        assert ("raw_" + test["prediction"]).equals(test.filter(regex="^raw_").idxmax(axis=1))
        expected = {
            "average_precision_content": metrics.average_precision_score(
                test["label"] == "content", test["p_content"]
            ),
            "f1_weighted": metrics.f1_score(test["label"], test["prediction"], average="weighted"),
            "auc": metrics.roc_auc_score(test["label"], probabilities, multi_class="ovr"),
        }
        own = study.results.query("run_id == @run.info.run_id and tested_on == condition and slice == 'all'")
        for name, value in expected.items():
            row = own.set_index("metric").loc[name]
            assert [run.data.metrics[f"test_{name}"], row["value"]] == pytest.approx([value] * 2, abs=1e-6)
            low = pytest.approx(row["ci_low"], abs=1e-6, nan_ok=test["prediction"].nunique() == 1)
            assert run.data.metrics[f"test_{name}_ci_low"] == low
            assert (row["n"], row["trials"]) == (len(test), 2)


def test_every_trial_is_a_child_run_linked_both_ways(study):
    for run in study.runs("trial"):
        tags = run.data.tags
        search = optuna.load_study(
            study_name=tags["optuna_study"], storage=f"sqlite:///{study.home}/optuna.db"
        )
        trial = search.trials[int(tags["optuna_trial"])]
        assert trial.user_attrs["mlflow_run_id"] == run.info.run_id
        assert trial.value == run.data.metrics["val_f1_weighted"]
        assert search.user_attrs["mlflow_run_id"] == tags["mlflow.parentRunId"]
        assert {"val_f1_weighted_ci_low", "val_ece", "val_ece_raw", "temperature"} <= set(run.data.metrics)
        if tags["model"] == "tiny":
            assert len(study.client.get_metric_history(run.info.run_id, "epoch_val_f1_weighted")) == 2
        stored = {artifact.path for artifact in study.client.list_artifacts(run.info.run_id)}
        assert ("model" in stored) == (tags["model"] == "tiny" or trial.number == search.best_trial.number)


def test_champions_are_the_best_on_validation_and_a_leaking_model_is_never_registered(study):
    assert {model.name for model in study.client.search_registered_models()} == {
        "small-pure",
        "small-heads",
        "small-fused",
    }
    for condition in ("pure", "heads", "fused"):
        trials = [run for run in study.runs("trial") if run.data.tags["condition"] == condition]
        version = study.client.get_model_version_by_alias(f"small-{condition}", "champion")
        best = max(run.data.metrics["val_f1_weighted"] for run in trials)
        assert study.client.get_run(version.run_id).data.metrics["val_f1_weighted"] == best
        assert set(study.results.query("champion and condition == @condition")["run_id"]) == {version.run_id}


def test_every_logged_model_gives_the_stored_probabilities_from_raw_text(study, tracking):
    for run in study.runs("evaluate"):
        stored = predictions_of(study, run.info.run_id).sample(25, random_state=0)
        model = mlflow.pyfunc.load_model(f"runs:/{run.info.run_id}/model")
        answers = model.predict(
            study.items.loc[stored.index, model.metadata.get_input_schema().required_input_names()]
        )
        expected = stored.filter(regex="^p_")
        assert answers[expected.columns].to_numpy() == pytest.approx(expected.to_numpy(), abs=1e-5)
        assert answers["label"].tolist() == stored["prediction"].tolist()
        flags = stored.filter(regex="^(needs_review|in_set_)")
        assert flags.shape[1] == 4
        assert answers[flags.columns].equals(flags)


def test_a_model_of_unanimous_items_is_calibrated_and_thresholded_on_all_labelled_ones(study):
    votes = (
        pd.read_csv(study.home / "votes.csv").query("part == 'validation'").value_counts(["item_id", "label"])
    )
    labels = votes[votes >= 2].reset_index("label")["label"]
    run = next(run for run in study.runs("evaluate") if run.data.tags["condition"] == "pure")
    stored = predictions_of(study, run.info.run_id).loc[labels.index]
    assert stored["label"].isna().any()
    served = stored.filter(regex="^p_").sort_index(axis=1)
    losses = [
        metrics.log_loss(labels, (served**power).div((served**power).sum(axis=1), axis=0))
        for power in (1, 0.9, 1.1)
    ]
    assert losses[0] == min(losses)
    assert served.mean().tolist() == pytest.approx(labels.value_counts(normalize=True).sort_index(), abs=1e-4)
    assert stored["needs_review"].sum() == len(labels) // 5


def test_each_version_has_a_card_and_takes_another_review_setting(study, tracking):
    version = study.client.get_model_version_by_alias("small-pure", "champion")
    f1 = study.results.query(
        "run_id == @version.run_id and tested_on == 'pure' and metric == 'f1_weighted'"
    ).iloc[0]
    card = Path(mlflow.artifacts.download_artifacts(f"{version.source}/MODEL_CARD.md")).read_text()
    assert f"{f1['value']:.3f} [{f1['ci_low']:.3f}, {f1['ci_high']:.3f}]" in version.description
    for part in (
        "simulated data",
        "all agree",
        "validation items of the whole task",
        "guest book",
        "\\<very/furious\\>",
    ):
        assert part in card

    model, rows = mlflow.pyfunc.load_model("models:/small-pure@champion"), study.items[["text"]]
    settings = ({"review_budget": 0}, None, {"review_budget": 0.6}, {"target_error": 0})
    shares = [model.predict(rows, params)["needs_review"].mean() for params in settings]
    assert 0 == shares[0] < shares[1] < shares[2] < shares[3] == 1
    texts = ["\N{HOT BEVERAGE} @me #soup", "这是一个测试", "", "zzz soup"]
    assert model.predict({"text": texts}, settings[0])["needs_review"].tolist() == [True, True, True, False]
    for odd in ([float("nan")], [12], pd.Categorical(["soup"])):
        assert len(model.predict(pd.DataFrame({"text": odd}))) == 1
    with pytest.raises(ValueError, match="not both"):
        model.predict(rows, {"review_budget": 0.1, "target_error": 0.1})


def test_a_registered_model_answers_odd_rows_and_names_a_missing_column(study, tracking):
    model = mlflow.pyfunc.load_model("models:/small-fused@champion")
    rows = pd.DataFrame(
        {
            "text": ["", None, "tea " * 9000],
            "channel": [None, "new", "guest book"],
            "table_number": [1, None, 3],
        }
    )
    assert model.predict(rows).filter(regex="^p_").sum(axis=1).tolist() == pytest.approx([1, 1, 1])
    columns = rows.fillna({"text": "", "channel": "", "table_number": 0})
    assert model.predict(columns.to_dict("list")).equals(model.predict(columns))
    with pytest.raises(mlflow.MlflowException, match="channel"):
        model.predict(rows[["text"]])


def test_the_champion_is_served_over_http(study, tracking):
    stored = predictions_of(study, study.client.get_model_version_by_alias("small-fused", "champion").run_id)[
        :5
    ]
    port = services.free_port()
    command = [services.PROGRAMS / "mlflow", "models", "serve", "-m", "models:/small-fused@champion"]
    command += ["--env-manager", "local", "--host", services.HOST, "--port", port]
    records = study.items.loc[stored.index, ["text", "channel", "table_number"]].to_dict("records")

    def ask(**fields):
        body = json.dumps(fields).encode()
        address = f"http://{services.HOST}:{port}/invocations"
        request = urllib.request.Request(address, body, {"Content-Type": "application/json"})
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=120) as reply:
            return pd.DataFrame(json.load(reply)["predictions"])

    with services.running(command, MLFLOW_TRACKING_URI=study.uri) as server:
        services.wait_for(port, server)
        answers = ask(dataframe_records=records)
        assert ask(inputs=pd.DataFrame(records).to_dict("list")).equals(answers)
        assert ask(dataframe_records=records, params={"review_budget": 1})["needs_review"].all()
    assert answers["needs_review"].tolist() == stored["needs_review"].tolist()
    expected = stored.filter(regex="^p_")
    assert answers[expected.columns].to_numpy() == pytest.approx(expected.to_numpy(), abs=1e-5)


def test_a_classical_model_runs_from_its_own_wheel_without_torch(study, tmp_path):
    run = next(run for run in study.runs("evaluate") if run.data.tags["model"] == "lr")
    folder = Path(study.client.download_artifacts(run.data.tags["fit_run"], "model", tmp_path))
    *pins, wheel = (folder / "requirements.txt").read_text().split()
    assert not [pin for pin in pins if pin.startswith(("torch", "dissensus"))]
    install = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "-q",
        "--no-index",
        "--target",
        tmp_path / "site",
        "--requirement",
        folder / wheel.removeprefix("--requirement="),
    ]
    subprocess.run(install, check=True)
    script = (
        "import sys; sys.path.insert(0, 'site'); import mlflow.pyfunc, pandas, dissensus;"
        "model = mlflow.pyfunc.load_model('model');"
        "import dissensus.models.rf as rf; rf._skops(); assert 'torch' not in sys.modules;"
        "print(dissensus.__file__, "
        "model.predict(pandas.DataFrame({'text': ['lovely, perfect cake']})).label[0])"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert printed.endswith("site/dissensus/__init__.py content\n")


def test_a_rerun_and_a_narrower_run_add_nothing_and_keep_the_tables(study):
    def state():
        runs = study.client.search_runs([study.client.get_experiment_by_name("small").experiment_id])
        tables = [
            (study.home / "reports" / "small" / name).read_text() for name in ("results.csv", "contrasts.csv")
        ]
        return (
            sorted((run.info.run_id, run.info.status) for run in runs),
            len(study.client.search_model_versions()),
            tables,
        )

    notes = study.home / "reports" / "small" / "my notes.txt"
    notes.write_text("mine")
    before = state()
    run_steps(make_plan(study.path, models="lr", conditions="pure"), study.home)
    assert state() == before
    assert {status for _, status in before[0]} == {"FINISHED"}
    assert notes.read_text() == "mine"


def test_python_reads_the_report_that_compare_wrote(study):
    report, folder = dissensus.read_report(study.path, home=study.home), study.home / "reports" / "small"
    pd.testing.assert_frame_equal(report.frames["results"], study.results, check_dtype=False)
    assert set(report.figures) == {path.stem for path in folder.glob("figures/*.pdf")}
    assert set(report.tables) == {path.stem for path in folder.glob("tables/*.csv")}
    assert "&lt;very/furious&gt;" in report.tables["classes-pure"]._repr_html_()
    assert report.summary().startswith("Simulated data.")


def test_compare_needs_neither_data_nor_optuna_nor_a_model(study, monkeypatch):
    monkeypatch.setattr("dissensus.serving.predictor.load_model", None)
    hidden = [study.home / name for name in ("votes.csv", "optuna.db", "reports")]
    for path in hidden:
        path.rename(f"{path}.away")
    try:
        run_steps(make_plan(study.path), study.home, ("compare",))
        assert pd.read_csv(study.home / "reports" / "small" / "results.csv").equals(study.results)
    finally:
        for path in hidden[:2]:
            Path(f"{path}.away").rename(path)
