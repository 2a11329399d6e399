"""From `init` to a served model, on simulated pairs with a scale and known annotators."""

import json
from dataclasses import replace

import mlflow
import numpy as np
import pandas as pd
import pytest
import yaml
from typer.testing import CliRunner

import dissensus
from dissensus.cli import app
from dissensus.corpus.language import is_english
from dissensus.corpus.simulated import CLASSES, simulate_corpus
from dissensus.errors import InputError
from dissensus.serving.asking import known_names
from dissensus.serving.mlflow_inputs import read_request
from dissensus.stats.metric import Scored
from dissensus.stats.metrics import metrics_for
from dissensus.stats.panels import Panels
from dissensus.stats.predictions import Predictions
from dissensus.stats.scores import by_chance, paired_difference
from dissensus.stats.truth import Tally, Truth
from dissensus.steps.runner import run_steps
from dissensus.studies.loading import load_study
from dissensus.studies.plan import make_plan
from dissensus.tracking.model_uris import downloaded_model

COLUMNS = {"text": "channel,text", "item": "item_id", "annotator": "annotator", "label": "label"}
GRADES, URI = ["1", "2", "3", "4"], "models:/votes-perspectives@champion"
STRICT, LENIENT = "simulated-00", "simulated-11"


@pytest.fixture(scope="module")
def votes():
    """The highest grade has one vote."""
    corpus = simulate_corpus(500)
    votes = corpus.votes.drop(columns="weight").merge(corpus.items).merge(corpus.annotators)
    votes["label"] = votes["label"].map(dict(zip(CLASSES, GRADES, strict=False)))
    votes.loc[0, "label"] = "4"
    return votes


