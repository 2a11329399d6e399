from dataclasses import replace

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dissensus.corpus.simulated import simulate_corpus
from dissensus.corpus.splitting import SplitSpec, split_corpus
from dissensus.corpus.tally import tally
from dissensus.errors import InputError

CORPUS = simulate_corpus(600)


def with_items(**columns):
    return replace(CORPUS, items=CORPUS.items.assign(**columns))


@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_every_vote_pattern_is_divided_by_the_shares(seed):
    split = split_corpus(CORPUS, SplitSpec(seed=seed))
    patterns = [str(row) for row in tally(CORPUS.votes, CORPUS.items["item_id"], CORPUS.classes).counts]
    found = pd.crosstab(pd.Series(patterns), split)[["train", "validation", "test"]].to_numpy()
    assert abs(found - found.sum(axis=1, keepdims=True) * [0.6, 0.2, 0.2]).max() <= 2


def test_texts_and_groups_stay_together_even_when_chained():
    texts = [f"{'Text' if row % 2 else 'text'} {row // 2}!" for row in range(600)]
    groups = [None if row % 8 in (0, 7) else f"g{(row + 1) // 2}" for row in range(600)]
    split = split_corpus(with_items(text=texts, group=groups), SplitSpec())
    assert (split.groupby(split.index // 8).nunique() == 1).all()
    assert split.value_counts(normalize=True)["train"] == pytest.approx(0.6, abs=0.04)


def test_the_seed_matters_and_the_row_order_does_not():
    split = split_corpus(CORPUS, SplitSpec())
    shuffled = replace(CORPUS, items=CORPUS.items.sample(frac=1, random_state=0))
    assert split_corpus(shuffled, SplitSpec()).sort_index().equals(split)
    assert (split_corpus(CORPUS, SplitSpec(seed=1)) != split).mean() > 0.4


def test_a_published_split_without_validation_gives_up_training_items():
    corpus = with_items(split=["train"] * 400 + ["test"] * 190 + [None] * 10)
    split = split_corpus(corpus, SplitSpec(source="published"))
    assert split[400:].equals(corpus.items["split"][400:])
    assert (split[:400] == "validation").sum() == pytest.approx(100, abs=3)


def test_a_missing_published_split_is_refused():
    with pytest.raises(InputError, match="names no training and test items"):
        split_corpus(CORPUS, SplitSpec(source="published"))
