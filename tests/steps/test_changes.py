"""What happens when data or settings change between commands."""

import mlflow
import pandas as pd
import pytest

import dissensus
from dissensus.errors import InputError
from dissensus.home import find_home
from dissensus.serving.packaging import read_mlflow_model
from dissensus.steps.runner import STEPS, run_steps
from dissensus.studies.plan import make_plan
from dissensus.tracking import heartbeat
from dissensus.tracking.curated import find_curated
from dissensus.tracking.model_uris import downloaded_model
from dissensus.tracking.searches import planned_search
from dissensus.tracking.store import Store

NO_REPORT = ("curate", "tune", "evaluate", "register")


def lr(strength):
    return {"lr": {"family": "lr", "settings": {"C": strength}}}


def without(part):
    return lambda votes: votes[votes["item_id"] != votes["item_id"][votes["part"] == part].iloc[0]]


def test_only_a_better_model_on_the_same_validation_items_becomes_the_champion(tmp_path, write_study):
    def aliases_after(path, promote=False):
        run_steps(make_plan(path), tmp_path, NO_REPORT, promote)
        client = mlflow.MlflowClient(*[f"sqlite:///{tmp_path}/mlflow.db"] * 2)
        return {
            alias: int(number)
            for alias, number in client.get_registered_model("small-majority").aliases.items()
        }

    assert aliases_after(write_study(tmp_path, models=lr(0.001))) == {"champion": 1}
    assert aliases_after(write_study(tmp_path, models=lr(10))) == {"champion": 2}
    assert aliases_after(write_study(tmp_path, models=lr(0.001))) == {"champion": 2, "challenger": 1}
    other = write_study(tmp_path, without("validation"), models=lr(10))
    assert aliases_after(other) == {"champion": 2, "challenger": 3}
    assert aliases_after(other, promote=True) == {"champion": 3}


def test_other_data_never_reuses_or_mixes_with_old_results(tmp_path, write_study, runs_of):
    def counts():
        return [len(runs_of(tmp_path, step)) for step in ("curate", "trial", "evaluate")]

    run_steps(make_plan(write_study(tmp_path, models=lr(1))), tmp_path, NO_REPORT)
    run_steps(make_plan(write_study(tmp_path, lambda votes: votes[::-1], models=lr(1))), tmp_path, NO_REPORT)
    assert counts() == [1, 1, 1]
    run_steps(make_plan(write_study(tmp_path, without("test"), models=lr(1))), tmp_path, NO_REPORT)
    assert counts() == [2, 1, 2]

    path = write_study(tmp_path, without("train"), models=lr(1))
    with pytest.raises(InputError, match="dissensus curate"):
        run_steps(make_plan(path), tmp_path, ("tune",))
    run_steps(make_plan(path), tmp_path, ("curate",))
    with pytest.raises(InputError, match="dissensus tune"):
        run_steps(make_plan(path), tmp_path, ("evaluate",))
    run_steps(make_plan(path), tmp_path)
    assert counts() == [3, 2, 3]
    results = pd.read_csv(tmp_path / "reports" / "small" / "results.csv")
    assert set(results["run_id"].dropna()) == {runs_of(tmp_path, "evaluate")[-1].info.run_id}


@pytest.mark.parametrize(
    ("column", "declared", "message"),
    [
        ("giveaway", {"kind": "category", "known": "posting"}, "'giveaway' gives the label away.*allow_leak"),
        ("table_number", {"kind": "number", "known": "annotation"}, "is a product of annotation"),
        ("chanel", {"kind": "category", "known": "posting"}, "Did you mean 'channel'"),
        ("channel", {"kind": "number", "known": "posting"}, "must hold numbers"),
    ],
)
def test_unfit_metadata_is_refused_before_anything_is_stored(
    tmp_path, write_study, runs_of, column, declared, message
):
    path = write_study(
        tmp_path,
        lambda votes: votes.assign(
            giveaway=votes.groupby("item_id")["label"].transform(lambda labels: labels.mode()[0])
        ),
        metadata={column: declared},
        conditions={"fused": {"metadata": [column]}},
    )
    with pytest.raises(InputError, match=message):
        run_steps(make_plan(path), tmp_path)
    assert not runs_of(tmp_path, "curate")


