import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from dissensus.stats.handover import handover_curve
from dissensus.stats.metrics import metrics_for
from dissensus.stats.predictions import Predictions
from dissensus.stats.review import ReviewRule, ReviewSpec, risk_curve
from tests.stats.drawn import scored


def calibrated(seed, size, decimals=12):
    """Labels that are drawn from the probabilities themselves. Few decimals give many ties."""
    random = np.random.default_rng(seed)
    probabilities = random.dirichlet([0.5] * 3, size).round(decimals) + 1e-9
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    return random.multinomial(1, probabilities).argmax(axis=1), probabilities


@given(st.integers(0, 99), st.integers(1, 200), st.sampled_from([1, 12]), st.floats(0, 1))
def test_a_budget_is_kept_and_spent_on_the_least_sure(seed, size, decimals, budget):
    labels, probabilities = calibrated(seed, size, decimals)
    flags = ReviewRule.fit(scored(labels, probabilities), ReviewSpec(review_budget=budget)).flags(
        Predictions.of(probabilities, "abc")
    )
    confidences = probabilities.max(axis=1)
    assert flags.mean() <= budget + 1e-9
    if not flags.all():
        assert (confidences[flags] < confidences[~flags].min()).all()
        assert (confidences <= confidences[~flags].min()).mean() > budget - 1e-9


def test_on_new_items_the_error_target_and_the_coverage_hold_on_average():
    errors, answered, covered = [], [], []
    labels, probabilities = calibrated(999, 20_000)
    for seed in range(150):
        rule = ReviewRule.fit(scored(*calibrated(seed, 600)), ReviewSpec(target_error=0.15))
        kept = ~rule.flags(Predictions.of(probabilities, "abc"))
        errors.append((probabilities.argmax(axis=1) != labels)[kept].mean())
        answered.append(kept.mean())
        covered.append(rule.sets(Predictions.of(probabilities, "abc"))[np.arange(len(labels)), labels].mean())
    assert np.mean(errors) == pytest.approx(0.15, abs=0.007)
    assert np.mean(answered) > 0.4
    assert np.mean(covered) == pytest.approx(0.9, abs=0.006)


def test_too_few_items_to_vouch_for_a_target_send_all_to_review_with_every_class():
    labels, probabilities = np.array([0, 1, 0]), np.array([[0.9, 0.1], [0.2, 0.8], [1.0, 0.0]])
    rule = ReviewRule.fit(scored(labels, probabilities), ReviewSpec(target_error=0.05))
    assert rule.flags(Predictions.of(probabilities, "abc")).all()
    assert rule.sets(Predictions.of(probabilities, "abc")).all()


def test_the_curves_are_what_each_threshold_gives():
    labels, cheap = calibrated(0, 300, decimals=1)
    costly = np.eye(3)[labels] * 0.2 + calibrated(1, 300)[1]
    wrong, confidences = cheap.argmax(axis=1) != labels, cheap.max(axis=1)
    sure = [confidences >= level for level in np.unique(confidences)[::-1]]
    expected = [[mask.mean() for mask in sure], [wrong[mask].mean() for mask in sure]]
    assert np.array(risk_curve(scored(labels, cheap))) == pytest.approx(np.array(expected))

    curve = handover_curve(metrics_for("abc")["f1_weighted"], scored(labels, cheap), scored(labels, costly))
    assert (curve.shares[0], curve.shares[-1]) == (0, 1)
    for threshold, f1 in zip(curve.thresholds[::9], curve.scores[::9], strict=True):
        predicted = np.where(confidences >= threshold, cheap.argmax(axis=1), costly.argmax(axis=1))
        assert f1 == pytest.approx(f1_score(labels, predicted, average="weighted"))
