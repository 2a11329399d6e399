import signal
import subprocess
import sys

import numpy as np
import optuna
import pytest

from dissensus.errors import InputError
from dissensus.models.lr import LogisticModel
from dissensus.models.rf import ForestModel
from dissensus.steps.runner import SearchFailedError, run_steps
from dissensus.studies.plan import make_plan
from dissensus.tracking.artifacts import Artifacts
from dissensus.tuning.optuna_study import OptunaStudy

TUNE = ("curate", "tune")
RANDOM_LR = {
    "lr": {
        "family": "lr",
        "settings": {"C": 1},
        "random": {"C": {"low": 0.01, "high": 50.0, "log": True}},
        "trials": 4,
    }
}


def tune(path, **options):
    run_steps(make_plan(path, **options), path.parent, TUNE)


def finished(runs):
    done = [run for run in runs if run.info.status == "FINISHED"]
    return sorted(
        (
            run.data.tags["trial"],
            run.data.tags["model_settings"],
            run.data.metrics["objective"],
            run.data.metrics["val_log_loss"],
        )
        for run in done
    )


def optuna_states(home):
    storage = f"sqlite:///{home}/optuna.db"
    [name] = optuna.get_all_study_names(storage)
    return [trial.state.name for trial in optuna.load_study(study_name=name, storage=storage).trials]


def test_scrambled_test_items_change_nothing_and_are_never_downloaded(
    tmp_path, write_study, runs_of, monkeypatch
):
    def scramble(votes):
        test, random = votes["part"] == "test", np.random.default_rng(0)
        votes.loc[test, "label"] = random.permutation(votes.loc[test, "label"])
        votes.loc[test, "text"] = votes.loc[test, "text"].str[::-1]
        return votes

    downloaded, original = [], Artifacts.downloaded
    monkeypatch.setattr(
        Artifacts, "downloaded", lambda self, run, path: downloaded.append(path) or original(self, run, path)
    )
    gru = {
        "family": "gru",
        "settings": {"hidden_size": 8, "epochs": 2},
        "random": {"layers": [2, 3]},
        "trials": 2,
    }
    blocks = {"models": {**RANDOM_LR, "gru": gru}, "budgets": {"quick": ["lr", "gru"]}}
    tune(write_study(tmp_path / "plain", **blocks))
    tune(write_study(tmp_path / "scrambled", scramble, **blocks))
    plain, scrambled = (finished(runs_of(tmp_path / name, "trial")) for name in ("plain", "scrambled"))
    assert len(plain) == 6
    assert plain == scrambled
    assert {path.split("/")[0] for path in downloaded} == {"summary.json", "train", "validation"}