def test_a_report_is_never_replaced_by_an_empty_one(tmp_path, write_study):
    path = write_study(tmp_path, models={"lr": {"family": "lr", "quick": {"settings": {"C": 2}}}})
    run_steps(make_plan(path), tmp_path, NO_REPORT)
    with pytest.raises(InputError, match="under the full budget"):
        run_steps(make_plan(path, budget="full"), tmp_path, ("compare",))
    assert not (tmp_path / "reports").exists()


def test_homes_that_share_a_store_leave_each_others_runs_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/shared.db")
    mine, theirs = (Store(find_home(tmp_path / name), "small") for name in ("mine", "theirs"))
    with theirs.start("live", {}) as run_id:
        mine.close_abandoned()
        assert mine.get(run_id).status == "RUNNING"
        theirs.close_abandoned()
        assert mine.get(run_id).status == "KILLED"


@pytest.mark.parametrize(
    ("blocks", "variables", "message"),
    [
        ({"report": {"boundary": ["content", "furios"]}}, {}, "report.boundary must name two classes"),
        ({"models": {"lr": {"family": "lr", "folds": 500}}}, {}, "Use fewer folds"),
        ({"models": {"lr": {"family": "lr", "settings": {"solver": "liblinear"}}}}, {}, "two classes only"),
        ({}, {"DISSENSUS_OPTUNA_STORAGE": "optuna.db"}, "Check DISSENSUS_OPTUNA_STORAGE"),
        ({}, {"MLFLOW_TRACKING_URI": "sqlte://me:secret@127.0.0.1/db"}, "Check MLFLOW_TRACKING_URI"),
    ],
)
def test_bad_settings_and_addresses(tmp_path, write_study, monkeypatch, blocks, variables, message):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=message) as refusal:
        run_steps(make_plan(write_study(tmp_path, **blocks)), tmp_path)
    assert "secret" not in str(refusal.value)


def test_another_review_setting_goes_to_the_champion_without_training(tmp_path, write_study, runs_of):
    def flagged_share(**review):
        run_steps(make_plan(write_study(tmp_path, models=lr(10), review=review)), tmp_path, NO_REPORT)
        with downloaded_model("models:/small-majority@champion", str(tmp_path)) as folder:
            return read_mlflow_model(folder).predict(validation)["needs_review"].mean()

    write_study(tmp_path)
    validation = pd.read_csv(tmp_path / "votes.csv").query("part == 'validation'")
    shares = [flagged_share(), flagged_share(review_budget=0.5), flagged_share()]
    assert shares == pytest.approx([0.2, 0.5, 0.2], abs=0.03)
    assert [len(runs_of(tmp_path, step)) for step in ("trial", "evaluate")] == [1, 2]


def test_another_review_setting_reaches_a_champion_that_the_command_leaves_out(
    tmp_path, write_study, runs_of
):
    models = lr(10) | {"weak": lr(0.001)["lr"], "untested": lr(0.01)["lr"]}
    path = write_study(tmp_path, models=models)
    run_steps(make_plan(path, models="lr,weak"), tmp_path, NO_REPORT)
    run_steps(make_plan(path, models="untested"), tmp_path, ("tune",))

    path = write_study(tmp_path, models=models, review={"review_budget": 0.5})
    run_steps(make_plan(path, models="weak"), tmp_path, NO_REPORT)
    assert sorted(run.data.tags["model"] for run in runs_of(tmp_path, "evaluate")[2:]) == ["lr", "weak"]
    validation = pd.read_csv(tmp_path / "votes.csv").query("part == 'validation'")
    with downloaded_model("models:/small-majority@champion", str(tmp_path)) as folder:
        answers = read_mlflow_model(folder).predict(validation)
    assert answers["needs_review"].mean() == pytest.approx(0.5, abs=0.03)


def test_a_job_that_resumes_on_another_host_closes_what_it_left(tmp_path, monkeypatch):
    first = Store(find_home(tmp_path), "small")
    run_id = first.begin("pre-empted", {})
    monkeypatch.setattr("platform.node", lambda: "another-node")
    Store(find_home(tmp_path), "small").close_abandoned()
    assert first.get(run_id).status == "KILLED"


