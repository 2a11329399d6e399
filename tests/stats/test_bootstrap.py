from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from dissensus.stats import bootstrap as module
from dissensus.stats.bootstrap import Bootstrap, estimate
from dissensus.stats.scores import score
from dissensus.stats.statistic import difference, mean
from tests.stats.drawn import drawn, f1_statistic, score_draws


def weights_of(bootstrap):
    return np.hstack(list(bootstrap.weights()))


def test_each_resample_keeps_the_size_of_each_class():
    labels, _ = drawn(700)
    weights = weights_of(Bootstrap(labels))
    assert weights.shape == (700, 1001)
    assert (weights[:, 0] == 1).all()
    assert weights[:, 1:].var() == pytest.approx(1, abs=0.02)
    for label in range(3):
        assert (weights[labels == label].sum(axis=0) == (labels == label).sum()).all()


def test_groups_are_drawn_whole_and_items_without_one_alone():
    groups = np.array(["x", "y", "x", None, None, "y", *[None] * 24], dtype=object)
    weights = weights_of(Bootstrap(np.zeros(30), groups))
    assert (weights[0] == weights[2]).all()
    assert (weights[1] == weights[5]).all()
    assert (weights[3] != weights[4]).any()


def test_weights_that_are_drawn_again_equal_those_that_are_kept(monkeypatch):
    labels, _ = drawn()
    kept = weights_of(Bootstrap(labels))
    monkeypatch.setattr(module, "_KEPT_CELLS", 0)
    assert (weights_of(Bootstrap(labels)) == kept).all()


def test_resamples_that_leave_a_statistic_undefined_are_skipped():
    assert estimate(np.array([0.5, np.nan, 0.4, 0.6])) == pytest.approx((0.5, 0.405, 0.595))


def test_intervals_cover_the_truth_about_95_times_in_100():
    labels, probabilities = drawn(60_000)
    truth = score_draws(Bootstrap(labels, count=0), labels, probabilities, "abc")
    members = [np.flatnonzero(labels == label) for label in range(3)]
    random = np.random.default_rng(0)
    covered = {
        name: [] for name in ("accuracy", "f1_weighted", "f1_macro", "auc", "auc_ovo", "brier", "log_loss")
    }
    for seed in range(300):
        rows = np.concatenate([random.choice(items, len(items) // 150) for items in members])
        bootstrap = Bootstrap(labels[rows], count=400, seed=seed)
        draws = score_draws(bootstrap, labels[rows], probabilities[rows], "abc")
        for name, hits in covered.items():
            _, low, high = estimate(draws[name])
            hits.append(low <= truth[name][0] <= high)
    assert {name: np.mean(hits) for name, hits in covered.items()} == pytest.approx(
        dict.fromkeys(covered, 0.95), abs=0.04
    )


def test_one_joint_resample_covers_a_difference_between_overlapping_test_sets():
    labels, probabilities = drawn(60_000)
    in_subset = np.random.default_rng(1).random(len(labels)) < probabilities.max(axis=1)

    def subset_minus_all(rows):
        subset = f1_statistic(labels[rows], probabilities[rows])
        subset = replace(subset, terms=sparse.csr_array(subset.terms * in_subset[rows]))
        return difference(subset, f1_statistic(labels[rows], probabilities[rows]))

    truth, random, covered = subset_minus_all(slice(None)).value, np.random.default_rng(0), []
    for seed in range(300):
        rows = random.integers(len(labels), size=400)
        _, low, high = estimate(Bootstrap(labels[rows], count=400, seed=seed).draws(subset_minus_all(rows)))
        covered.append(low <= truth <= high)
    assert np.mean(covered) == pytest.approx(0.95, abs=0.04)


def test_only_resampling_groups_keeps_the_coverage_when_their_items_are_alike():
    random, groups = np.random.default_rng(0), np.arange(400) // 5
    covered = np.zeros(2)
    for seed in range(300):
        accuracy = mean(random.random(400) < random.beta(0.7, 0.3, 80)[groups])
        for index, given in enumerate((groups, None)):
            _, low, high = estimate(Bootstrap(np.zeros(400), given, 300, seed).draws(accuracy))
            covered[index] += (low <= 0.7 <= high) / 300
    assert covered[0] == pytest.approx(0.95, abs=0.04)
    assert covered[1] < 0.85


def test_a_few_groups_give_no_interval_and_not_a_falsely_narrow_one():
    labels = np.arange(200) // 100
    answers = np.eye(2)[np.where(np.arange(200) % 7, labels, 1 - labels)]
    few, many = (score(labels, answers, "ab", groups=np.arange(200) // size)["accuracy"] for size in (100, 5))
    assert few.value == many.value
    assert np.isnan([few.low, few.high]).all()
    assert many.low < many.value < many.high
