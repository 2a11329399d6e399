"""The contract that every family passes."""

import resource

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from dissensus.corpus.dataset import Dataset, Inputs
from dissensus.errors import InputError
from dissensus.models import FAMILIES, load_model, model_class, save_model
from dissensus.models.base import Callback, Setup
from dissensus.serving.predictor import Predictor
from dissensus.stats.truth import Truth

CLASSES = ("good", "fair", "bad")
CLUES = np.array(["lovely", "plain", "awful"])
NEURAL = {
    "learning_rate": 0.02,
    "epochs": 12,
    "batch_size": 16,
    "patience": None,
    "dropout": 0.0,
    "mixed_precision": False,
}
SETTINGS = {
    "lr": {"C": 100},
    "rf": {"n_estimators": 30},
    "lgbm": {"n_estimators": 40, "learning_rate": 0.3},
    "gru": {**NEURAL, "embedding_size": 16, "hidden_size": 16},
    "encoder": {**NEURAL, "learning_rate": 0.005},
}


def planted(seed, size=240):
    random = np.random.default_rng(seed)
    labels = np.arange(size) % 3
    fillers = [
        " ".join(random.choice(["the", "soup", "was", "coffee"], random.integers(0, 9))) for _ in labels
    ]
    table = pd.DataFrame(
        {"text": [f"{filler} {clue}" for filler, clue in zip(fillers, CLUES[labels], strict=True)]}
    )
    return Dataset(table, np.eye(3)[labels], Truth.of(labels, CLASSES))


@pytest.fixture(params=[name for name, family in FAMILIES.items() if not family.members])
def fit(request, tiny_encoder):
    def fit(train, **setup):
        extra = {"checkpoint": str(tiny_encoder)} if request.param == "encoder" else {}
        model = model_class(request.param)(Setup(classes=CLASSES, **setup), SETTINGS[request.param] | extra)
        model.fit(train, train, Callback())
        return model

    return fit


def test_learns_a_planted_rule_and_answers_alike_after_saving_in_any_order(fit, tmp_path):
    model, test = fit(planted(0)), planted(1, 60)
    assert (model.predict_proba(test).argmax(axis=1) == test.labels).mean() > 0.95

    texts = [*test.table["text"], "", "!!!", "soup " * 5000, "这是一个测试", "[SEP] <pad>"]
    expected = model.predict_proba(Inputs(pd.DataFrame({"text": texts})))
    assert expected.sum(axis=1) == pytest.approx(1)
    save_model(model, tmp_path)
    loaded = load_model(tmp_path)
    assert loaded.predict_proba(Inputs(pd.DataFrame({"text": texts[::-1]})))[::-1] == pytest.approx(
        expected, abs=1e-5
    )
    assert loaded.predict_proba(Inputs(pd.DataFrame({"text": texts[:1]}))) == pytest.approx(
        expected[:1], abs=1e-5
    )
    assert {path.suffix for path in tmp_path.rglob("*.*")} <= {".json", ".skops", ".txt", ".safetensors"}


def test_the_same_seed_gives_the_same_model(fit):
    first, second = (fit(planted(0, 60)).predict_proba(planted(1, 30)) for _ in range(2))
    assert np.array_equal(first, second)


def test_soft_targets_are_learnt_as_shares(fit):
    train = planted(0)
    shares = np.array([[0.7, 0.3, 0], [0, 0.6, 0.4], [0, 0, 1]])
    predicted = fit(Dataset.of(train.table, shares[train.labels])).predict_proba(train)
    means = [predicted[train.labels == label].mean(axis=0) for label in range(3)]
    assert np.array(means) == pytest.approx(shares, abs=0.12)


def test_metadata_is_used_and_unseen_or_missing_values_get_an_answer(fit, tmp_path):
    labels = np.arange(240) % 3
    table = pd.DataFrame(
        {"text": "the soup", "site": np.where(labels == 0, "7", "b"), "likes": (labels == 2) * 50.0}
    )
    save_model(
        fit(Dataset.of(table, np.eye(3)[labels]), columns={"site": "category", "likes": "number"}), tmp_path
    )
    asked = pd.DataFrame(
        {"text": "the soup", "site": [7.0, " B", "b", "new", None], "likes": [0, "0", 50, None, 1e9]}
    )
    model, inputs = load_model(tmp_path), Inputs(asked)
    answers, swapped = model.predict_variants(
        [inputs, inputs.with_column("likes", np.array([0, 50, 0, 0, 0]))]
    )
    assert answers == pytest.approx(model.predict_proba(Inputs(asked)))
    assert swapped[:3].argmax(axis=1).tolist() == [0, 2, 1]
    assert answers[:3].argmax(axis=1).tolist() == [0, 1, 2]
    assert answers.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("fit", ["gru", "encoder"], indirect=True)
def test_each_head_learns_its_own_annotator(fit):
    train = planted(0)
    strict = np.where(train.labels == 1, 2, train.labels)
    votes = np.column_stack([train.labels + 1, np.where(np.arange(240) % 2, strict + 1, 0)])
    model = fit(
        Dataset.of(train.table, train.targets, annotator_votes=csr_array(votes)),
        annotators=("mild", "strict"),
    )
    heads = model.predict_heads(train)
    assert (heads.argmax(axis=2) == np.column_stack([train.labels, strict])).mean() > 0.95
    assert model.predict_proba(train) == pytest.approx(heads.mean(axis=1))


def test_unknown_names_get_the_closest_match():
    with pytest.raises(InputError, match="Did you mean 'lgbm'"):
        model_class("lgb")
    with pytest.raises(InputError, match="Did you mean 'n_estimators'"):
        model_class("rf")(Setup(classes=CLASSES), {"estimators": 5})


def test_a_folder_that_holds_no_encoder_is_refused_before_training(tmp_path):
    with pytest.raises(InputError, match="could not be loaded"):
        model_class("encoder")(Setup(classes=CLASSES), {"checkpoint": str(tmp_path)}).prepare()


def test_a_full_disk_is_an_os_error_whichever_library_meets_it(fit, tmp_path):
    model, limits = fit(planted(0, 30)), resource.getrlimit(resource.RLIMIT_FSIZE)
    save_model(model, tmp_path / "whole")
    largest = max(path.stat().st_size for path in tmp_path.rglob("*.*"))
    resource.setrlimit(resource.RLIMIT_FSIZE, (largest // 2, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            save_model(model, tmp_path / "cut")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_model_reads_every_text_field_by_its_name(tmp_path):
    plain, fields = planted(0), ("context", "reply")
    table = pd.DataFrame({"context": "the soup", "reply": plain.table["text"]})
    model = model_class("lr")(Setup(classes=CLASSES, text_fields=fields), {"C": 100})
    model.fit(Dataset.of(table, plain.targets, text_fields=fields), plain, Callback())
    Predictor(model).save(tmp_path)
    answers = Predictor.load(tmp_path).predict(
        pd.DataFrame({"reply": ["awful", "lovely"], "context": ["", "awful"]})
    )
    assert answers["label"].tolist() == ["bad", "good"]
