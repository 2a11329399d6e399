"""Annotator-aware models and the ordinal loss, on simulated annotators whose thresholds are known."""

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.optimize import approx_fprime
from scipy.sparse import csr_matrix

from dissensus.corpus.dataset import Dataset, Inputs
from dissensus.corpus.simulated import CLASSES, simulate_corpus
from dissensus.corpus.tasks import Task
from dissensus.models import load_model, model_class, save_model
from dissensus.models.base import Callback, Setup
from dissensus.models.linear_fit import LinearFit, loss_and_slope
from dissensus.models.neural.hardware import Hardware
from dissensus.models.neural.losses import Criterion
from dissensus.models.perspectives import Perspectives
from dissensus.stats.panels import Panels
from tests.models import test_static_step

steps = test_static_step.steps

SETUP = Setup(classes=CLASSES, perspectives=True, loss="ordinal", objective="annotator_distance")
LENIENCY = np.linspace(-1, 1, 12)
PLANTED = np.column_stack([1.9 + 0.4 * LENIENCY, 3.5 + 0.9 * LENIENCY])  # on a severity from 0 to 5


def dataset(items, votes, annotators=None):
    truth = Task(kind="ordinal").truth(items, votes, CLASSES, annotators)
    return Dataset(items, truth.votes.shares, truth)


@pytest.fixture(scope="module")
def corpus():
    return simulate_corpus(1500)


@pytest.fixture(scope="module")
def parts(corpus):
    return [
        dataset(items, corpus.votes, corpus.annotators)
        for items in (corpus.items[:1000], corpus.items[1000:])
    ]


def fitted(family, parts, settings, **changes):
    model = model_class(family)(SETUP.model_copy(update=changes), settings)
    model.fit(*parts, Callback())
    return model


def views(model, items, names, attributes=None):
    """Items by annotators by classes."""
    asked = Panels.asking(names, len(items), attributes)
    return model.predict_views(items, asked)[1].reshape(len(items), len(names), -1)


@pytest.mark.parametrize("family", ["lr", "encoder"])
def test_planted_thresholds_are_recovered_and_stored(family, corpus, parts, tiny_encoder, tmp_path):
    network = {"checkpoint": str(tiny_encoder), "learning_rate": 3e-3, "epochs": 5, "mixed_precision": False}
    model = fitted(family, parts, {"ngrams": 1, "C": 10} if family == "lr" else network)
    given = views(model, parts[1], corpus.annotators["annotator"])
    # Severity is uniform, so a threshold is 5 times the share of reviews that stay below it.
    found = 5 * given.cumsum(axis=2)[..., :2].mean(axis=0)
    assert abs((found - found.mean(axis=0)) - (PLANTED - PLANTED.mean(axis=0))).mean() < 0.12
    assert np.polyfit(PLANTED[:, 1], found[:, 1], 1)[0] == pytest.approx(1, abs=0.25)
    assert model.predict_proba(parts[1]) == pytest.approx(given.mean(axis=1), abs=0.05)
    save_model(model, tmp_path)
    assert views(load_model(tmp_path), parts[1], corpus.annotators["annotator"]) == pytest.approx(
        given, abs=1e-6
    )


def test_a_stranger_is_the_population_or_else_their_group(corpus, parts):
    model, items = fitted("lr", parts, {"ngrams": 1}, attributes=("temper",)), parts[1]
    strangers = pd.DataFrame({"temper": ["Strict", "lenient", "unheard of"]}, ["new", "newer", "newest"])
    strict, lenient, other, nobody = views(model, items, [*strangers.index, "nobody"], strangers).transpose(
        1, 0, 2
    )
    known = views(model, items, corpus.annotators["annotator"])
    assert nobody == pytest.approx(model.predict_proba(items))
    assert other == pytest.approx(nobody)
    for stranger, group in ((strict, known[:, :6]), (lenient, known[:, 6:])):
        assert abs(stranger - group.mean(axis=1)).mean() < abs(nobody - group.mean(axis=1)).mean() / 3


def test_thousands_of_annotators_with_a_few_votes_each(corpus):
    random, items = np.random.default_rng(0), corpus.items
    harshness, grade = random.normal(size=3000), dataset(items, corpus.votes).targets @ np.arange(3)
    item, who = np.repeat(np.arange(len(items)), 10), random.permutation(np.repeat(np.arange(3000), 5))
    labels = np.digitize(grade[item] + 0.7 * harshness[who] + random.normal(0, 0.2, len(who)), [0.5, 1.5])
    votes = pd.DataFrame({"item_id": items["item_id"].to_numpy()[item], "annotator": who.astype(str)})
    train = dataset(items, votes.assign(label=np.array(CLASSES)[labels], weight=1.0))
    model = fitted("lr", (train, train), {"ngrams": 1})
    found = views(model, Inputs(items[:20]), list(map(str, range(3000)))).mean(axis=0) @ np.arange(3)
    assert np.corrcoef(found, harshness)[0, 1] > 0.8
    assert model.perspectives.table.shape == (3001, 5)


