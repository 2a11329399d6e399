import krippendorff
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from statsmodels.stats import inter_rater

from dissensus.stats.agreement import alpha_interval, fleiss_kappa, krippendorff_alpha, pairwise_agreement

LEVELS = ("nominal", "ordinal")
tables = arrays(int, st.tuples(st.integers(2, 30), st.integers(2, 6)), elements=st.integers(0, 5))


def draw_counts(random, items, votes=(2, 6)):
    """Each item has a true class, and votes stray mostly to its neighbours."""
    confusion = np.array([[0.8, 0.15, 0.05], [0.2, 0.6, 0.2], [0.05, 0.25, 0.7]])
    truth = random.choice(3, items, p=[0.5, 0.3, 0.2])
    return random.multinomial(random.integers(*votes, items), confusion[truth])


@pytest.mark.parametrize("level", LEVELS)
@given(tables)
def test_alpha_matches_the_krippendorff_package(level, counts):
    assume((counts[counts.sum(axis=1) >= 2].sum(axis=0) > 0).sum() > 1)
    expected = krippendorff.alpha(value_counts=counts, level_of_measurement=level)
    assert krippendorff_alpha(counts, level) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("level", LEVELS)
@given(tables)
def test_alpha_ignores_direction_unused_classes_and_single_votes(level, counts):
    changed = np.insert(counts[::-1, ::-1], 1, 0, axis=1)
    changed = np.vstack([changed, np.eye(changed.shape[1])])
    expected = pytest.approx(krippendorff_alpha(counts, level), abs=1e-9, nan_ok=True)
    assert krippendorff_alpha(changed, level) == expected


@pytest.mark.parametrize("votes", [2, 3, 7])
def test_fleiss_kappa_matches_statsmodels(votes):
    counts = draw_counts(np.random.default_rng(votes), 200, (votes, votes + 1))
    assert fleiss_kappa(counts) == pytest.approx(inter_rater.fleiss_kappa(counts))


def test_fleiss_kappa_needs_equal_numbers_of_votes():
    assert np.isnan(fleiss_kappa(np.array([[2, 1], [1, 1]])))


def test_pairwise_agreement_averages_over_items():
    assert pairwise_agreement(np.array([[2, 1], [2, 0], [1, 0]])) == pytest.approx((1 / 3 + 1) / 2)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("counts", [np.zeros((0, 3)), np.eye(30), np.tile([3, 0], (30, 1))])
def test_figures_without_pairs_or_variety_are_undefined(counts):
    figures = [krippendorff_alpha(counts), krippendorff_alpha(counts, "ordinal"), fleiss_kappa(counts)]
    assert np.isnan([*figures, *alpha_interval(counts)]).all()


def test_no_interval_from_a_handful_of_items_or_from_perfect_agreement():
    assert np.isnan(alpha_interval(draw_counts(np.random.default_rng(0), 10))).all()
    assert np.isnan(alpha_interval(np.tile([[3, 0], [0, 3]], (20, 1)))).all()


def test_the_interval_ignores_the_order_of_items():
    counts = draw_counts(np.random.default_rng(0), 2500)
    assert alpha_interval(counts, resamples=200) == alpha_interval(counts[::-1], resamples=200)


@pytest.mark.parametrize("level", LEVELS)
def test_the_interval_covers_the_truth_about_95_times_in_100(level):
    random = np.random.default_rng(0)
    truth = krippendorff_alpha(draw_counts(random, 400_000), level)
    intervals = np.array([alpha_interval(draw_counts(random, 150), level, resamples=400) for _ in range(400)])
    assert 0.92 <= np.mean((intervals[:, 0] <= truth) & (truth <= intervals[:, 1])) <= 0.98


def test_resampling_blocks_gives_the_width_of_the_sampling_distribution():
    random = np.random.default_rng(0)
    spread = np.std([krippendorff_alpha(draw_counts(random, 9000)) for _ in range(300)])
    low, high = alpha_interval(draw_counts(random, 9000))
    assert high - low == pytest.approx(2 * 1.96 * spread, rel=0.12)
