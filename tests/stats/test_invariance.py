"""What holds for every metric. One that is added to METRICS is tested here too."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dissensus.stats.metrics import metrics_for
from tests.stats.drawn import drawn, scored

samples = given(size=st.integers(1, 40), classes=st.integers(2, 4), seed=st.integers(0, 10_000))


def sample(size, classes, seed):
    labels, probabilities = drawn(size, classes, seed)
    votes = np.random.default_rng(seed).multinomial(3, probabilities).astype(float)
    return labels, probabilities, votes, np.array(list("abcd"[:classes]))


def all_metrics(labels, probabilities, votes, names, ordinal=True):
    given = scored(labels, probabilities, names.tolist(), votes)
    return {name: metric.value(given) for name, metric in metrics_for(names.tolist(), ordinal).items()}


def same_as(expected):
    return pytest.approx(expected, nan_ok=True, abs=1e-6)


@samples
def test_neither_order_nor_repeating_every_item_matters(size, classes, seed):
    labels, probabilities, votes, names = sample(size, classes, seed)
    rows = np.random.default_rng(seed).permutation(2 * size) % size
    expected = all_metrics(labels, probabilities, votes, names)
    assert all_metrics(labels[rows], probabilities[rows], votes[rows], names) == same_as(expected)


@samples
def test_the_order_of_the_classes_does_not_matter(size, classes, seed):
    labels, probabilities, votes, names = sample(size, classes, seed)
    order = np.random.default_rng(seed).permutation(classes)
    reordered = all_metrics(
        np.argsort(order)[labels], probabilities[:, order], votes[:, order], names[order], False
    )
    assert reordered == same_as(all_metrics(labels, probabilities, votes, names, False))


@samples
def test_a_perfect_model_gets_the_best_value_of_each(size, classes, seed):
    labels, _, _, names = sample(size, classes, seed)
    certain = np.eye(classes)[labels]
    for name, value in all_metrics(labels, certain, 3 * certain, names).items():
        is_loss = not metrics_for(names.tolist(), True)[name].higher_is_better
        assert np.isnan(value) or value == pytest.approx(0 if is_loss else 1), name