def test_the_linear_fit_has_the_right_gradient_and_the_networks_loss(corpus):
    random, train = np.random.default_rng(0), dataset(corpus.items[:20], corpus.votes, corpus.annotators)
    people, weights = (
        Perspectives.of(train, SETUP.model_copy(update={"attributes": ("temper",)})),
        np.array([1, 2, 0.5]),
    )
    fit = LinearFit(csr_matrix(random.normal(size=(20, 4))), train, people, weights, ordinal=True)

    def loss(values):
        return fit.loss(values[:15].reshape(5, 3), values[15:].reshape(-1, 5))

    start = random.normal(size=15 + 5 * people.size)
    slope = np.concatenate([part.ravel() for part in loss(start)[1:]])
    assert slope == pytest.approx(approx_fprime(start, lambda values: loss(values)[0]), abs=1e-3)
    logits, targets = random.normal(size=(20, 3)), np.eye(3)[random.integers(3, size=20)]
    theirs = Criterion(train, torch.tensor(weights), ordinal=True).loss(
        torch.tensor(logits), torch.tensor(targets)
    )
    assert loss_and_slope(logits, targets, weights, True)[0] / 20 == pytest.approx(theirs.item())


def test_the_ordinal_loss_prefers_a_near_miss_and_the_true_distribution():
    def loss(given, target):
        return loss_and_slope(np.log([given]), np.array([target]), np.ones(3), ordinal=True)

    assert loss([0.2, 0.7, 0.1], [1, 0, 0])[0] < loss([0.2, 0.1, 0.7], [1, 0, 0])[0]
    assert loss([0.5, 0.1, 0.4], [0.5, 0.1, 0.4])[1] == pytest.approx(np.zeros((1, 3)))


def test_without_annotators_or_a_scale_the_linear_fit_is_scikit_learns(parts):
    model = fitted("lr", parts, {"ngrams": 1}, perspectives=False, loss="cross-entropy")
    features = model.features(parts[0])
    weights, _ = LinearFit(features, parts[0], None, np.ones(3), ordinal=False).solve(1, 1)
    ours = torch.tensor(features @ weights[:-1] + weights[-1]).softmax(1).numpy()
    assert ours == pytest.approx(model.predict_proba(parts[0]), abs=0.02)


@pytest.mark.parametrize("family", ["lr", "rf", "lgbm"])
def test_a_grade_without_a_training_vote_keeps_its_column(family, corpus):
    votes = corpus.votes.replace({"label": {"grumbling": "furious"}})
    train = dataset(corpus.items[:150], votes)
    model = fitted(
        family, (train, train), {"class_weight": "balanced"}, perspectives=False, loss="cross-entropy"
    )
    shares = model.predict_proba(train).mean(axis=0)
    assert shares[1] < 0.01 < 0.2 < min(shares[0], shares[2])


def test_replayed_steps_learn_the_eager_steps_perspectives_on_pairs(
    corpus, tiny_encoder, tmp_path, steps, capsys
):
    import transformers

    transformers.AutoTokenizer.from_pretrained(tiny_encoder).save_pretrained(tmp_path)
    plain = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}
    transformers.AutoModel.from_pretrained(tiny_encoder, **plain).save_pretrained(tmp_path)
    (tmp_path / "1_Pooling").mkdir()
    (tmp_path / "1_Pooling" / "config.json").write_text('{"pooling_mode_mean_tokens": true}')
    train = dataset(corpus.items[:45], corpus.votes.drop(range(0, 135, 4)), corpus.annotators)
    train.text_fields = ("channel", "text")
    setup = SETUP.model_copy(
        update={"text_fields": train.text_fields, "pooling": "trained", "attributes": ("temper",)}
    )
    found = []
    for static in (False, True):
        settings = {
            "checkpoint": str(tmp_path),
            "dropout": 0,
            "epochs": 2,
            "batch_size": 12,
            "learning_rate": 1e-3,
        }
        model = model_class("encoder")(setup, settings)
        model.hardware = Hardware(torch.device("cpu"), torch.float32, static)
        model.fit(train, train, Callback())
        found.append(model.predict_votes(train)[1].probabilities)
    assert model.pooling == "mean"
    assert steps[0].replays
    assert not capsys.readouterr().err
    assert found[1] == pytest.approx(found[0], abs=1e-3)
