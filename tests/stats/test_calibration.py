import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.calibration import calibration_curve

from dissensus.stats.calibration import (
    TEMPERATURE_BOUNDS,
    Calibration,
    apply_temperature,
    fit_temperature,
    reliability,
)
from tests.stats.drawn import drawn


@pytest.mark.parametrize("planted", [0.5, 1, 2])
def test_a_planted_temperature_is_found(planted):
    labels, probabilities = drawn(10_000)
    distorted = probabilities**planted / (probabilities**planted).sum(axis=1, keepdims=True)
    assert fit_temperature(np.eye(3)[labels], distorted) == pytest.approx(planted, rel=0.05)
    assert apply_temperature(distorted, planted) == pytest.approx(probabilities, abs=1e-3)


def test_the_temperature_stays_within_bounds_and_is_1_without_evidence():
    probabilities = np.array([[0.6, 0.4], [0.4, 0.6]])
    assert fit_temperature(np.eye(2), probabilities) == pytest.approx(TEMPERATURE_BOUNDS[0], rel=1e-3)
    assert fit_temperature(np.eye(2)[::-1], probabilities) == pytest.approx(TEMPERATURE_BOUNDS[1], rel=1e-3)
    assert fit_temperature(np.eye(2), np.full((2, 2), 0.5)) == 1


@given(st.floats(*TEMPERATURE_BOUNDS))
def test_scaling_keeps_the_prediction_through_zeros_and_near_ties(temperature):
    probabilities = np.array([[0, 1, 0], [0.5, np.nextafter(0.5, 1), 0], [0.2, 0.4, 0.4]])
    scaled = apply_temperature(probabilities, temperature)
    assert scaled.argmax(axis=1).tolist() == [1, 1, 1]
    assert scaled.sum(axis=1) == pytest.approx(1)


def test_reliability_matches_scikit_learn():
    labels, probabilities = drawn(ties=True)
    confidence, accuracy, counts = reliability(labels, probabilities)
    expected = calibration_curve(probabilities.argmax(axis=1) == labels, probabilities.max(axis=1), n_bins=15)
    assert np.array([accuracy, confidence]) == pytest.approx(np.array(expected))
    assert counts.sum() == len(labels)


def test_planted_class_weights_and_a_planted_temperature_are_undone():
    labels, probabilities = drawn(20_000)
    distorted = softmax(2 * np.log(probabilities) + np.log([5, 1, 0.3]), axis=1)
    calibration = Calibration.fit(np.eye(3)[labels], distorted)
    assert calibration.temperature == pytest.approx(2, rel=0.05)
    assert calibration(distorted) == pytest.approx(probabilities, abs=0.03)


@given(st.integers(0, 999), st.integers(5, 200), st.integers(2, 5), st.booleans())
def test_each_mean_probability_is_its_share_whatever_the_model_says(seed, size, classes, with_zeros):
    random = np.random.default_rng(seed)
    targets = np.eye(classes)[np.r_[np.arange(classes), random.integers(classes, size=size)]]
    raw = random.dirichlet([0.3] * classes, len(targets)).round(1 if with_zeros else 15) + 0.2 * targets
    raw /= raw.sum(axis=1, keepdims=True)
    calibrated = Calibration.fit(targets, raw)(raw)
    assert calibrated.mean(axis=0) == pytest.approx(targets.mean(axis=0), abs=1e-4)


def test_a_few_items_that_are_all_right_teach_no_certainty():
    raw = np.tile([[0.7, 0.3], [0.3, 0.7]], (5, 1))
    assert 0.9 < Calibration.fit(raw.round(), raw)(raw).max() < 0.97