def test_the_runs_of_a_home_that_has_gone_silent_are_closed(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/shared.db")
    mine, theirs = (Store(find_home(tmp_path / name), "small") for name in ("mine", "theirs"))
    with heartbeat.beating(theirs.client, theirs.experiment_id, theirs.home.id):
        run_id = theirs.begin("live", {})
        mine.close_abandoned()
        assert mine.get(run_id).status == "RUNNING"
        monkeypatch.setattr(heartbeat, "SECONDS_UNTIL_DEAD", -1)
        mine.close_abandoned()
        assert mine.get(run_id).status == "KILLED"


def test_an_ensemble_stays_in_the_report_when_another_model_is_tuned(tmp_path, write_study):
    models = lr(1) | {"weak": lr(0.01)["lr"], "third": lr(3)["lr"], "ensemble": {"family": "ensemble"}}
    path = write_study(tmp_path, models=models)

    def note_after(names):
        run_steps(make_plan(path, models=names), tmp_path, NO_REPORT[:3])
        return dissensus.read_report(path, home=tmp_path).tables["models-majority"].note

    assert "combines lr and weak." in note_after("lr,weak,ensemble")
    assert "combines lr and weak." in note_after("third")
    assert "combines lr, third and weak." in note_after("ensemble")


def test_the_seeds_of_an_ensemble_bring_those_of_its_members(tmp_path, write_study, runs_of):
    searched = {"family": "lr", "random": {"C": {"low": 0.1, "high": 2.5}}}
    path = write_study(tmp_path, models=lr(1) | {"searched": searched, "ensemble": {"family": "ensemble"}})
    run_steps(make_plan(path, models="lr,searched", trials=1), tmp_path, NO_REPORT[:2])
    run_steps(make_plan(path, models="ensemble", seeds=2), tmp_path, NO_REPORT[:2])

    def models_of(step):
        return sorted(run.data.tags["model"] for run in runs_of(tmp_path, step))

    assert models_of("repeat") == ["ensemble", "lr", "searched"]
    assert models_of("trial").count("searched") == 1


def test_tune_names_the_ensemble_that_a_new_winner_outdates(tmp_path, write_study, capsys):
    searched = {"family": "lr", "settings": {"C": 1e-6}, "random": {"C": {"low": 1e-6, "high": 2.5}}}
    models = lr(1) | {"searched": searched, "third": lr(3)["lr"], "ensemble": {"family": "ensemble"}}
    path = write_study(tmp_path, models=models)

    def outdates(names, trials):
        run_steps(make_plan(path, models=names, trials=trials), tmp_path, NO_REPORT[:3])
        shown = "ensemble" in set(dissensus.read_report(path, home=tmp_path).frames["results"]["model"])
        assert ("majority/ensemble leaves the report" in capsys.readouterr().err) != shown
        return not shown

    assert not outdates("lr,searched,ensemble", 1)
    assert not outdates("third", 1)
    assert outdates("searched", 2)
    assert not outdates("ensemble", 2)


def test_the_key_of_a_search_covers_each_encoder_folder_in_its_grid(tmp_path, write_study, monkeypatch):
    for name in ("first", "second", "None"):
        (tmp_path / name).mkdir()
    models = lr(1) | {
        "mine": {"family": "encoder", "grid": {"checkpoint": ["first", "second", "a/hub-name"]}}
    }
    plan = make_plan(write_study(tmp_path, models=models))
    assert plan.model_spec("mine").checkpoint_folders == [tmp_path / "first", tmp_path / "second"]
    run_steps(plan, tmp_path, ("curate",))
    curated = find_curated(Store(find_home(tmp_path), "small"), plan)
    monkeypatch.chdir(tmp_path)

    def keys():
        return [planned_search(curated, plan, "majority", name).present_key() for name in models]

    before = keys()
    for name in ("second", "None"):
        (tmp_path / name / "config.json").write_text("{}")
    assert [old == new for old, new in zip(before, keys(), strict=True)] == [True, False]


NEEDING_A_CURATION = {
    "read_report": lambda home: dissensus.read_report("demo", home=home),
    **{step: lambda home, step=step: run_steps(make_plan("demo"), home, (step,)) for step in STEPS[1:]},
}


@pytest.mark.parametrize("name", NEEDING_A_CURATION)
def test_what_needs_a_curation_makes_no_store(tmp_path, name):
    with pytest.raises(InputError, match="there is no MLflow store"):
        NEEDING_A_CURATION[name](tmp_path / "mistyped")
    assert not list(tmp_path.iterdir())


def test_what_needs_a_curation_makes_no_experiment(tmp_path):
    client = Store(find_home(tmp_path), "another").client
    for command in NEEDING_A_CURATION.values():
        with pytest.raises(InputError, match="holds no runs of the study 'demo'"):
            command(tmp_path)
    assert client.get_experiment_by_name("demo") is None
