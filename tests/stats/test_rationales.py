from itertools import combinations, permutations

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, f1_score

from dissensus.stats.rationales import average_precision, chance_average_precision, chance_token_f1, token_f1

MARKED = np.array([True, False, True, False, False])


@pytest.mark.parametrize("seed", range(5))
def test_scores_agree_with_scikit_learn(seed):
    random = np.random.default_rng(seed)
    marked, weights = random.random(30) < 0.4, random.normal(size=30)
    assert average_precision(marked, weights) == pytest.approx(average_precision_score(marked, weights))
    assert token_f1(marked, weights > 0.5) == pytest.approx(f1_score(marked, weights > 0.5))


def test_ties_and_chance_are_means_over_every_order():
    orders = [np.array(order) / 10 for order in permutations(range(5))]
    for weights in (np.zeros(5), np.array([1, 1, 0, 0, 0]), np.array([1, 2, 1, 1, 0])):
        expected = np.mean([average_precision(MARKED, weights + order) for order in orders])
        assert average_precision(MARKED, weights) == pytest.approx(expected)
    assert chance_average_precision(MARKED) == average_precision(MARKED, np.zeros(5))

    picks = [np.isin(range(5), chosen) for chosen in combinations(range(5), 3)]
    assert chance_token_f1(MARKED, picks[0]) == pytest.approx(np.mean([token_f1(MARKED, p) for p in picks]))


def test_picking_nothing_scores_zero():
    assert token_f1(MARKED, np.zeros(5, bool)) == chance_token_f1(MARKED, np.zeros(5, bool)) == 0