@pytest.fixture(scope="module")
def home(votes, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    votes.to_csv(home / "votes.csv", index=False)
    path = dissensus.init(home / "votes.csv", home / "votes.yaml", ordinal=True, simulated=True, **COLUMNS)
    study = yaml.safe_load(path.read_text())
    assert list(study["conditions"]) == ["soft", "perspectives"]
    assert study["text_fields"] == ["channel", "text"]
    study["conditions"]["perspectives"]["attributes"] = ["temper"]
    study["models"] = {
        name: {"family": "lr", "settings": {"C": C, "ngrams": 1}} for name, C in (("lr", 3), ("plain", 1))
    }
    study["models"]["ensemble"] = {"family": "ensemble", "settings": {"method": "average"}}
    study["juries"] = {"strict": {"attribute": "temper", "weights": {"strict": 1}}}
    study["report"] = {"submission": {"corpus": "Cafe", "edition": 2025, "leading_zeros": 1}}
    path.write_text(yaml.safe_dump(study, sort_keys=False))
    run_steps(make_plan(path, models="lr,plain,ensemble", workers=1), home)
    return home


@pytest.fixture(scope="module")
def served(home):
    with downloaded_model(URI, str(home)) as folder:
        return mlflow.pyfunc.load_model(str(folder))


@pytest.fixture(scope="module")
def results(home):
    table = pd.read_csv(home / "reports" / "votes" / "results.csv").query(
        "slice == 'all' and tested_on == condition"
    )
    table.loc[table["champion"], "model"] = "best"
    return table.set_index(["condition", "model", "metric"])


@pytest.fixture(scope="module")
def test_votes(home, votes):
    lines = (home / "reports" / "votes" / "submission" / "Cafe_test_pe.tsv").read_text().splitlines()
    given = dict(line.split("\t") for line in lines)
    tested = votes[votes["item_id"].isin(given)].sort_values(["item_id", "annotator"], ignore_index=True)
    return tested.assign(submitted=np.concatenate([json.loads(given[item]) for item in sorted(given)]))


def predict(home, table, *options):
    table.to_csv(home / "new.csv", index=False)
    arguments = ["predict", URI, str(home / "new.csv"), "--out", str(home / "out.csv"), "--home", str(home)]
    CliRunner().invoke(app, [*arguments, *options], catch_exceptions=False)
    return pd.read_csv(home / "out.csv")


def test_knowing_who_votes_beats_one_answer_and_the_baseline_on_every_item(results, test_votes):
    distance = results.xs("annotator_distance", level="metric")
    assert set(distance["n"]) == {test_votes["item_id"].nunique()}
    best, blind, habit = distance["value"][
        [("perspectives", "best"), ("soft", "best"), ("perspectives", "baseline")]
    ]
    assert best < blind < habit


def test_the_served_model_the_submission_and_the_report_agree(home, served, results, test_votes):
    answers = served.predict(test_votes[["channel", "text", "annotator"]])
    assert answers["label"].astype(int).tolist() == test_votes["submitted"].tolist()
    distance = (test_votes["submitted"] - test_votes["label"].astype(int)).abs().mean() / 4
    assert results["value"]["perspectives", "best", "annotator_distance"] == pytest.approx(distance)
    soft = pd.read_csv(home / "reports/votes/submission/Cafe_test_soft.tsv", sep="\t", header=None)[1].map(
        json.loads
    )
    shares = (
        pd.crosstab(test_votes["item_id"], test_votes["label"]).reindex(columns=["0", *GRADES], fill_value=0)
        / 3
    )
    moved = abs((np.array(soft.tolist()) - shares.to_numpy()).cumsum(axis=1)).sum(axis=1).mean()
    assert results["value"]["perspectives", "best", "vote_wasserstein"] == pytest.approx(moved)
    groups = pd.read_csv(home / "reports/votes/annotators.csv").query(
        "condition == 'perspectives' and attribute == 'temper'"
    )
    missed = (test_votes["submitted"] - test_votes["label"].astype(int)).abs().groupby(
        test_votes["temper"]
    ).mean() / 4
    assert groups.set_index("group")["value"].to_dict() == pytest.approx(missed.to_dict())


def test_the_served_model_answers_for_the_population_a_person_or_a_group(served, test_votes):
    def grade(**whom):
        answers = served.predict(test_votes[["channel", "text"]].assign(**whom))
        return answers.filter(regex="^p_").to_numpy().mean(axis=0) @ np.arange(4)

    assert (
        grade(annotator=LENIENT) < grade(temper="lenient") < grade() < grade(annotator="new", temper="strict")
    )
    assert (
        grade(temper="strict") < grade(annotator=STRICT) == grade(annotator=STRICT.upper(), temper="lenient")
    )
    assert grade(annotator="new") == grade(annotator=None) == grade()
    lists = {
        "channel": ["guest book"] * 2,
        "text": ["the soup was plain"] * 2,
        "annotator": [STRICT, LENIENT],
    }
    assert served.predict(lists).equals(served.predict(pd.DataFrame(lists)))
    assert (
        read_request("text,annotator\nfine,007", {"text": "text", "annotator": "text"})["annotator"][0]
        == "007"
    )


def test_predict_answers_for_annotators_panels_and_juries(home, served, test_votes):
    items = test_votes.drop_duplicates("item_id")[["channel", "text"]].reset_index(drop=True)
    named = predict(home, test_votes.rename(columns={"annotator": "who"}), "--annotator", "who")
    assert named["label"].tolist() == test_votes["submitted"].tolist()
    each = [served.predict(items.assign(annotator=name)) for name in (STRICT, LENIENT)]
    panel = predict(
        home, items.set_axis(["a", "b"], axis=1), "--text", "a,b", "--panel", f"{STRICT},{LENIENT}"
    )
    assert panel[f"view_of_{LENIENT}"].astype(str).tolist() == each[1]["label"].tolist()
    assert panel["p_3"].to_numpy() == pytest.approx((each[0]["p_3"] + each[1]["p_3"]).to_numpy() / 2)
    assert set(panel.filter(like="share_").to_numpy().ravel()) == {0, 0.5, 1}
    strict, mixed = (
        predict(home, items, "--jury", jury)["p_3"].mean()
        for jury in ("temper:strict", f"{STRICT}=1,{LENIENT}=4")
    )
    assert mixed < served.predict(items)["p_3"].mean() < strict
    explained = predict(home, items[:3].assign(channel="complaint form"), "--explain")["explanation"]
    assert not explained.str.contains("complaint").any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--panel", "nobody"], "--panel: .*annotator 'nobody'"),
        (["--jury", "age:30"], "--jury: .*attribute 'age'"),
        (["--jury", f"{STRICT}=-1"], "greater than 0"),
        (["--annotator", "who"], "column 'who'"),
        (["--text", "text"], "the model reads channel, text"),
        (["--panel", STRICT, "--jury", STRICT], "do not go together"),
    ],
)
def test_predict_refuses(home, votes, options, message):
    with pytest.raises(InputError, match=message):
        predict(home, votes[:3], *options)


