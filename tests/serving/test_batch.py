import csv
import json

import numpy as np
import pandas as pd
import pytest

from dissensus import InputError
from dissensus.corpus.dataset import Dataset, Inputs
from dissensus.corpus.spec import CorpusSpec
from dissensus.models import model_class
from dissensus.models.base import Callback, Setup
from dissensus.render.table import write_csv
from dissensus.serving.batch import score_file
from dissensus.serving.predictor import Predictor
from dissensus.stats.predictions import Predictions

READERS = {
    "csv": lambda path: pd.read_csv(path, engine="pyarrow"),
    "jsonl": lambda path: pd.DataFrame(map(json.loads, path.read_text().splitlines())),
    "parquet": pd.read_parquet,
}
CLASSES = ("content", "grumbling", "furious")
ANSWERS = ["label", *(f"p_{c}" for c in CLASSES), "needs_review", *(f"in_set_{c}" for c in CLASSES)]
FORMULAS = ["=1+1", "+1", "-1+1", "@cook", " =2", "\tsoup", "a\rb", "a\u2028b", "it's fine", ""]


@pytest.fixture
def score(predictor, tmp_path):
    def score(columns, out="answers.jsonl", predictor=predictor, **options):
        pd.DataFrame(columns).to_parquet(tmp_path / "posts.parquet")
        score_file(predictor, tmp_path / out, CorpusSpec(path=tmp_path / "posts.parquet"), **options)
        return READERS[out.rpartition(".")[2]](tmp_path / out)

    return score


@pytest.mark.parametrize("ending", READERS)
def test_the_file_holds_the_models_answers_to_the_last_digit(
    score, fit_predictor, reviews, small_chunks, monkeypatch, ending
):
    monkeypatch.setattr("dissensus.serving.batch._BATCH_ROWS", 1)
    predictor, items = (
        fit_predictor(columns={"channel": "category", "table_number": "number"}),
        reviews.items[:5],
    )
    answers = score(items, f"answers.{ending}", predictor)
    assert list(answers) == ["item_id", "text", *ANSWERS]
    assert answers[["item_id", "text"]].equals(items[["item_id", "text"]])
    assert answers[ANSWERS].to_dict("list") == predictor.predict(items).to_dict("list")


@pytest.mark.parametrize("explain", [False, True])
@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_no_rows_give_a_header(score, ending, explain):
    answers = score({"text": pd.Series(dtype="str")}, f"answers.{ending}", explain=explain)
    assert (len(answers), list(answers)) == (0, ["row", "text", *ANSWERS, *["explanation"] * explain])


def test_a_users_column_gives_way_to_an_answer_of_its_name(score):
    given = {"text": ["lovely"], "Label": ["mine"], "source_Label": ["older"], "p_content": ["0"]}
    answers = score(given, keep=["label", "source_label", "p_*"], with_text=False)
    assert list(answers) == ["row", "source_source_Label", "source_Label", "source_p_content", *ANSWERS]
    assert list(answers.iloc[0])[:5] == [1, "mine", "older", "0", "content"]


def test_formulas_are_text_in_csv_as_in_the_report_and_unchanged_elsewhere(score, tmp_path):
    given = pd.DataFrame({"id": FORMULAS, "text": FORMULAS, "=note": FORMULAS})
    score(given, "answers.csv", keep=["*"])
    write_csv(given, tmp_path / "report.csv")
    with (
        (tmp_path / "answers.csv").open(newline="") as ours,
        (tmp_path / "report.csv").open(newline="") as its,
    ):
        rows = [row[:3] for row in csv.reader(ours)]
        assert rows == list(csv.reader(its))
    assert rows[:2] == [["id", "text", "'=note"], ["'=1+1"] * 3]
    for out in ("answers.jsonl", "answers.parquet"):
        assert score(given, out, keep=["*"])[list(given)].equals(given)


def test_the_budget_sets_the_share_that_is_flagged(score, reviews):
    for budget in (0.1, 0.5):
        flags = score(reviews.items, params={"review_budget": budget})["needs_review"]
        assert flags.mean() == pytest.approx(budget, abs=0.01)


def test_explanations_list_each_word_once(score):
    given = {"text": ["Dreadful zorp, dreadful", ""]}
    for out in ("answers.jsonl", "answers.parquet"):
        (only,), none = score(given, out, explain=True)["explanation"]
        assert (only["word"], len(none)) == ("Dreadful", 0)
    assert score(given, "answers.csv", explain=True)["explanation"][0] == f"Dreadful ({only['weight']:.3g})"


