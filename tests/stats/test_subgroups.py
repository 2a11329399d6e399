import numpy as np
import pytest
from scipy.stats import pmean
from sklearn.metrics import roc_auc_score
from statsmodels.stats.proportion import proportion_confint

from dissensus.stats.bootstrap import Bootstrap
from dissensus.stats.subgroups import AUCS, UNANNOTATED, SubgroupAucs, bias


def drawn(size=1500, subgroups=3, seed=0):
    """A model that treats all subgroups alike. Its scores have ties."""
    random = np.random.default_rng(seed)
    positive = random.random(size) < 0.4
    scores = (1.5 * positive + random.normal(size=size)).round(1)
    return positive, scores, (random.random((subgroups, size)) < 0.2).astype(int)


def measured(positive, scores, standing, groups=None, count=200):
    return bias(Bootstrap(positive, groups, count), positive, scores, scores > 0.75, standing)


def test_every_resample_agrees_with_scikit_learn():
    positive, scores, standing = drawn(300)
    standing[1, :100] = UNANNOTATED
    [weights] = Bootstrap(positive, count=4).weights()
    found = SubgroupAucs(positive, scores, standing)(weights)
    for row, (inside, outside) in enumerate(zip(standing == 1, standing == 0, strict=True)):
        chosen = [inside, np.where(positive, outside, inside), np.where(positive, inside, outside)]
        for kind, items in enumerate(chosen):
            expected = [
                roc_auc_score(positive[items], scores[items], sample_weight=w) for w in weights[items].T
            ]
            assert found[kind, row] == pytest.approx(expected)


def test_a_planted_bias_shows_in_its_subgroup_alone():
    positive, scores, standing = drawn()
    found = measured(positive, scores + standing[0], standing)
    biased, *others = found.subgroups
    assert biased.aucs["bpsn_auc"].high < found.auc.low < found.auc.high < biased.aucs["bnsp_auc"].low
    assert (
        biased.aucs["subgroup_auc"].low < roc_auc_score(positive, scores) < biased.aucs["subgroup_auc"].high
    )
    assert biased.clear_gap and biased.gap.low > 0.2
    assert not any(other.clear_gap for other in others)
    harmless = ~positive & (standing[0] == 1)
    assert (biased.negatives, biased.positives) == (harmless.sum(), standing[0].sum() - harmless.sum())
    assert biased.false_positive_rate.value == pytest.approx((scores[harmless] + 1 > 0.75).mean())


def test_the_worst_of_many_fair_subgroups_is_rarely_called_clear():
    runs = [measured(*drawn(400, 10, seed), count=50) for seed in range(20)]
    assert sum(any(subgroup.clear_gap for subgroup in run.subgroups) for run in runs) <= 2


def test_power_means_leave_small_subgroups_out():
    positive, scores, standing = drawn()
    standing[2, 60:] = 0
    found = measured(positive, scores, standing)
    assert [subgroup.large for subgroup in found.subgroups] == [True, True, False]
    for name in AUCS:
        value, low, high = found.power_means[name]
        assert low < value == pytest.approx(pmean([s.aucs[name].value for s in found.subgroups[:2]], -5))
        assert value < high
    value, low, _ = found.subgroups[2].aucs["subgroup_auc"]
    assert value > 0.5 and np.isnan(low)


def test_a_flawless_sample_is_not_taken_for_certain():
    positive = np.arange(120) % 2 == 0
    [found] = measured(positive, 1.0 * positive, 1 * (np.arange(120) < 60)[None]).subgroups
    assert found.false_positive_rate == pytest.approx((0, *proportion_confint(0, 30, method="wilson")))
    assert found.gap.low < 0 < found.gap.high
    assert found.aucs["subgroup_auc"] == pytest.approx((1, 0.884, 1), abs=1e-3)


@pytest.mark.filterwarnings("error")
def test_what_cannot_be_measured_is_undefined():
    positive, scores, _ = drawn(100)
    found = measured(positive, scores, np.array([positive, np.ones(100), np.zeros(100)], dtype=int))
    only_positives, everyone, nobody = found.subgroups
    assert np.isnan([only_positives.false_positive_rate.value, everyone.aucs["bpsn_auc"].value]).all()
    assert np.isnan([*nobody.aucs.values(), *found.power_means.values()]).all()
    assert measured(positive, scores, np.empty((0, 100))).subgroups == []
    assert np.isnan(measured(*drawn(100), groups=np.arange(100) % 3).false_positive_rate.low)
