"""The screening of terms on a large corpus."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_selection import chi2

from dissensus.corpus.dataset import Dataset
from dissensus.models import load_model, model_class, save_model, trees
from dissensus.models.base import Callback, Setup


def test_chi_squared_is_scikit_learns():
    features, labels = sparse.random(200, 30, 0.3, "csr", random_state=0), np.arange(200) % 3
    assert trees.chi_squared(features, np.eye(3)[labels]) == pytest.approx(chi2(features, labels)[0])


@pytest.mark.parametrize("family", ["rf", "lgbm"])
def test_a_rare_cue_and_the_metadata_survive_screening_and_storing(family, monkeypatch, tmp_path):
    random, labels = np.random.default_rng(0), np.repeat([0, 1, 2], [400, 170, 30])
    noise = random.choice([f"w{number}" for number in range(100)], (600, 8))
    texts = [
        " ".join([*words, *["threat"] * int(label == 2)]) for words, label in zip(noise, labels, strict=True)
    ]
    items = Dataset.of(pd.DataFrame({"text": texts, "replies": (labels == 1) * 5.0}), np.eye(3)[labels])
    monkeypatch.setattr(trees, "_FEWEST_KEPT", 10)
    for above, columns in ((600, None), (599, 40)):
        monkeypatch.setattr(trees, "SCREENED_ABOVE", above)
        setup = Setup(classes=("a", "b", "c"), columns={"replies": "number"})
        model = model_class(family)(setup, {"ngrams": 1, "n_estimators": 60})
        model.fit(items, items, Callback())
        assert (model.kept and sum(column < 101 for column in model.kept)) == columns
    save_model(shorter := model.shortened({"ngrams": 1, "n_estimators": 50}), tmp_path)
    answers = load_model(tmp_path).predict_proba(items)
    assert answers == pytest.approx(shorter.predict_proba(items))
    assert np.array_equal(answers.argmax(axis=1), labels)
