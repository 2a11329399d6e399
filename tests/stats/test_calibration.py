import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.calibration import calibration_curve

from dissensus.stats.calibration import TEMPERATURE_BOUNDS, apply_temperature, fit_temperature, reliability
from tests.stats.drawn import drawn


@pytest.mark.parametrize("planted", [0.5, 1, 2])
def test_a_planted_temperature_is_found(planted):
    labels, probabilities = drawn(10_000)
    distorted = probabilities**planted / (probabilities**planted).sum(axis=1, keepdims=True)
    assert fit_temperature(labels, distorted) == pytest.approx(planted, rel=0.05)
    assert apply_temperature(distorted, planted) == pytest.approx(probabilities, abs=1e-3)


def test_the_temperature_stays_within_bounds_and_is_1_without_evidence():
    probabilities = np.array([[0.6, 0.4], [0.4, 0.6]])
    assert fit_temperature(np.array([0, 1]), probabilities) == pytest.approx(TEMPERATURE_BOUNDS[0], rel=1e-3)
    assert fit_temperature(np.array([1, 0]), probabilities) == pytest.approx(TEMPERATURE_BOUNDS[1], rel=1e-3)
    assert fit_temperature(np.array([0, 1]), np.full((2, 2), 0.5)) == 1
    assert fit_temperature(np.zeros(0), np.zeros((0, 2))) == 1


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
