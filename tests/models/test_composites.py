import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from dissensus.corpus.dataset import Dataset, Inputs
from dissensus.models import load_model, model_class, save_model
from dissensus.models.base import Callback, Setup
from tests.models.test_families import CLASSES, planted
from tests.stats.drawn import f1_weighted


class Oracle:
    """A member that looks up a planted opinion of each item, and counts the items that it is asked about."""

    def __init__(self, logits):
        self.opinions, self.asked = softmax(logits, axis=1), 0

    def predict_proba(self, inputs):
        self.asked += len(inputs)
        return self.opinions[inputs.table["text"].astype(int)]


def numbered(labels, start, stop, classes=3):
    return Dataset.of(
        pd.DataFrame({"text": np.arange(start, stop).astype(str)}), np.eye(classes)[labels[start:stop]]
    )


def combined(family, members, validation, classes=CLASSES, **settings):
    model = model_class(family)(Setup(classes=classes), settings)
    model.members = dict(enumerate(members))
    model.fit(validation, validation, Callback())
    return model


@pytest.mark.parametrize("method", ["stack", "average"])
@pytest.mark.parametrize("classes", [2, 3])
def test_an_ensemble_of_independent_opinions_beats_each(method, classes):
    random = np.random.default_rng(0)
    labels = random.integers(classes, size=2_000)
    members = [Oracle(np.eye(classes)[labels] + random.normal(size=(2_000, classes))) for _ in range(3)]
    validation, test = numbered(labels, 0, 500, classes), numbered(labels, 500, 2_000, classes)
    model = combined("ensemble", members, validation, CLASSES[:classes], method=method)
    assert f1_weighted(test.labels, model.predict_proba(test)) > 0.06 + max(
        f1_weighted(test.labels, member.predict_proba(test)) for member in members
    )


def test_an_ensemble_of_noise_gains_nothing_by_fitting_the_validation_items():
    random = np.random.default_rng(0)
    labels = np.arange(120) % 3
    validation = numbered(labels, 0, 120)
    model = combined("ensemble", [Oracle(random.normal(size=(120, 3))) for _ in range(25)], validation, C=100)
    assert f1_weighted(labels, model.predict_proba(validation)) > 0.8
    assert f1_weighted(labels, model.predict_unseen(validation)) < 0.45


def test_a_class_with_one_validation_item_can_be_cross_fitted():
    labels = np.array([0, 1] * 10 + [2])
    validation = numbered(labels, 0, 21)
    model = combined("ensemble", [Oracle(3 * np.eye(3)[labels])] * 2, validation, class_weight="balanced")
    assert (model.predict_unseen(validation).argmax(axis=1) == labels)[:20].all()


def test_a_cascade_asks_the_costly_model_about_the_hard_items_alone():
    random = np.random.default_rng(0)
    labels, easy = random.integers(3, size=2_000), random.random(2_000) < 0.7
    cheap = Oracle(6 * np.eye(3)[labels] * easy[:, None] + random.normal(0, 0.3, (2_000, 3)))
    costly = Oracle(4 * np.eye(3)[labels])
    model = combined("cascade", [cheap, costly], numbered(labels, 0, 1_000), tolerance=0.01)
    costly.asked, test = 0, numbered(labels, 1_000, 2_000)
    assert f1_weighted(test.labels, model.predict_proba(test)) > 0.97
    assert costly.asked == pytest.approx((~easy[1_000:]).sum(), abs=40)


@pytest.mark.parametrize("family", ["ensemble", "cascade"])
def test_answers_alike_after_saving_in_any_order(family, tmp_path):
    members = [
        model_class(name)(Setup(classes=CLASSES), {"max_terms": n}) for name, n in (("lr", 6), ("lgbm", 99))
    ]
    for member in members:
        member.fit(planted(0), planted(0), Callback())
    model, texts = combined(family, members, planted(1)), [*planted(2, 30).table["text"], ""]
    expected = model.predict_proba(Inputs(pd.DataFrame({"text": texts})))
    save_model(model, tmp_path)
    answers = load_model(tmp_path).predict_proba(
        Inputs(pd.DataFrame({"text": texts[::-1]}, index=[7] * len(texts)))
    )
    assert answers[::-1] == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("family", ["rf", "lgbm"])
def test_the_first_trees_of_a_fit_are_the_fit_with_fewer_trees(family):
    long, short = (model_class(family)(Setup(classes=CLASSES), {"n_estimators": n}) for n in (12, 5))
    for model in (long, short):
        model.fit(planted(0), planted(0), Callback())
    test = planted(1)
    assert np.array_equal(long.shortened({"n_estimators": 5}).predict_proba(test), short.predict_proba(test))
    assert not np.array_equal(long.predict_proba(test), short.predict_proba(test))
