import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from dissensus.corpus.readers import read_corpus
from dissensus.corpus.spec import CorpusSpec
from dissensus.corpus.tally import tally
from dissensus.stats.leakage import lone_auc

RANDOM = np.random.default_rng(0)
LABELS = RANDOM.integers(0, 2, 2000)
NOISE = RANDOM.normal(size=2000)


def test_a_monotonic_column_scores_its_plain_auc_in_either_direction():
    for column in (LABELS + NOISE, -LABELS - NOISE):
        assert lone_auc(pd.Series(column), LABELS) == pytest.approx(
            roc_auc_score(LABELS, LABELS + NOISE), abs=0.01
        )


@pytest.mark.parametrize("column", [NOISE, np.arange(2000).astype(str)], ids=["noise", "unique ids"])
def test_useless_columns_pass(column):
    assert lone_auc(pd.Series(column), LABELS) < 0.55


@pytest.mark.parametrize(
    "column",
    [np.where(LABELS, np.sign(NOISE) * 5, 0) + NOISE, np.where(LABELS, np.nan, NOISE)],
    ids=["both extremes", "missing"],
)
def test_leaks_that_a_plain_auc_misses_are_found(column):
    assert lone_auc(pd.Series(column), LABELS) > 0.95


def test_known_columns(real_data):
    comments = pd.read_csv(real_data / "civil_comments" / "balanced_5000.csv")
    assert lone_auc(comments["insult"], (comments["toxicity"] >= 0.5).to_numpy()) == pytest.approx(
        0.97, abs=0.01
    )
    corpus = read_corpus(CorpusSpec(path=real_data / "hatexplain" / "dataset.json"))
    toxic = tally(corpus.votes, corpus.items["item_id"], corpus.classes).counts[:, 0] < 2
    assert lone_auc(corpus.items["target_namers"], toxic) == pytest.approx(0.89, abs=0.01)
    assert lone_auc(corpus.items["platform"], toxic) == pytest.approx(0.74, abs=0.01)
