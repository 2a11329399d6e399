from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from dissensus.corpus.dataset import Dataset
from dissensus.models import FAMILIES, model_class
from dissensus.models.base import Callback, Setup
from dissensus.serving import explanation
from dissensus.serving.explanation import MAX_WORDS, Word, driving_words, word_weights
from dissensus.serving.predictor import Predictor
from dissensus.stats.calibration import Calibration
from dissensus.stats.decisions import DecisionRule
from dissensus.stats.predictions import Predictions

NEURAL = {"epochs": 8, "batch_size": 16, "patience": None, "dropout": 0.0, "mixed_precision": False}
SETTINGS = {
    "lr": {"C": 100},
    "rf": {"n_estimators": 20},
    "lgbm": {"n_estimators": 20, "learning_rate": 0.3},
    "gru": {**NEURAL, "learning_rate": 0.02, "embedding_size": 16, "hidden_size": 16},
    "encoder": {**NEURAL, "learning_rate": 0.005},
}


def planted(seed, size):
    """A text is of the first class unless one of two words says otherwise."""
    random, labels = np.random.default_rng(seed), np.arange(size) % 3
    fillers, clues = ["the", "soup", "was", "coffee"], [[], ["awful"], ["plain"]]
    texts = [
        " ".join(random.permutation([*random.choice(fillers, random.integers(1, 7)), *clues[n]]))
        for n in labels
    ]
    return Dataset.of(pd.DataFrame({"text": texts}), np.eye(3)[labels])


def fitted(family, **extra):
    model = model_class(family)(Setup(classes=("fine", "bad", "dull")), SETTINGS.get(family, {}) | extra)
    if FAMILIES[family].members:
        model.members = {name: fitted(name) for name in ("lr", "rf")}
    model.fit(planted(0, 180), planted(1, 30), Callback())
    return model


@pytest.mark.parametrize("family", FAMILIES)
def test_the_planted_word_is_shown_first(family, request):
    extra = {"checkpoint": str(request.getfixturevalue("tiny_encoder"))} if family == "encoder" else {}
    predictor, test = Predictor(fitted(family, **extra), DecisionRule(Calibration(1.5))), planted(2, 18)
    clued = test.take(np.flatnonzero(test.labels))
    shown = [driving_words(words)[0].text for words in word_weights(predictor, clued.table)]
    assert shown == ["awful", "plain"] * 6


class Additive:
    """Each listed word adds its own log-odds, times the metadata column `scale`."""

    model = SimpleNamespace(setup=Setup(classes=("a", "b"), columns={"scale": "number"}))
    inputs = Predictor.inputs

    def __init__(self, **effects):
        self.effects, self.calls = effects, []

    def decide(self, table):
        self.calls.append(table["text"].fillna("").tolist())
        sums = [sum(size for word, size in self.effects.items() if word in t.lower()) for t in self.calls[-1]]
        logits = np.array(sums) * table["scale"].to_numpy()
        return Predictions.of(expit(np.column_stack([-logits, logits])), "ab")


def weigh(model, *texts):
    return word_weights(model, pd.DataFrame({"text": pd.Series(texts, dtype="str"), "scale": 1}))


def test_weights_are_the_fall_in_log_odds_with_each_rows_own_metadata(monkeypatch):
    monkeypatch.setattr(explanation, "_BATCH_TEXTS", 2)
    table = pd.DataFrame(
        {"text": ["Cold, nice COLD soup", None, "nice cold"], "scale": [1, 1, -10]}, [7, 7, 2]
    )
    first, blank, last = word_weights(Additive(cold=3, nice=-1), table)
    assert [word[:3] for word in first] == [
        ("Cold", 0, 4),
        ("nice", 6, 10),
        ("COLD", 11, 15),
        ("soup", 16, 20),
    ]
    assert [word.weight for word in first] == pytest.approx([3, -1, 3, 0])
    assert blank == []
    assert [word.weight for word in last] == pytest.approx([-10, 30])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("İ don't, @cook: see HTTP://a.b/c?d #Soup <user>", "İ don't @cook see HTTP://a.b/c?d #Soup <user>"),
        ("s**p &amp; cafe\u0301!👩\u200d🍳", "s**p cafe\u0301 👩\u200d🍳"),
        ("这汤ok。スープはまずい", "这 汤 ok スープ はまずい"),
        ("ไม่ดี ठंडा सूप", "ไม่ ดี ठंडा सूप"),
        ("?! ...", ""),
    ],
)
def test_words_point_into_the_raw_text(text, expected):
    (words,) = weigh(Additive(), text)
    assert (
        [word.text for word in words] == [text[word.start : word.end] for word in words] == expected.split()
    )


def test_neighbours_of_a_word_that_is_left_out_stay_apart():
    (words,) = weigh(Additive(soso=5), "so🙂so")
    assert [word.weight for word in words] == [0, 0, 0]


@pytest.mark.parametrize("filler", [1_000, 200_000])
def test_a_long_text_is_explained_by_both_ends_in_small_batches(monkeypatch, filler):
    monkeypatch.setattr(explanation, "_BATCH_CHARACTERS", 50_000)
    model, text = Additive(cold=3, nice=-1), " ".join(["nice", *(f"w{n}" for n in range(filler)), "cold"])
    (words,) = weigh(model, text)
    assert len(words) == MAX_WORDS
    assert all(text[word.start : word.end] == word.text for word in words)
    assert {word.text: round(word.weight, 6) for word in words if abs(word.weight) > 1e-6} == {
        "nice": -1,
        "cold": 3,
    }
    sent = [len("".join(call)) for call in model.calls[1:]]
    assert max(sent) < 50_000 + explanation.MAX_CHARACTERS
    assert sum(sent) <= (MAX_WORDS + 1) * explanation.MAX_CHARACTERS


def test_certainty_gives_finite_weights_and_no_rows_give_none():
    assert 30 < weigh(Additive(cold=1_000), "cold")[0][0].weight < 40
    assert weigh(Additive()) == []


def test_only_strong_words_for_the_decision_are_shown():
    def shown(*weights):
        return [word.weight for word in driving_words([Word("w", 0, 1, weight) for weight in weights])]

    assert shown(0.1, 1.5, -3, 2, 0) == [2, 1.5]
    assert shown(0, 1e-6, -1) == shown() == []
