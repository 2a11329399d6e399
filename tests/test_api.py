"""The Python API, on simulated data."""

import base64
import json
import pickle
import re
import zlib

import mlflow
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import dissensus
from dissensus.corpus.simulated import simulate_corpus
from dissensus.report.study_report import Report
from dissensus.tracking.views import view_links
from tests.evaluation.made_up import made_up_results

CORPUS = simulate_corpus(400)
TEXTS = CORPUS.items["text"]
VOTES = CORPUS.votes.groupby("item_id")["label"].agg(list).reset_index(drop=True)
LABELS = VOTES.map(lambda votes: max(sorted(votes), key=votes.count))
PLAIN = {"C": 3, "class_weight": None}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    home, frame = tmp_path_factory.mktemp("api"), CORPUS.votes.drop(columns="weight").merge(CORPUS.items)
    columns = {"item": "item_id", "annotator": "annotator", "label": "label", "simulated": True}
    return home, dissensus.run(
        frame, home=home, name="cafe", models=["lr"], conditions=["majority"], **columns
    )


def test_a_frame_is_trained_and_its_model_gives_the_reported_score(trained):
    home, report = trained
    model, labels = (
        dissensus.load("models:/cafe-majority@champion", home=home),
        report.analysis.results.corpus,
    )
    test = labels.conditions["majority"].labels.query("split == 'test'").merge(CORPUS.items)
    score = f1_score(test["label"], model.predict(test["text"]), average="macro")
    assert score == pytest.approx(report.analysis.score("majority", "lr").value)
    assert (home / "reports" / "cafe" / "report.html").is_file()


def test_every_form_of_input_gives_the_same_answers_also_through_mlflow(trained, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{trained[0]}/mlflow.db")
    model, texts = dissensus.load("models:/cafe-majority/1"), TEXTS[:3].tolist()
    frame = pd.DataFrame({"id": [7, 8, 9], "text": texts})
    expected = model.answer(frame)
    assert model.predict_proba(texts) == pytest.approx(
        expected[[f"p_{c}" for c in model.classes_]].to_numpy()
    )
    served = mlflow.pyfunc.load_model("models:/cafe-majority/1")
    for given in (texts, np.array(texts), pd.Series(texts), frame, {"text": texts}):
        assert model.predict(given).tolist() == expected["label"].tolist()
        pd.testing.assert_frame_equal(served.predict(given), expected)
    assert model.predict(texts[0]).tolist() == [expected["label"][0]]
    assert served.predict(texts[0])["label"].tolist() == [expected["label"][0]]
    assert served.metadata.get_input_schema().input_names() == ["text"]
    assert model.predict_proba([]).shape == (0, 3)
    with pytest.raises(dissensus.InputError, match="needs the columns"):
        model.predict(frame.rename(columns={"text": "post"}))


def test_options_that_would_be_ignored_are_refused(tmp_path):
    with pytest.raises(dissensus.InputError, match="goes with a DataFrame"):
        dissensus.run("demo", home=tmp_path, label="label")
    with pytest.raises(dissensus.InputError, match="the name"):
        dissensus.run(pd.DataFrame(), home=tmp_path, name="../elsewhere")


def test_the_classifier_works_in_scikit_learn_and_leaves_no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    codes = pd.factorize(LABELS)[0] * 10
    pipeline = make_pipeline(
        FunctionTransformer(lambda texts: texts.str.upper()), dissensus.Classifier(settings=PLAIN)
    )
    assert (
        cross_val_score(pipeline, TEXTS, codes, cv=2, scoring="roc_auc_ovr", error_score="raise").mean() > 0.8
    )
    grid = {"settings": [PLAIN | {"C": 1e-4}, PLAIN]}
    search = GridSearchCV(dissensus.Classifier(), grid, cv=2, scoring="f1_macro").fit(TEXTS.tolist(), codes)
    assert search.best_params_ == {"settings": PLAIN}
    assert search.classes_.tolist() == [0, 10, 20]
    assert (pickle.loads(pickle.dumps(search)).predict(TEXTS) == search.predict(TEXTS)).all()
    assert not list(tmp_path.iterdir())


def test_votes_as_lists_or_as_counts_give_the_same_classifier():
    counts, blank = (
        pd.crosstab(CORPUS.votes["item_id"], CORPUS.votes["label"]),
        dissensus.Classifier(settings=PLAIN),
    )
    by_list, by_count, by_label = (
        clone(blank).fit(TEXTS, y).predict_proba(TEXTS) for y in (VOTES, counts, LABELS)
    )
    assert by_list == pytest.approx(by_count)
    assert by_list != pytest.approx(by_label, abs=1e-3)
    assert cross_val_score(blank, TEXTS, VOTES, cv=KFold(2), error_score="raise").mean() > 0.6


@pytest.mark.parametrize(
    ("options", "labels", "message"),
    [
        ({"model": "svm"}, LABELS, "unknown model"),
        ({"objective": "f2"}, LABELS, "unknown metric"),
        ({}, LABELS.mask(LABELS.index == 3), "needs a label"),
        ({}, LABELS.mask(LABELS.index == 3, "odd"), "'odd' has 1"),
    ],
)
def test_bad_input_to_the_classifier(options, labels, message):
    with pytest.raises(dissensus.InputError, match=message):
        dissensus.Classifier(**options).fit(TEXTS, labels)


def test_the_view_in_mlflow_selects_the_best_models_and_charts_a_handful_of_their_metrics(trained):
    client = mlflow.MlflowClient(f"sqlite:///{trained[0]}/mlflow.db")
    experiment, [link] = client.get_experiment_by_name("cafe"), view_links(client, "").values()
    packed = experiment.tags["mlflow.sharedViewState." + re.search("viewStateShareKey=([^&]*)", link)[1]]
    view = json.loads(zlib.decompress(base64.b64decode(packed.removeprefix("deflate;"))))
    [run] = client.search_runs([experiment.experiment_id], view["searchFilter"])
    assert run.info.run_id == trained[1].analysis.champions["majority"].run_id
    named = {f"metrics.`{key}`" for key in run.data.metrics} | {f"tags.`{key}`" for key in run.data.tags}
    assert "metrics.`test_f1_macro_ci_low`" in set(view["selectedColumns"]) <= named
    assert {chart["metricKey"] for chart in view["compareRunCharts"]} == set(run.data.metrics)
    assert sum(not chart["deleted"] for chart in view["compareRunCharts"]) == 4


def test_several_studies_stand_in_one_table_with_their_own_figures(trained):
    other = Report(made_up_results({"conditions": {"first": {}, "second": {}}}, {"sharp": 0.4}, size=300))
    table = dissensus.paper_table([trained[1], other])
    assert table.header[4::2] == ["Macro F1", "Weighted F1"]
    assert [row[1:3] for row in table.rows] == [["majority", "lr"], ["first", "sharp"], ["second", "sharp"]]
    rows = other.frames["results"].query("condition == tested_on == 'second' and slice == 'all'")
    expected = rows.query("metric == 'f1_weighted'").set_index("model")["value"]
    assert (table.rows[2][6].value, table.rows[2][7]) == (expected["sharp"], expected["baseline"])
    assert all("simulated" in row[0] for row in table.rows)
    with pytest.raises(dissensus.InputError, match="unknown metric 'f2'"):
        dissensus.paper_table([other], ["f2"])