def test_assess_scores_each_annotator_unless_they_are_strangers(home, results, test_votes):
    test_votes.drop(columns="submitted").rename(columns={"channel": "a", "text": "b"}).to_csv(
        home / "second.csv", index=False
    )

    def distance(*more):
        columns = [
            f"--{key}={value}" for key, value in (COLUMNS | {"text": "a,b", "classes": "1,2,3,4"}).items()
        ]
        arguments = [
            "assess",
            URI,
            str(home / "second.csv"),
            "--ordinal",
            "--home",
            str(home),
            *columns,
            *more,
        ]
        CliRunner().invoke(app, [*arguments, "--out", str(home / "assessed.csv")], catch_exceptions=False)
        table = pd.read_csv(home / "assessed.csv").query("metric == 'annotator_distance'")
        assert set(table["slice"]) == {"all", "strict", "lenient"}
        return table["value"].iloc[0]

    assert distance() == pytest.approx(results["value"]["perspectives", "best", "annotator_distance"])
    assert distance("--strangers") != distance()


def test_the_advice_says_that_its_score_is_for_named_annotators(home, served, test_votes, capsys):
    run_steps(make_plan(home / "votes.yaml", models="lr,plain,ensemble", workers=1), home, ("register",))
    labels = served.predict(test_votes[["channel", "text"]])["label"].astype(int)
    distance = (labels - test_votes["label"].astype(int)).abs().mean() / 4
    assert f"With one answer for all it is {distance:.3f}" in " ".join(capsys.readouterr().err.split())


def test_fields_go_by_their_names_and_assess_takes_the_scale_from_the_model(home, results, test_votes):
    swapped = predict(home, test_votes, "--text", "text,channel", "--annotator", "annotator")
    assert swapped["label"].tolist() == test_votes["submitted"].tolist()
    (batch := test_votes[test_votes["label"] != "4"]).drop(columns="submitted").to_csv(
        home / "third.csv", index=False
    )
    arguments = [
        "assess",
        URI,
        str(home / "third.csv"),
        "--home",
        str(home),
        "--out",
        str(home / "scores.csv"),
    ]
    CliRunner().invoke(app, [*arguments, *(f"--{k}={v}" for k, v in COLUMNS.items())], catch_exceptions=False)
    distance = pd.read_csv(home / "scores.csv").query("metric == 'annotator_distance'")["value"].iloc[0]
    missed = (batch["submitted"] - batch["label"].astype(int)).abs().groupby(batch["item_id"]).mean()
    assert distance == pytest.approx(missed.mean() / 4)


def test_the_label_for_all_is_the_median_of_the_served_probabilities(served, test_votes):
    answers = served.predict(test_votes[["channel", "text"]])
    medians = (answers.filter(regex="^p_").cumsum(axis=1) >= 0.5).idxmax(axis=1)
    assert ("p_" + answers["label"]).tolist() == medians.tolist()


def test_an_earlier_champion_is_told_who_votes_too(home, results, test_votes):
    path = home / "again.yaml"
    study = yaml.safe_load((home / "votes.yaml").read_text())
    path.write_text(yaml.safe_dump(study | {"cleaning": "social", "juries": {}}, sort_keys=False))
    run_steps(
        make_plan(path, models="lr", conditions="perspectives", workers=1),
        home,
        ("curate", "tune", "evaluate", "compare"),
    )
    folder = home / "reports" / "votes"
    new = (
        pd.read_csv(folder / "results.csv")
        .query("model == 'lr' and metric == 'annotator_distance'")["value"]
        .iloc[0]
    )
    [lead] = pd.read_csv(folder / "contrasts.csv").query("contrast == 'deployed'")["value"]
    assert new - lead == pytest.approx(results["value"]["perspectives", "best", "annotator_distance"])


def test_a_shared_context_stays_in_one_part(votes, tmp_path):
    pairs = votes.assign(context="at table " + votes["table_number"].astype(str))
    path = dissensus.init(
        pairs, tmp_path / "pairs.yaml", **COLUMNS | {"text": "context,text"}, group="context", ordinal=True
    )
    run_steps(make_plan(path), tmp_path, ("curate",))
    items = pd.concat(map(pd.read_parquet, tmp_path.rglob("items.parquet")))
    assert items.groupby("context")["split"].nunique().tolist() == [1] * 19


@pytest.mark.parametrize(
    ("text", "english"),
    [
        ("I think that the soup was far too cold for anyone to eat", True),
        ("Die Suppe war leider viel zu kalt und also nicht in Ordnung", False),
        ("La sopa estaba demasiado fría y no me gustó nada a mí", False),
        ("スープが冷たかった", False),
    ],
)
def test_init_picks_an_encoder_for_the_language(text, english, tmp_path):
    assert is_english([text]) == english
    frame = pd.DataFrame({"text": [f"{text} {n}" for n in range(40)], "label": ["a", "b"] * 20})
    study = load_study(dissensus.init(frame, tmp_path / "study.yaml", label="label"))
    assert ("multilingual" in study.models["minilm"].settings["checkpoint"]) != english


