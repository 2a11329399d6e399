"""The objective, the operating point and the baseline, through whole studies with real stores."""

import sys
import zipfile
from pathlib import Path

import mlflow
import numpy as np
import optuna
import pandas as pd
import pytest
from sklearn import metrics

import dissensus
from dissensus.errors import InputError
from dissensus.serving.packaging import read_mlflow_model
from dissensus.stats import metrics as registry
from dissensus.stats.metric import Metric
from dissensus.stats.statistic import mean
from dissensus.steps.runner import run_steps
from dissensus.studies.plan import make_plan
from dissensus.tracking.model_uris import downloaded_model
from tests.manual import PROJECT, blocks

RARE = Path(__file__).parents[1] / "cases" / "rare.csv.gz"
WEIGHTS = {"lr": {"family": "lr", "grid": {"C": [0.3, 30], "class_weight": [None, "balanced"]}}}
GRU = {"embedding_size": 8, "hidden_size": 8, "epochs": 3, "learning_rate": 0.03}


def served(home, name="small-majority", alias="champion"):
    with downloaded_model(f"models:/{name}@{alias}", str(home)) as folder:
        return read_mlflow_model(folder)


def aliases(home, name="small-majority"):
    uri = f"sqlite:///{home}/mlflow.db"
    return {
        alias: int(n) for alias, n in mlflow.MlflowClient(uri, uri).get_registered_model(name).aliases.items()
    }


def results(home, query, name="small"):
    table = pd.read_csv(home / "reports" / name / "results.csv")
    return table.query(f"slice == 'all' and tested_on == condition and {query}").set_index("metric")


def test_with_nothing_set_the_champion_finds_a_rare_class(tmp_path):
    path = dissensus.init(RARE, tmp_path / "rare.yaml", annotator="worker", label="label")
    run_steps(make_plan(path, models="lr", conditions="majority"), tmp_path)
    found = results(tmp_path, "champion", "rare")["value"]
    assert found["recall_threat"] > 0.5
    assert found["f1_macro"] > results(tmp_path, "model == 'baseline'", "rare")["value"]["f1_macro"]
    assert aliases(tmp_path, "rare-majority") == {"champion": 1}
    for name in ("results", "contrasts", "review"):
        table = pd.read_csv(tmp_path / "reports" / "rare" / f"{name}.csv").dropna(subset="ci_low")
        assert (table["ci_high"] > table["ci_low"]).all()


def test_on_davidson_the_champion_finds_hate_speech_and_knows_its_share(tmp_path, real_data, runs_of):
    counts = ["hate_speech", "offensive_language", "neither"]
    path = dissensus.init(
        real_data / "davidson" / "labeled_data.csv", tmp_path / "d.yaml", text="tweet", counts=counts
    )
    run_steps(make_plan(path, models="lr", conditions="majority"), tmp_path, ("curate", "tune", "evaluate"))
    [run] = runs_of(tmp_path, "evaluate", "d")
    test = pd.read_parquet(f"{run.info.artifact_uri}/predictions.parquet").query("split == 'test'").dropna()
    hateful = test["label"] == "hate_speech"
    assert (test["prediction"][hateful] == "hate_speech").mean() >= 0.4
    assert test["p_hate_speech"].mean() == pytest.approx(hateful.mean(), abs=0.012)


@pytest.mark.parametrize("folds", [None, 2])
def test_a_new_objective_fits_at_most_its_winner_again_and_a_return_nothing(
    tmp_path, write_study, runs_of, folds
):
    models, winners = {"lr": {**WEIGHTS["lr"], "folds": folds}}, {}
    objectives = {"precision_content": max, "recall_furious": max, "vote_cross_entropy": min}
    for objective, best in [*objectives.items()] * 2:
        path = write_study(tmp_path, objective=objective, models=models)
        run_steps(make_plan(path), tmp_path, ("curate", "tune", "evaluate"))
        trials, name = runs_of(tmp_path, "trial"), f"{'cv' if folds else 'val'}_{objective}"
        scores = {run.data.tags["trial"]: run.data.metrics[name] for run in trials}
        winners[objective] = best(sorted(scores), key=scores.get)
        assert len(trials) == 3 + len(set(winners.values()))

        [search] = [run for run in runs_of(tmp_path, "search") if run.data.tags["objective"] == objective]
        [winner] = [run for run in trials if run.info.run_id == search.data.tags["best_run"]]
        assert (winner.data.tags["trial"], winner.data.tags["has_model"]) == (winners[objective], "true")
        study = optuna.load_study(
            study_name=search.data.tags["optuna_study"], storage=f"sqlite:///{tmp_path}/optuna.db"
        )
        assert (study.metric_names, len(study.trials), study.best_value) == (
            [objective],
            4,
            best(scores.values()),
        )
    assert len(set(winners.values())) > 1


