"""A cue reaches the model, wherever in the text it is and however it is written."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import transformers

from dissensus.corpus.dataset import Dataset, Inputs
from dissensus.corpus.text import DEFAULT_CLEANING
from dissensus.models import load_model, model_class, save_model
from dissensus.models.base import Callback, Setup
from dissensus.steps.runner import run_steps
from dissensus.studies.loading import bundled_studies, load_study
from dissensus.studies.plan import make_plan

CASES = Path(__file__).parents[1] / "cases"
SETUP = Setup(classes=("0", "1"), cleaning=DEFAULT_CLEANING, long_texts="ends")
SMALL_GRU = {"embedding_size": 16, "hidden_size": 16, "layers": 1, "learning_rate": 0.01, "epochs": 2}


def examples(texts):
    return Dataset.of(pd.DataFrame({"text": texts}), np.eye(2)[np.arange(len(texts)) % 2])


@pytest.mark.parametrize(
    ("case", "family", "settings"),
    [
        *((case, "lr", {}) for case in ("emoji", "hashtag", "signs")),
        *((case, "gru", SMALL_GRU) for case in ("emoji", "hashtag", "signs", "longtail")),
        ("longtail", "gru", SMALL_GRU | {"max_length": 16}),
    ],
)
def test_the_cue_is_learnt(case, family, settings):
    votes = pd.read_csv(CASES / f"{case}.csv.gz").drop_duplicates("text")
    items = Dataset.of(votes[["text"]], np.eye(2)[pd.factorize(votes["label"])[0]])
    train, validation, test = map(
        items.take, np.split(np.arange(len(items)), [len(items) - 100, len(items) - 60])
    )
    model = model_class(family)(SETUP, settings)
    model.fit(train, validation, Callback())
    assert (model.predict_proba(test).argmax(axis=1) == test.labels).mean() > 0.95


def test_an_encoder_gets_the_name_of_an_emoji_that_it_lacks(tiny_encoder):
    model = model_class("encoder")(SETUP, {"checkpoint": str(tiny_encoder)})
    model.new_body(examples(["soup"]))
    cake, named = model.tokenize(examples(["lovely🎂", "lovely birthday cake"]))
    assert cake.tolist() == named.tolist()
    assert model.tokenizer.convert_ids_to_tokens(cake[[1, 3]].tolist()) == ["lovely", "cake"]


@pytest.mark.parametrize(
    ("lengths", "long_texts", "expected"),
    [
        ([5] * 200, "ends", (128, 0)),
        ([5] * 199 + [300], "ends", (320, 0)),
        ([5] * 199 + [900], "ends", (512, 0.005)),
        ([5] * 9 + [2000] * 1, "ends", (1024, 0.1)),
        ([5] * 9 + [300], "start", (128, 0.1)),
    ],
)
def test_the_length_follows_the_training_texts_and_is_stored(tmp_path, lengths, long_texts, expected):
    train = examples(["soup " * length for length in lengths])
    model = model_class("gru")(SETUP.model_copy(update={"long_texts": long_texts}), SMALL_GRU | {"epochs": 1})
    model.fit(train, train, Callback())
    save_model(model, tmp_path)
    assert load_model(tmp_path).cut(train) == expected


@pytest.mark.parametrize("long_texts", ["ends", "start"])
def test_an_encoder_reads_up_to_its_limit(tiny_encoder, long_texts):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_encoder)
    words = sorted(filter(str.isalpha, tokenizer.get_vocab()))[:90]
    setup = SETUP.model_copy(update={"long_texts": long_texts})
    model = model_class("encoder")(setup, {"checkpoint": str(tiny_encoder), "epochs": 1})
    train = examples([" ".join(words), "soup"])
    model.fit(train, train, Callback())
    assert model.cut(train) == (62, 0.5)
    kept = words[:30] + words[-30:] if long_texts == "ends" else words[:60]
    texts = [" ".join(words), " ".join(kept), " ".join(words[15:75])]
    whole, short, middle = (model.predict_proba(Inputs(pd.DataFrame({"text": [text]}))) for text in texts)
    assert np.array_equal(whole, short)
    assert not np.array_equal(whole, middle)


@pytest.mark.parametrize("name", [name for name in bundled_studies() if not name.startswith("lewidi")])
def test_the_papers_studies_read_as_the_papers_do(name):
    study = load_study(name)
    assert study.cleaning in ("social", "none")
    assert study.long_texts == "start"


def test_a_search_under_earlier_defaults_stands_until_it_is_tuned_again(tmp_path, write_study, runs_of):
    gru = {"family": "gru", "settings": SMALL_GRU | {"epochs": 1, "max_length": 8}}
    blocks = {"models": {"lr": {"family": "lr"}, "gru": gru}, "budgets": {"quick": ["lr", "gru", "ensemble"]}}
    path, report = (
        write_study(tmp_path, cleaning="social", long_texts="start", **blocks),
        tmp_path / "reports/small",
    )
    run_steps(make_plan(path), tmp_path)
    before = pd.read_csv(report / "results.csv")

    write_study(tmp_path, cleaning=None, long_texts=None, **blocks)
    run_steps(make_plan(path), tmp_path, ("evaluate", "compare"))
    pd.testing.assert_frame_equal(pd.read_csv(report / "results.csv"), before)
    page = (report / "report.html").read_text()
    assert "defaults of an earlier release: lr, gru and ensemble" in page
    assert "the start is read" in page

    run_steps(make_plan(path), tmp_path)
    page, newest = (report / "report.html").read_text(), runs_of(tmp_path, "evaluate")[-2].data
    votes = pd.read_csv(tmp_path / "votes.csv").drop_duplicates("item_id").query("part != 'train'")
    share = (votes["text"].str.count(r"\w+|[^\w\s]") > 8).mean()
    assert (newest.metrics["max_length"], newest.metrics["cut_share"]) == (8, pytest.approx(share))
    assert f"gru reads up to 8 tokens of a text; {share:.1%} of held-out texts have more" in page
    assert "earlier release" not in page