def test_ids_that_a_parser_made_numbers_are_found_or_refused():
    people = pd.DataFrame(index=["026", "7", "07", "009", "09", "-8935932304856669427"])
    typed = [26, 26.0, "26", 7, 9, None, -8935932304856669427]
    assert known_names(typed, people) == ["026", "026", None, "7", None, None, "-8935932304856669427"]
    with pytest.raises(InputError, match="as strings"):
        known_names([float(typed[-1])], people)


@pytest.mark.parametrize(
    ("used", "scale"),
    [([1, 2, 3, 7], range(1, 8)), ([0, 25, 100], range(0, 101, 25)), ([0.5, 1, 2], [0.5, 1, 2])],
)
def test_a_scale_has_the_grades_that_nobody_chose(used, scale):
    frame = pd.DataFrame(
        {
            "text": [f"post {n}" for n in range(60)],
            "label": [str(g) for g in np.resize(np.array(used, object), 60)],
        }
    )
    assert dissensus.read_corpus(frame, label="label", ordinal=True).classes == tuple(map(str, scale))


@pytest.mark.parametrize("seed", range(3))
def test_median_shares_do_not_take_noise_for_a_model(seed):
    random, size = np.random.default_rng(seed), 600
    votes = (random.random((size, 3)) < 0.2).astype(int)
    cast = Panels(np.full(size, 3), np.tile(np.array(list("abc"), object), size), votes.ravel())
    counts = np.c_[3 - votes.sum(axis=1), votes.sum(axis=1)].astype(float)
    truth = replace(Truth.of(counts.argmax(axis=1), ("no", "yes")), votes=Tally(counts), panels=cast)
    noise = random.dirichlet([16, 4], size)
    told = Scored(
        truth, replace(Predictions.of(noise, truth.classes), views=cast.answered(noise[cast.items]))
    )
    metric, untold = metrics_for(truth.classes)["vote_manhattan"], told.untold
    assert metric.value(told) != pytest.approx(metric.value(untold), abs=1e-3)
    assert paired_difference(metric, told, untold)[0].value == pytest.approx(0, abs=1e-9)
    assert by_chance(metric, told) == pytest.approx(by_chance(metric, untold))


def test_a_code_far_off_the_scale_is_asked_about():
    frame = pd.DataFrame({"text": [f"post {n}" for n in range(60)], "label": [1, 2, 3, 99] * 15})
    with pytest.raises(InputError, match="--missing 99"):
        dissensus.read_corpus(frame, label="label", ordinal=True)
    assert dissensus.read_corpus(frame, label="label", ordinal=True, missing=["99"]).classes == (
        "1",
        "2",
        "3",
    )


def test_interchangeable_annotators_give_perspectives_no_lead_and_a_2023_submission(tmp_path):
    """Simulated: one word sets the chance of a vote, whoever casts it."""
    random, filler = np.random.default_rng(1), [f"w{number}" for number in range(20)]
    rows = [
        (
            item,
            " ".join([*words, ["lovely", "vile"][item % 2]]),
            f"a{who}",
            int(random.random() < [0.15, 0.85][item % 2]),
        )
        for item, words in enumerate(random.choice(filler, (1_000, 10)))
        for who in random.choice(30, 3, replace=False)
    ]
    votes = pd.DataFrame(rows, columns=["id", "text", "who", "label"])
    path = dissensus.init(
        votes, tmp_path / "null.yaml", item="id", annotator="who", label="label", simulated=True
    )
    study = yaml.safe_load(path.read_text()) | {
        "objective": "vote_manhattan",
        "conditions": {name: {"agreement": "any", "target": name} for name in ("perspectives", "soft")},
        "models": {"lr": {"family": "lr", "settings": {"ngrams": 1}}},
        "report": {"submission": {"corpus": "Null", "edition": 2023}},
    }
    path.write_text(yaml.safe_dump(study, sort_keys=False))
    run_steps(make_plan(path, models="lr", workers=1), tmp_path)
    contrasts = pd.read_csv(tmp_path / "reports/null/contrasts.csv").query(
        "contrast in ('choice', 'condition') and model == 'lr' and metric == 'vote_manhattan'"
    )
    assert len(contrasts) == 2
    assert contrasts["value"].abs().max() < 0.01  # the median against the mean would be worth 0.1
    submitted = pd.read_csv(tmp_path / "reports/null/submission/Null_results.tsv", sep="\t", header=None)
    split = pd.read_parquet(next(tmp_path.rglob("test/items.parquet")))["item_id"].astype(int).sort_values()
    assert submitted[0].tolist() == (split % 2).tolist() == submitted[2].round().tolist()