def test_characters_that_touch_are_shown_as_one_word(score, predictor, monkeypatch):
    def probabilities(_, table):
        sure = np.array([0.9 if "难" in text and "喝" in text else 0.5 for text in table["text"]])
        return Predictions.of(np.column_stack([sure, (1 - sure) / 2, (1 - sure) / 2]), "abc")

    monkeypatch.setattr(Predictor, "decide", probabilities)
    (found,) = score({"text": ["这个汤很难喝。"]}, explain=True)["explanation"]
    assert found == [{"word": "难喝", "weight": pytest.approx(np.log(9))}]


def test_chunks_are_written_before_the_rest_is_read(predictor, tmp_path, small_chunks, monkeypatch):
    (tmp_path / "posts.csv").write_text("id,text\n1,a\n2,b\n3,c\n4,d,e\n")
    written = []
    monkeypatch.setattr("pyarrow.csv.write_csv", lambda cells, *_: written.extend(cells["id"].to_pylist()))
    with pytest.raises(InputError, match="row 5"):
        score_file(predictor, tmp_path / "answers.csv", CorpusSpec(path=tmp_path / "posts.csv"))
    assert written == ["1", "2"]


@pytest.mark.parametrize("ending", READERS)
@pytest.mark.parametrize("failure", [KeyboardInterrupt, OSError])
def test_a_failure_midway_leaves_the_old_answers_and_nothing_else(
    score, tmp_path, small_chunks, monkeypatch, ending, failure
):
    out, real = tmp_path / f"answers.{ending}", Predictor.predict
    score({"text": ["old"]}, out.name)
    old = out.read_bytes()

    def predict(self, table, params):
        assert out.read_bytes() == old  # as a kill would find it
        if "last" in list(table["text"]):
            raise failure
        return real(self, table, params)

    monkeypatch.setattr(Predictor, "predict", predict)
    with pytest.raises(failure):
        score({"text": ["a", "b", "last"]}, out.name)
    assert out.read_bytes() == old
    assert {path.name for path in tmp_path.iterdir()} == {out.name, "posts.parquet"}


@pytest.mark.parametrize("ending", READERS)
def test_only_answers_that_nobody_has_worked_on_are_replaced(score, tmp_path, ending):
    out = tmp_path / f"answers.{ending}"
    score({"text": ["a"]}, out.name, explain=True)
    answers = score({"text": ["a", "b"]}, out.name)
    assert len(answers) == 2
    for mine in (answers.assign(checked="yes"), answers[["text", "label"]], answers[["text"]]):
        if ending == "jsonl":
            mine.to_json(out, orient="records", lines=True)
        else:
            mine.to_csv(out, index=False, quoting=1) if ending == "csv" else mine.to_parquet(out)
        before = out.read_bytes()
        with pytest.raises(InputError, match="is not replaced"):
            score({"text": ["a"]}, out.name)
        assert out.read_bytes() == before


def test_a_replaced_file_keeps_its_link_and_its_permissions(score, tmp_path):
    (tmp_path / "private.csv").touch(0o600)
    (tmp_path / "latest.csv").symlink_to("private.csv")
    assert len(score({"text": ["a"]}, "latest.csv")) == 1
    assert (tmp_path / "latest.csv").is_symlink()
    assert (tmp_path / "private.csv").stat().st_mode & 0o777 == 0o600


def test_ids_survive_a_minus_sign_and_being_a_pandas_index(predictor, tmp_path, small_chunks):
    pd.DataFrame({"text": ["a", "b", "c"]}, pd.RangeIndex(-10, 20, 10, name="id")).to_parquet(
        tmp_path / "a.parquet"
    )
    score_file(predictor, tmp_path / "a.csv", CorpusSpec(path=tmp_path / "a.parquet"))
    assert pd.read_csv(tmp_path / "a.csv")["id"].tolist() == [-10, 0, 10]


@pytest.mark.parametrize(
    ("trained", "typed"), [(["1.10", "beta"], "1.10"), ([1.1, 7.0], "1.10"), ([7.0, 2.0], "007")]
)
def test_a_category_is_read_as_in_training_whatever_the_other_rows_hold(score, trained, typed):
    table = pd.DataFrame({"text": ["tea"] * 8, "app": trained * 4})
    model = model_class("lr")(Setup(classes=("a", "b"), columns={"app": "category"}), {"C": 100})
    model.fit(Dataset.of(table, np.eye(2)[[0, 1] * 4]), None, Callback())
    for other in ("2", "beta"):
        answers = score({"text": ["tea"] * 2, "app": [typed, other]}, predictor=Predictor(model))
        assert answers["p_a"][0] == pytest.approx(model.predict_proba(Inputs(table))[0, 0])
