import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import f1_score
from statsmodels.stats.multitest import multipletests

from dissensus.stats.significance import holm, mann_whitney, paired_test
from dissensus.stats.statistic import mean
from tests.stats.drawn import f1_statistic


def noisy_f1(labels, random, noise=0.5):
    return f1_statistic(labels, np.eye(3)[labels] + random.normal(0, noise, (len(labels), 3)))


def test_on_accuracy_it_is_mcnemars_exact_test():
    first = np.repeat([1, 0, 1, 0], [30, 18, 100, 50])
    second = np.repeat([0, 1, 1, 0], [30, 18, 100, 50])
    assert paired_test(mean(first), mean(second)) == pytest.approx(stats.binomtest(30, 48).pvalue, abs=0.01)


def test_on_f1_it_matches_scipys_exact_permutation_test():
    labels = np.array([0, 0, 0, 1, 1, 2, 2])
    first, second = np.array([0, 0, 1, 1, 1, 2, 0]), np.array([1, 2, 0, 1, 0, 1, 2])

    def lead(one, other):
        return f1_score(labels, one, average="weighted") - f1_score(labels, other, average="weighted")

    exact = stats.permutation_test((first, second), lead, permutation_type="samples").pvalue
    ours = paired_test(f1_statistic(labels, np.eye(3)[first]), f1_statistic(labels, np.eye(3)[second]))
    assert ours == pytest.approx(exact, abs=0.02)


def test_copies_of_an_item_in_one_group_are_no_further_evidence():
    first, second = np.repeat([1, 0], [8, 4]), np.repeat([0, 1], [8, 4])
    copies = mean(first.repeat(10)), mean(second.repeat(10))
    assert paired_test(*copies, np.arange(120) // 10) == paired_test(mean(first), mean(second)) > 0.3
    assert paired_test(*copies) < 0.01


def test_equal_answers_and_undefined_statistics():
    values = np.array([1.0, 0.0, 1.0])
    assert paired_test(mean(values), mean(values)) == 1
    assert np.isnan(paired_test(mean(values), mean(values, np.zeros(3))))


def test_equally_good_models_differ_about_5_times_in_100_and_a_worse_one_nearly_always():
    random = np.random.default_rng(0)
    labels = random.choice(3, 300, p=[0.5, 0.3, 0.2])

    def rejections(noise, times):
        pairs = ((noisy_f1(labels, random), noisy_f1(labels, random, noise)) for _ in range(times))
        return np.mean([paired_test(*pair, swaps=499) < 0.05 for pair in pairs])

    assert rejections(0.5, 500) == pytest.approx(0.05, abs=0.025)
    assert rejections(0.9, 50) > 0.95


@pytest.mark.parametrize("p_values", [[0.04], [0.03, 0.001, 0.03, 0.9, 0.02, 0.6]])
def test_holm_matches_statsmodels_and_ignores_nan(p_values):
    adjusted = holm([np.nan, *p_values])
    assert np.isnan(adjusted[0])
    assert adjusted[1:] == pytest.approx(multipletests(p_values, method="holm")[1])


def test_mann_whitney_is_two_sided_and_takes_any_samples():
    first, second = np.arange(40) % 4 > 0, np.arange(50) % 2 > 0
    assert mann_whitney(first, second) == pytest.approx(tuple(stats.mannwhitneyu(first * 1, second * 1)))
    assert mann_whitney(np.ones(3), np.ones(4)) == (6, 1)
    assert np.isnan(mann_whitney(first, second[:0])).all()
