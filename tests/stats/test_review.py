import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from dissensus.stats.handover import handover_curve
from dissensus.stats.metrics import metrics_for
from dissensus.stats.predictions import Predictions
from dissensus.stats.review import Abstention, ReviewSpec, risk_curve, too_rare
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
    flags = Abstention(ReviewSpec(review_budget=budget), scored(labels, probabilities)).flags(
        Predictions.of(probabilities, "abc")
    )
    confidences = probabilities.max(axis=1)
    assert flags.mean() <= budget + 1e-9
    if not flags.all():
        assert (confidences[flags] < confidences[~flags].min()).all()
        assert (confidences <= confidences[~flags].min()).mean() > budget - 1e-9


def lopsided(seed, size):
    """Calibrated, with a third class that has a twentieth of the items and is seldom the most probable."""
    random = np.random.default_rng(seed)
    probabilities = random.dirichlet([0.5, 0.3, 0.05], size)
    return scored(random.multinomial(1, probabilities).argmax(axis=1), probabilities)


def test_on_new_items_the_error_target_and_the_coverage_hold_for_each_class_on_average():
    new, found = lopsided(999, 40_000), []
    labels, decisions = new.truth.labels, new.predictions.decisions
    for seed in range(60):
        rule = Abstention(ReviewSpec(target_error=0.1), lopsided(seed, 2_000))
        passed, covered = (
            ~rule.flags(new.predictions),
            rule.sets(new.predictions)[np.arange(len(labels)), labels],
        )
        slipped = [(passed & ~new.correct)[labels == label].mean() for label in range(3)]
        wrong = [
            (passed & ~new.correct)[decisions == label].sum() / max(passed[decisions == label].sum(), 1)
            for label in range(3)
        ]
        found.append(
            [slipped, wrong, [covered[labels == label].mean() for label in range(3)], [passed.mean()] * 3]
        )
    slipped, wrong, covered, passed = np.mean(found, axis=0)
    assert max(*slipped, *wrong) < 0.105
    assert covered == pytest.approx([0.91] * 3, abs=0.015)
    assert passed[0] > 0.4


def test_too_few_items_to_vouch_for_a_target_send_all_to_review():
    known = scored(np.array([0, 1, 0]), np.array([[0.9, 0.1], [0.2, 0.8], [1.0, 0.0]]))
    assert Abstention(ReviewSpec(target_error=0.05), known).flags(known.predictions).all()


def test_a_class_that_is_too_rare_is_named_and_holds_up_no_other():
    labels = np.repeat([0, 1, 2], [100, 100, 4])
    known = scored(labels, np.eye(3)[labels] * 0.85 + 0.05)
    rule = Abstention(ReviewSpec(target_error=0.05), known)
    assert (too_rare(known.truth, 0.05), too_rare(known.truth, 0.2)) == ({"c": 4}, {})
    assert rule.flags(known.predictions).tolist() == (labels == 2).tolist()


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