def test_a_killed_search_resumes_to_the_trials_of_an_unbroken_one(tmp_path, write_study, runs_of):
    tune(write_study(tmp_path / "whole", models=RANDOM_LR))
    path = write_study(tmp_path / "killed", models=RANDOM_LR)
    script = f"""
import itertools, os, signal
from dissensus.models.lr import LogisticModel
from dissensus.steps.runner import run_steps
from dissensus.studies.plan import make_plan
fit, calls = LogisticModel.fit, itertools.count()
LogisticModel.fit = lambda *given: os.kill(os.getpid(), signal.SIGKILL) if next(calls) == 2 else fit(*given)
run_steps(make_plan({str(path)!r}), {str(path.parent)!r})
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -9
    assert optuna_states(path.parent) == ["COMPLETE", "COMPLETE", "RUNNING"]
    tune(path, trials=3)
    tune(path, trials=4)

    runs = runs_of(path.parent, "trial")
    assert finished(runs) == finished(runs_of(tmp_path / "whole", "trial"))
    assert len({settings for _, settings, *_ in finished(runs)}) == 4
    assert finished(runs)[0][1] == '{"C": 1}'
    assert [run.info.status for run in runs] == ["FINISHED", "FINISHED", "KILLED", "FINISHED", "FINISHED"]
    assert optuna_states(path.parent) == ["COMPLETE", "COMPLETE", "FAIL", "COMPLETE", "COMPLETE"]
    assert [run.info.status for run in runs_of(path.parent, "search")] == ["FINISHED"]


def test_a_failed_cell_is_recorded_and_is_the_only_one_tried_again(
    tmp_path, write_study, runs_of, monkeypatch
):
    path, fit = write_study(tmp_path), LogisticModel.fit
    with monkeypatch.context() as patch:
        patch.setattr(
            LogisticModel,
            "fit",
            lambda model, *given: 1 / 0 if model.settings.C == 0.01 else fit(model, *given),
        )
        tune(path)
    tune(path)
    runs = runs_of(tmp_path, "trial")
    assert [(run.data.params["C"], run.info.status) for run in runs] == [
        ("1.0", "FINISHED"),
        ("0.01", "FAILED"),
        ("10.0", "FINISHED"),
        ("0.01", "FINISHED"),
    ]
    assert "ZeroDivisionError" in runs[1].data.tags["error"]
    assert optuna_states(tmp_path) == ["COMPLETE", "FAIL", "COMPLETE", "COMPLETE"]


def test_a_search_that_only_diverges_leaves_a_missing_cell_and_an_error(tmp_path, write_study):
    wild = {"family": "gru", "settings": {"hidden_size": 8, "learning_rate": 1e30}}
    path = write_study(tmp_path, models={"wild": wild, "lr": {"family": "lr"}})
    with pytest.raises(SearchFailedError, match="majority/wild"):
        run_steps(make_plan(path, models="wild,lr"), tmp_path)
    assert "missing" in (tmp_path / "reports" / "small" / "report.html").read_text()


def test_a_lost_optuna_store_is_rebuilt_without_training(tmp_path, write_study, runs_of, monkeypatch):
    path = write_study(tmp_path)
    monkeypatch.setenv("DISSENSUS_OPTUNA_STORAGE", f"sqlite:///{tmp_path}/elsewhere.db")
    tune(path)
    monkeypatch.delenv("DISSENSUS_OPTUNA_STORAGE")
    assert not (tmp_path / "optuna.db").exists()
    tune(path)
    assert optuna_states(tmp_path) == ["COMPLETE"] * 3
    assert len(runs_of(tmp_path, "trial")) == 3


def test_folds_choose_by_scikit_learns_cross_validation(tmp_path, write_study, runs_of):
    import pandas as pd
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import StratifiedGroupKFold, cross_val_score
    from sklearn.pipeline import make_pipeline

    tune(write_study(tmp_path, models={"lr": {"family": "lr", "grid": {"C": [3]}, "folds": 3}}))
    votes = pd.read_csv(tmp_path / "votes.csv").query("part == 'train'")
    counts = votes.value_counts(["item_id", "text", "label"])
    train = counts[counts >= 2].sort_index().reset_index()
    pipeline = make_pipeline(TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), LogisticRegression(C=3))
    folds, groups = StratifiedGroupKFold(3, shuffle=True, random_state=0), pd.factorize(train["text"])[0]
    expected = cross_val_score(
        pipeline, train["text"], train["label"], groups=groups, cv=folds, scoring="f1_weighted"
    )
    [run] = runs_of(tmp_path, "trial")
    assert run.data.metrics["objective"] == pytest.approx(expected.mean(), abs=0.005)


def test_seeds_repeat_the_winner_and_best_weights_drop_the_losers(tmp_path, write_study, runs_of):
    gru = {
        "family": "gru",
        "settings": {"hidden_size": 8, "epochs": 1},
        "grid": {"learning_rate": [1e-6, 0.05]},
    }
    path = write_study(tmp_path, models={"gru": gru}, keep_weights="best")
    run_steps(make_plan(path, models="gru", seeds=3), tmp_path, (*TUNE, "evaluate"))
    [winner] = [run for run in runs_of(tmp_path, "trial") if run.data.tags["has_model"] == "true"]
    repeats = [
        (run.data.params["seed"], run.data.params["learning_rate"]) for run in runs_of(tmp_path, "repeat")
    ]
    assert repeats == [(seed, winner.data.params["learning_rate"]) for seed in "12"]
    assert len({run.data.metrics["test_log_loss"] for run in runs_of(tmp_path, "evaluate")}) == 3


def test_a_bad_setting_stops_the_study_before_any_trial(tmp_path, write_study, runs_of):
    path = write_study(
        tmp_path, models={"lr": {"family": "lr"}, "rf": {"family": "rf", "grid": {"max_depth": [3, -1]}}}
    )
    with pytest.raises(InputError, match=r"models\.rf: max_depth: .*got -1"):
        tune(path, models="lr,rf")
    assert not runs_of(tmp_path, "trial")


def test_tree_counts_share_a_fit_and_score_as_they_do_alone(tmp_path, write_study, runs_of, monkeypatch):
    def scores(folder, counts):
        grid = {"n_estimators": counts, "min_samples_leaf": [1, 4]}
        tune(write_study(tmp_path / folder, models={"rf": {"family": "rf", "grid": grid}}), models="rf")
        return {row[1:] for row in finished(runs_of(tmp_path / folder, "trial"))}

    alone, fitted, fit = scores("alone", [3]), [], ForestModel.fit
    monkeypatch.setattr(
        ForestModel, "fit", lambda m, *given: fitted.append(m.settings.n_estimators) or fit(m, *given)
    )
    shared = scores("shared", [3, 9])
    assert (fitted, len(shared)) == ([9, 9], 4)
    assert alone < shared


def test_pruning_stops_a_hopeless_trial_for_good(tmp_path, write_study, runs_of):
    settings = {
        "hidden_size": 8,
        "embedding_size": 8,
        "layers": 1,
        "epochs": 3,
        "patience": None,
        "batch_size": 16,
    }
    gru = {"family": "gru", "settings": settings, "grid": {"learning_rate": [0.05, 0.04, 0.06, 1e-7]}}
    path = write_study(tmp_path, models={"gru": {**gru, "prune": True}})
    tune(path, models="gru")
    (tmp_path / "optuna.db").unlink()
    tune(path, models="gru")
    *whole, pruned = runs_of(tmp_path, "trial")
    assert optuna_states(tmp_path) == ["COMPLETE"] * 3 + ["PRUNED"]
    assert (pruned.info.status, pruned.data.tags["has_model"]) == ("FINISHED", "false")
    assert pruned.data.metrics["learning_rate"] / 1e-7 > 2 * whole[0].data.metrics["learning_rate"] / 0.05


def test_a_study_that_the_disk_cannot_hold_is_refused_before_any_trial(tmp_path, write_study, runs_of):
    huge = {"family": "rf", "settings": {"n_estimators": 10**15}}
    with pytest.raises(InputError, match=r"need about .* GB in .* is free"):
        tune(write_study(tmp_path, models={"rf": huge}), models="rf")
    assert not runs_of(tmp_path, "trial")


def test_an_ensemble_follows_its_members(tmp_path, write_study, runs_of):
    models = {"lr": {"family": "lr"}, "weak": {"family": "lr", "settings": {"C": 0.01}}}
    models |= {"third": {"family": "lr", "settings": {"ngrams": 1}}, "ensemble": {"family": "ensemble"}}
    path = write_study(tmp_path, models=models)
    with pytest.raises(InputError, match="--models lr,lgbm,ensemble"):
        tune(path, models="lr,ensemble")
    for names in ("ensemble,lr,weak", "ensemble", "third", "ensemble"):
        tune(path, models=names)
    made_of = [run.data.tags.get("members") for run in runs_of(tmp_path, "trial")]
    assert made_of == [None, None, "lr,weak", None, "lr,third,weak"]


def test_a_stop_inside_a_shared_fit_leaves_a_winner_with_its_weights(
    tmp_path, write_study, runs_of, monkeypatch
):
    path = write_study(tmp_path, models={"rf": {"family": "rf", "grid": {"n_estimators": [1, 30]}}})
    monkeypatch.setattr(OptunaStudy, "end", lambda *_: signal.default_int_handler(signal.SIGINT, None))
    with pytest.raises(KeyboardInterrupt):
        tune(path, models="rf")
    [done] = [run for run in runs_of(tmp_path, "trial") if run.info.status == "FINISHED"]
    assert (done.data.params["n_estimators"], done.data.tags["has_model"]) == ("30", "true")
    assert optuna_states(tmp_path) == ["FAIL", "COMPLETE"]