def test_a_network_is_trained_again_only_if_the_objective_stops_it(tmp_path, write_study, runs_of):
    models = {
        "stopped": {"family": "gru", "settings": GRU},
        "whole": {"family": "gru", "settings": GRU | {"patience": None}},
        "both": {"family": "cascade", "members": ["whole", "stopped"]},
    }
    blocks = {"models": models, "budgets": {"quick": ["both"]}}
    run_steps(make_plan(write_study(tmp_path, **blocks)), tmp_path, ("curate", "tune", "evaluate"))
    plan = make_plan(write_study(tmp_path, objective="log_loss", **blocks))
    report = dissensus.read_report(plan.source, home=tmp_path)
    assert {e.model: e.tuned_for for e in report.analysis.cells.values()} == dict.fromkeys(
        models, "weighted F1"
    )

    run_steps(plan, tmp_path)
    trials = runs_of(tmp_path, "trial")
    assert [run.data.tags["model"] for run in trials[3:]] == ["stopped", "both"]
    curve = mlflow.MlflowClient(f"sqlite:///{tmp_path}/mlflow.db").get_metric_history(
        trials[3].info.run_id, "epoch_val_log_loss"
    )
    assert trials[3].data.metrics["val_log_loss"] == pytest.approx(
        min(point.value for point in curve), abs=1e-4
    )
    scores = {
        run.data.tags["model"]: run.data.metrics["val_log_loss"] for run in runs_of(tmp_path, "evaluate")
    }
    assert set(results(tmp_path, "champion")["model"]) == {min(scores, key=scores.get)}
    assert "Not tuned" not in (tmp_path / "reports" / "small" / "report.html").read_text()


def test_an_objective_against_the_votes_serves_their_shares(tmp_path, write_study, runs_of):
    models = {
        "lr": WEIGHTS["lr"],
        "rf": {"family": "rf", "settings": {"n_estimators": 9}},
        "both": {"family": "ensemble"},
    }
    conditions = {"majority": {"agreement": "unanimous"}}
    path = write_study(tmp_path, objective="vote_cross_entropy", conditions=conditions, models=models)
    run_steps(make_plan(path, models="lr,rf,both"), tmp_path)
    votes = pd.read_csv(tmp_path / "votes.csv")
    lr = runs_of(tmp_path, "evaluate")[0]
    with downloaded_model(f"runs:/{lr.info.run_id}/model", str(tmp_path)) as folder:
        predictor = read_mlflow_model(folder)
    for part, prefix in (("test", "test"), ("validation", "val")):
        own = votes[votes["part"] == part]
        given = predictor.predict(own).filter(regex="^p_").sort_index(axis=1)
        assert lr.data.metrics[f"{prefix}_vote_cross_entropy"] == pytest.approx(
            metrics.log_loss(own["label"], given)
        )
    assert given.mean().tolist() == pytest.approx(
        own["label"].value_counts(normalize=True).sort_index(), abs=1e-4
    )


def test_an_operating_point_trains_nothing_and_is_served_and_reported(tmp_path, write_study, runs_of, capsys):
    run_steps(make_plan(write_study(tmp_path)), tmp_path)
    run_steps(
        make_plan(path := write_study(tmp_path, decision={"class": "Furious", "recall": 0.9})), tmp_path
    )
    assert (len(runs_of(tmp_path, "trial")), aliases(tmp_path)) == (3, {"champion": 2})
    stored = pd.read_parquet(
        f"{runs_of(tmp_path, 'evaluate')[-1].info.artifact_uri}/predictions.parquet"
    ).dropna()
    stored = stored.merge(pd.read_csv(tmp_path / "votes.csv").drop_duplicates("item_id")[["item_id", "text"]])
    stored["served"] = served(tmp_path).predict(stored[["text"]])["label"]
    recalls = (
        stored.query("label == 'furious'")
        .groupby("split")["served"]
        .agg(lambda given: (given == "furious").mean())
    )
    assert stored["served"].tolist() == stored["prediction"].tolist()
    assert recalls["validation"] >= 0.9
    [row] = dissensus.read_report(path, home=tmp_path).tables["operating-point"].rows
    assert row[-1].low < row[-1].value == pytest.approx(recalls["test"])

    capsys.readouterr()
    run_steps(make_plan(write_study(tmp_path, decision={"class": "furious", "precision": 0.999})), tmp_path)
    assert (
        "cannot reach a precision of 0.999 for furious: its answers on validation support at most 0."
        in capsys.readouterr().err
    )
    assert aliases(tmp_path) == {"champion": 2, "challenger": 3}


