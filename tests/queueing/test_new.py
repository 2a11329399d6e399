"""The choice among unlabelled texts, which are simulated."""

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from dissensus.queueing.new import choose, usefulness


def texts(count, seed):
    numbers = np.random.default_rng(seed).integers(3000, size=(count, 10))
    return pd.Series([" ".join(f"w{number}" for number in row) for row in numbers])


def test_borders_come_first_and_those_of_a_rare_or_named_class_before_the_others():
    probabilities = np.array([[0.98, 0.01, 0.01], [0.5, 0.5, 0], [0.7, 0, 0.3], [0, 0.02, 0.98]])
    scores, pairs = usefulness(probabilities, np.array([450, 450, 100]))
    assert scores.argsort().tolist() == [3, 0, 1, 2]
    assert set(pairs[2]) == {0, 2}
    assert usefulness(probabilities, np.array([450, 450, 100]), focus=1)[0].argmax() == 1


def test_copies_of_the_corpus_and_of_a_better_text_are_out():
    known, fresh = texts(300, 0), texts(20, 1)
    pool = pd.concat(["RT @ann " + known[:10] + " lol", fresh, fresh + " again"], ignore_index=True)
    picks, _ = choose(pool, np.linspace(1, 0.5, len(pool)), known, 100)
    assert sorted(picks) == list(range(10, 30))


def test_a_flood_of_one_template_does_not_fill_the_queue():
    flood = "win a free phone today with code " + pd.Series(range(500)).astype("str")
    pool = pd.concat([flood, texts(50, 1)], ignore_index=True)
    picks, _ = choose(pool, np.r_[np.ones(500), np.full(50, 0.5)], texts(300, 0), 30)
    assert (picks < 500).sum() == 1


@given(st.lists(st.text("ab é!😀", max_size=12), max_size=12), st.integers(1, 8))
def test_any_picks_are_different_texts_in_falling_order(pool, count):
    pool = pd.Series(pool, dtype="str")
    picks, values = choose(pool, np.linspace(0, 1, len(pool)), pd.Series(["a b"]), count)
    assert len(set(pool[picks]) - {"a b"}) == len(picks) <= count
    assert (np.diff(values) <= 0).all()
