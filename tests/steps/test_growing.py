"""A corpus that changes between runs: the split, the champion and the reports."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.metrics import f1_score

import dissensus
from dissensus.errors import InputError
from dissensus.serving.packaging import read_mlflow_model
from dissensus.steps.runner import run_steps
from dissensus.studies.plan import make_plan
from dissensus.tracking.model_uris import downloaded_model

CASES = Path(__file__).parents[1] / "cases"
NO_REPORT = ("curate", "tune", "evaluate", "register")
LR = {"lr": {"family": "lr", "settings": {"C": 10}}}


def posts(count, seed, noise=0.0, classes=("ok", "toxic")):
    """Simulated. One word of each text, out of forty for each class, tells its label."""
    random = np.random.default_rng(seed)
    labels = random.integers(len(classes), size=count)
    words = zip(labels, random.integers(40, size=count), random.integers(900, size=(count, 9)), strict=True)
    texts = [" ".join([f"cue{label}x{cue}", *(f"w{word}" for word in rest)]) for label, cue, rest in words]
    labels = np.where(random.random(count) < noise, random.integers(len(classes), size=count), labels)
    return pd.DataFrame({"text": texts, "label": np.array(classes)[labels]})


def run(home, *batches, steps=NO_REPORT, **blocks):
    home.mkdir(exist_ok=True)
    pd.concat(batches).to_csv(home / "posts.csv", index=False)
    study = {"name": "small", "corpus": {"path": "posts.csv", "label": "label", "simulated": True}}
    study |= {"conditions": {"all": {}}, "models": LR, "budgets": {"quick": list(blocks.get("models", LR))}}
    (home / "study.yaml").write_text(yaml.safe_dump(study | blocks, sort_keys=False))
    run_steps(make_plan(home / "study.yaml"), home, steps)


def aliases(home):
    client = mlflow.MlflowClient(*[f"sqlite:///{home}/mlflow.db"] * 2)
    return {alias: int(number) for alias, number in client.get_registered_model("small-all").aliases.items()}


def stored(run, name):
    return pd.read_parquet(f"{run.info.artifact_uri.removeprefix('file://')}/{name}.parquet")


@pytest.fixture
def parts(runs_of):
    def of_last_curation(home, study="small"):
        run = max(runs_of(home, "curate", study), key=lambda run: int(run.data.tags["used"]))
        items = pd.concat(stored(run, f"{part}/items") for part in ("train", "validation", "test"))
        return items.set_index("text").sort_index()

    return of_last_curation


def test_the_better_model_on_todays_items_is_champion_and_the_report_shows_both(tmp_path, parts, capsys):
    first, second, everything = posts(200, 0), posts(600, 1), (*NO_REPORT[:3], "compare", "register")
    run(tmp_path, first, steps=everything)
    earlier = (tmp_path / "reports" / "small" / "results.csv").read_text()
    run(tmp_path, second, first, steps=everything)
    assert aliases(tmp_path) == {"champion": 2}
    assert "It beats version 1 on the 160 validation items that neither" in capsys.readouterr().err
    [kept] = (tmp_path / "reports" / "small" / "earlier").iterdir()
    assert (kept / "results.csv").read_text() == earlier
    assert (kept / "report.html").is_file()

    test = parts(tmp_path).query("split == 'test'").reset_index().merge(pd.concat([first, second]))
    scores = []
    for version in (1, 2):
        with downloaded_model(f"models:/small-all/{version}", str(tmp_path)) as folder:
            scores.append(
                f1_score(test["label"], read_mlflow_model(folder).predict(test)["label"], average="macro")
            )
    run(tmp_path, second, first, steps=everything)  # the comparison outlasts the promotion
    [row] = (
        dissensus.read_report(tmp_path / "study.yaml", home=tmp_path)
        .frames["contrasts"]
        .query("contrast == 'deployed'")
        .itertuples()
    )
    assert (row.n, row.detail, row.value) == (160, "version 1", pytest.approx(scores[1] - scores[0]))
    assert row.ci_low > 0
    assert "Against the deployed model" in (tmp_path / "reports" / "small" / "report.html").read_text()


def test_a_worse_model_stays_a_challenger(tmp_path, capsys):
    run(tmp_path, posts(600, 0))
    run(tmp_path, posts(600, 0)[:100], posts(150, 1))
    assert aliases(tmp_path) == {"champion": 1, "challenger": 2}
    assert "does not beat version 1 on the 50 validation items" in capsys.readouterr().err


def test_after_a_new_draw_the_champion_is_not_scored_on_what_it_learnt(tmp_path, parts, runs_of, capsys):
    run(tmp_path, posts(300, 0))
    before = parts(tmp_path)["split"]
    run(tmp_path, posts(300, 0), split={"seed": 1})
    after = parts(tmp_path)
    asked = after["item_id"].isin(stored(runs_of(tmp_path, "incumbent")[0], "predictions")["item_id"])
    fair = (after["split"] == "validation") & (before != "train") | (after["split"] == "test") & (
        before == "test"
    )
    assert asked.equals(fair)
    assert (fair & (after["split"] == "validation")).sum() < 30
    assert "are too few" in capsys.readouterr().err
    assert aliases(tmp_path) == {"champion": 1, "challenger": 2}
    run(tmp_path, posts(300, 0), steps=("curate",))
    assert parts(tmp_path)["split"].equals(before)


def test_a_champion_is_compared_although_a_class_has_come_or_gone(tmp_path, capsys):
    run(tmp_path, posts(300, 0))
    run(tmp_path, posts(300, 0), posts(300, 1, classes=("ok", "toxic", "advert")))
    assert aliases(tmp_path) == {"champion": 2}
    run(tmp_path, posts(300, 0), posts(900, 2))
    assert aliases(tmp_path) == {"champion": 3}
    run(tmp_path, posts(600, 3, classes=("yes", "no")))
    assert aliases(tmp_path) == {"champion": 3, "challenger": 4}
    assert "it has other classes than the task" in capsys.readouterr().err


def test_a_champion_whose_curation_is_lost_can_still_be_beaten(tmp_path, runs_of):
    run(tmp_path, posts(300, 0))
    shutil.rmtree(runs_of(tmp_path, "curate")[0].info.artifact_uri.removeprefix("file://"))
    run(tmp_path, posts(300, 0), posts(900, 2))
    assert aliases(tmp_path) == {"champion": 2}


def test_the_advice_follows_the_registry_and_counts_a_sitting_champion(tmp_path, capsys):
    def first_screen():
        return (tmp_path / "reports" / "small" / "report.html").read_text().partition("<details")[0]

    run(tmp_path, posts(800, 0))
    conditions = {"other": {"size": 400}, "all": {"size": 200}}
    run(tmp_path, posts(800, 0), conditions=conditions, steps=(*NO_REPORT, "compare"))
    assert "predict models:/small-all@champion" in capsys.readouterr().err.splitlines()[-1]
    assert "small-all@champion</code> for the 2-class task, which is still version 1" in first_screen()
    run_steps(make_plan(tmp_path / "study.yaml"), tmp_path, ("register",), promote=True)
    assert "small-other@champion" in first_screen()
    assert "still version" not in first_screen()


def test_davidson_in_weekly_batches_gets_a_paired_decision_each_week(real_data, tmp_path, capsys):
    tweets = pd.read_csv(real_data / "davidson" / "labeled_data.csv").sample(3_000, random_state=0)
    for week in range(1, 7):
        tweets[: 500 * week].to_csv(tmp_path / "tweets.csv", index=False)
        if week == 1:
            counts = ["hate_speech", "offensive_language", "neither"]
            dissensus.init(tmp_path / "tweets.csv", tmp_path / "tweets.yaml", text="tweet", counts=counts)
        run_steps(
            make_plan(tmp_path / "tweets.yaml", models="lr", conditions="majority"), tmp_path, NO_REPORT
        )
    assert (
        len(re.findall(r"beats? version \d on .* a difference of .* \(95% CI", capsys.readouterr().err)) == 5
    )


def test_an_ensemble_defends_its_title_with_cross_fitted_answers(tmp_path, runs_of):
    models = LR | {"weak": {"family": "lr", "settings": {"C": 0.3}}, "both": {"family": "ensemble"}}
    run(tmp_path, posts(500, 0), models=models, steps=NO_REPORT[:3])
    [both] = [run for run in runs_of(tmp_path, "evaluate") if run.data.tags["model"] == "both"]
    client = mlflow.MlflowClient(*[f"sqlite:///{tmp_path}/mlflow.db"] * 2)
    client.log_metric(both.info.run_id, "val_f1_macro", 1.0, step=1)  # so that it is the one registered
    run(tmp_path, posts(500, 0), models=models)
    run(tmp_path, posts(500, 0), posts(50, 1))
    asked = stored(runs_of(tmp_path, "incumbent")[0], "predictions").set_index("item_id")["p_ok"]
    fitted = stored(both, "cross_fitted").set_index("item_id")["p_ok"]
    assert asked[fitted.index].equals(fitted)


@pytest.mark.parametrize("seed", [0, 1])
def test_random_edits_move_no_item_and_score_no_model_on_what_it_learnt(tmp_path, parts, runs_of, seed):
    random, table, first_part = np.random.default_rng(seed), posts(500, seed, 0.1), {}
    for week in range(4):
        run(tmp_path, table)
        items = parts(tmp_path)
        for text, part in items["split"].items():
            assert first_part.setdefault(text.removeprefix("RT @you: ").removesuffix(" indeed"), part) == part
        if week:
            asked = stored(runs_of(tmp_path, "incumbent")[-1], "predictions")["item_id"]
            assert set(asked) == set(items["item_id"][items["split"] != "train"])
        copies = table[~table["text"].str.startswith("RT")].sample(15, random_state=random)
        table = pd.concat([table.sample(frac=0.9, random_state=random), posts(60, 10 + week, 0.1)])
        copies = copies[copies["text"].isin(table["text"])]
        table = pd.concat(
            [table, copies.assign(text="RT @you: " + copies["text"] + " indeed")]
        ).drop_duplicates("text")


def test_the_file_takes_the_split_to_another_home_and_the_store_brings_the_file_back(tmp_path, parts):
    here, there, batches = tmp_path / "here", tmp_path / "there", (posts(100, 0), posts(100, 1))
    run(here, batches[0], steps=("curate",))
    first, [file] = parts(here)["split"], (here / "splits").iterdir()
    file.unlink()
    run(here, *batches, steps=("curate",))
    assert parts(here)["split"][first.index].equals(first)
    assert "cue" not in file.read_text()

    run(there, *batches, steps=("curate",))
    assert not parts(there)["split"].equals(parts(here)["split"])
    shutil.copy(file, there / "splits")
    run(there, *batches, steps=("curate",))
    assert parts(there)["split"].equals(parts(here)["split"])

    file.write_text(file.read_text()[:-9])
    with pytest.raises(InputError, match="no longer a split"):
        run(here, *batches, steps=("curate",))


def run_case(home, name, steps, **options):
    shutil.copy(CASES / f"{name}.csv.gz", home / "case.csv.gz")
    if not (study := home / "case.yaml").exists():
        dissensus.init(home / "case.csv.gz", study, annotator="worker", label="label", **options)
    run_steps(make_plan(study, models="lr", conditions="majority"), home, steps)


@pytest.mark.parametrize("options", [{"item": "id"}, {}])
def test_the_cases_that_grow(tmp_path, parts, options):
    before = pd.Series(dtype="str")
    for size in (600, 601, 660):
        run_case(tmp_path, f"grow{size}", ("curate",), **options)
        after = parts(tmp_path, "case")["split"]
        assert after[before.index].tolist() == before.tolist()
        assert after.value_counts().sort_index().tolist() == pytest.approx(
            [0.2 * size, 0.6 * size, 0.2 * size], abs=2
        )
        before = after


def test_retweets_with_random_labels_cannot_be_learnt(tmp_path, runs_of):
    run_case(tmp_path, "retweets", NO_REPORT[:3])
    scores = runs_of(tmp_path, "evaluate", "case")[0].data.metrics
    assert scores["test_f1_macro_ci_low"] < 0.5 < scores["test_f1_macro_ci_high"] < 0.8


def test_published_test_items_that_are_in_training_are_counted_and_not_scored(tmp_path, parts, capsys):
    run_case(tmp_path, "crossing", ("curate",))
    assert (parts(tmp_path, "case")["split"] == "test").sum() == 20
    assert "left out: 60 (test items with a copy" in capsys.readouterr().err


@pytest.mark.parametrize("rule", ["mace", "dawid-skene"])
def test_labels_that_an_earlier_release_inferred_are_outdated(tmp_path, write_study, runs_of, rule, capsys):
    plan = make_plan(write_study(tmp_path, models=LR, conditions={"weighed": {"train_rule": rule}}))
    run_steps(plan, tmp_path, NO_REPORT[:3])
    client = mlflow.MlflowClient(*[f"sqlite:///{tmp_path}/mlflow.db"] * 2)
    for tag in ("draw", "parts", "reading"):  # as in the curations of earlier releases
        client.delete_tag(runs_of(tmp_path, "curate")[0].info.run_id, tag)
    run_steps(plan, tmp_path, ("compare", "register"))
    assert "Outdated labels" in (tmp_path / "reports" / "small" / "report.html").read_text()
    assert not client.search_registered_models()
    with pytest.raises(InputError, match="outdated"):
        run_steps(replace(plan, seeds=2), tmp_path, ("tune",))
    run_steps(plan, tmp_path, NO_REPORT)
    assert len(runs_of(tmp_path, "curate")) == 2
    assert client.search_registered_models()


def test_a_home_of_an_earlier_release_keeps_the_split_of_its_latest_curation(tmp_path, parts, runs_of):
    run(tmp_path, posts(100, 0), steps=("curate",), split={"copies": "keep"})
    before, client = parts(tmp_path)["split"], mlflow.MlflowClient(f"sqlite:///{tmp_path}/mlflow.db")
    client.delete_tag(runs_of(tmp_path, "curate")[0].info.run_id, "draw")
    shutil.rmtree(tmp_path / "splits")
    run(tmp_path, posts(30, 1), posts(100, 0), steps=("curate",))
    assert parts(tmp_path)["split"][before.index].equals(before)
