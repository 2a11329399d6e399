"""Slips and views that are planted in simulated votes."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime

from dissensus.corpus.simulated import CLASSES, simulate_corpus
from dissensus.queueing.belief import Belief, Votes
from dissensus.queueing.doubts import _Habits, rank_doubts

CORPUS = simulate_corpus(1500)
CODES = pd.Index(CLASSES).get_indexer(CORPUS.votes["label"])
SLOPPY, STRICT = "simulated-05", "simulated-06"


def cast_by(name):
    return (CORPUS.votes["annotator"] == name).to_numpy()


def listed(codes, budget, corpus=CORPUS):
    """Whether each vote is in the queue, and the queue."""
    votes = corpus.votes.assign(label=np.array(CLASSES)[codes])
    queue = rank_doubts(replace(corpus, votes=votes), budget, None)
    pairs = [pd.MultiIndex.from_frame(table[["item_id", "annotator"]]) for table in (votes, queue.rows)]
    return pairs[0].isin(pairs[1]), queue


def test_random_flips_are_flagged_and_a_strict_annotator_is_not():
    random = np.random.default_rng(0)
    stricter = cast_by(STRICT) & (CODES < 2) & (random.random(len(CODES)) < 0.6)
    flipped = ~cast_by(STRICT) & (random.random(len(CODES)) < np.where(cast_by(SLOPPY), 0.2, 0.01))
    found, queue = listed((CODES + stricter + flipped * random.integers(1, 3, len(CODES))) % 3, flipped.sum())
    assert stricter.sum() > flipped.sum()
    assert found[flipped].mean() > 0.6
    assert found[stricter].mean() < 0.02
    assert queue.summary[1].startswith(f"To go over with {SLOPPY} ")


def test_a_strict_annotator_is_not_flagged_where_no_one_slips():
    found, _ = listed(np.minimum(CODES + cast_by(STRICT), 2), 10_000)
    assert found[cast_by(STRICT)].mean() <= found[~cast_by(STRICT)].mean()


def test_a_view_on_one_subject_is_no_slip_but_the_same_votes_without_the_subject_are():
    counts = Votes.of(CORPUS).tally()
    calm = CORPUS.votes["item_id"].isin(CORPUS.items["item_id"][counts[:, 0] == 3]).to_numpy()
    objected = cast_by(STRICT) & calm
    objected &= objected.cumsum() <= 8
    about = CORPUS.items["item_id"].isin(CORPUS.votes["item_id"][objected])
    items = CORPUS.items.assign(text=CORPUS.items["text"] + np.where(about, " Dogs!", ""))
    codes = np.where(objected, 2, CODES)
    assert listed(codes, 60)[0][objected].all()
    assert not listed(codes, 10_000, replace(CORPUS, items=items))[0][objected].any()


def test_a_label_that_all_got_wrong_is_found_by_the_model():
    counts = Votes.of(CORPUS).tally()
    misfiled = CORPUS.items["item_id"][counts[:, 0] == 3].head(5)
    votes = CORPUS.votes.assign(
        label=CORPUS.votes["label"].mask(CORPUS.votes["item_id"].isin(misfiled), "furious")
    )
    rows = rank_doubts(replace(CORPUS, votes=votes), 30, (counts + 0.2) / 3.6).rows
    whole = rows[rows["annotator"] == ""]
    assert set(whole["item_id"]) == set(misfiled)
    assert set(whole["kind"] + " " + whole["expected"]) == {"label content"}


def test_a_lone_vote_is_not_doubted_for_being_rare():
    votes = CORPUS.votes.drop_duplicates("item_id").assign(label=np.repeat(CLASSES, [1450, 40, 10]))
    assert rank_doubts(replace(CORPUS, votes=votes), 100, None).rows.empty


def test_the_gradient_of_the_habits_is_the_numerical_one():
    small = simulate_corpus(40)
    votes = small.votes.assign(annotator=small.votes["annotator"].mask(small.votes.index < 20), weight=2.0)
    habits = _Habits(Belief.fit(Votes.of(replace(small, votes=votes)), np.eye(3)[np.arange(40) % 3]))
    steps = np.random.default_rng(0).normal(size=len(habits.usual))
    assert habits.loss(steps)[1] == pytest.approx(
        approx_fprime(steps, lambda at: habits.loss(at)[0]), abs=1e-3
    )