def test_a_model_that_does_not_beat_the_baseline_is_champion_only_by_promotion(tmp_path, write_study, capsys):
    plan = make_plan(write_study(tmp_path, lambda votes: votes.assign(text="see " + votes["item_id"])))
    run_steps(plan, tmp_path)
    said = capsys.readouterr().err
    assert "does not beat the baseline" in said
    assert "No new model is fit to deploy" in said
    assert aliases(tmp_path) == {"challenger": 1}
    run_steps(plan, tmp_path, ("register",), promote=True)
    run_steps(plan, tmp_path, ("register",))
    assert aliases(tmp_path) == {"champion": 1}


def test_a_new_metric_is_one_entry(tmp_path, write_study, runs_of):
    error = Metric("error", "error rate", lambda scored: mean(~scored.correct), higher_is_better=False)
    registry.METRICS.append(error)
    try:
        run_steps(make_plan(write_study(tmp_path, objective="error")), tmp_path)
    finally:
        registry.METRICS.remove(error)
    [run], found = runs_of(tmp_path, "evaluate"), results(tmp_path, "champion")["value"]
    assert run.data.metrics["val_error"] == min(
        trial.data.metrics["objective"] for trial in runs_of(tmp_path, "trial")
    )
    assert [run.data.metrics["test_error"], found["error"]] == pytest.approx([1 - found["accuracy"]] * 2)
    assert "Error rate" in (tmp_path / "reports" / "small" / "tables" / "metrics-majority.md").read_text()


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ({"objective": "f1_macr"}, "Did you mean 'f1_macro'"),
        ({"objective": "recall_angry"}, "recall_furious"),
        ({"objective": "mae"}, "needs a scale"),
        ({"decision": {"class": "angry", "recall": 0.5}}, "must name a class"),
    ],
)
def test_a_wrong_name_is_refused_before_any_training(tmp_path, write_study, runs_of, block, message):
    with pytest.raises(InputError, match=message):
        run_steps(make_plan(write_study(tmp_path, **block)), tmp_path)
    assert not runs_of(tmp_path, "trial")


@pytest.mark.parametrize("name", ["elsewhere:BayesModel", "bayes"])
def test_a_family_of_another_package_is_tuned_and_served(tmp_path, write_study, monkeypatch, name):
    (tmp_path / "elsewhere.py").write_text(
        blocks(PROJECT / "docs" / "architecture.md", "python")[0].replace(
            '("safetensors",)', '("safetensors", "Elsewhere")'
        )
    )
    (info := tmp_path / "elsewhere-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: elsewhere\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[dissensus.families]\nbayes = elsewhere:BayesModel\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "elsewhere", raising=False)
    path = write_study(tmp_path, models={"nb": {"family": name, "grid": {"alpha": [0.1, 1]}}})
    run_steps(make_plan(path, models="nb", workers=1 if name == "bayes" else 2), tmp_path)
    answers = served(tmp_path).predict(pd.DataFrame({"text": ["lovely and perfect", "dreadful, appalling"]}))
    assert np.array_equal(answers["label"], ["content", "furious"])
    (wheel,) = set(tmp_path.rglob("models/**/*.whl"))
    assert zipfile.ZipFile(wheel).read("elsewhere.py") == (tmp_path / "elsewhere.py").read_bytes()
    assert "elsewhere" not in (wheel.parents[1] / "requirements.txt").read_text()


@pytest.mark.parametrize(
    "blocks",
    [
        {"objective": "recall_furious", "decision": {"class": "furious", "precision": 0.5}},
        {"objective": "accuracy", "decision": {"class": "furious", "recall": 0.9}},
    ],
)
def test_the_champion_gives_way_to_a_good_model_with_the_studys_new_aim(tmp_path, write_study, blocks):
    run_steps(
        make_plan(write_study(tmp_path, models={"lr": {"family": "lr", "settings": {"C": 0.1}}})), tmp_path
    )
    run_steps(make_plan(write_study(tmp_path, models=WEIGHTS, **blocks)), tmp_path)
    assert aliases(tmp_path) == {"champion": 2}
    assert served(tmp_path).rule.point.reached


def test_a_classs_recall_is_an_objective_although_one_answer_is_perfect_by_it(tmp_path, write_study):
    run_steps(make_plan(write_study(tmp_path, objective="recall_furious")), tmp_path)
    assert aliases(tmp_path) == {"champion": 1}


def test_a_champion_with_an_earlier_review_rule_loses_a_draw_and_is_otherwise_named(
    tmp_path, write_study, capsys
):
    def run(model, strength, **blocks):
        models = {model: {"family": "lr", "settings": {"C": strength}}}
        run_steps(make_plan(write_study(tmp_path, models=models, **blocks), models=model), tmp_path)
        return aliases(tmp_path)["champion"]

    assert [run("first", 1), run("twin", 1), run("triplet", 1, review={"review_budget": 0.5})] == [1, 1, 3]
    assert run("weak", 0.02, review={"target_error": 0.2}) == 3
    assert (
        "still version 3, and not the model that is scored below.\nIt has the calibration"
        in capsys.readouterr().err
    )
