import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.metrics import precision_recall_curve, precision_score, recall_score

from dissensus.errors import InputError
from dissensus.stats.decisions import DecisionRule, DecisionSpec
from dissensus.stats.metrics import metrics_for
from dissensus.stats.truth import Tally, Truth
from tests.stats.drawn import drawn

CLASSES = tuple("abc")
METRICS = metrics_for(CLASSES, ordinal=True)


def fitted(labels, raw, objective="f1_macro", **aim):
    spec = DecisionSpec.parse({"class": "c", **aim}, "") if aim else None
    return DecisionRule.fit(Truth.of(labels, CLASSES), raw, METRICS[objective], spec)


@given(st.integers(0, 999))
def test_calibration_moves_no_decision(seed):
    labels, probabilities = drawn(200, seed=seed)
    raw = softmax(np.log(probabilities) + np.array([0, 0, 2]), axis=1)
    found = fitted(labels, raw)(raw, CLASSES)
    assert np.array_equal(found.decisions, raw.argmax(axis=1))
    assert (found.decisions != found.probabilities.argmax(axis=1)).any()


def test_an_objective_against_the_votes_calibrates_to_their_shares_ties_included():
    _, raw = drawn(500)
    votes = Tally(np.random.default_rng(0).multinomial(4, softmax(np.log(raw) + np.array([1, 0, 0]), axis=1)))
    truth = Truth(CLASSES, votes.plurality, votes)
    to_votes, to_labels = (
        DecisionRule.fit(truth, raw, METRICS[name])(raw, CLASSES).probabilities
        for name in ("vote_manhattan", "auc")
    )
    assert to_votes.mean(axis=0) == pytest.approx(votes.shares.mean(axis=0), abs=1e-4)
    assert to_labels[truth.rows].mean(axis=0) == pytest.approx(
        np.bincount(truth.labelled.labels) / len(truth.rows), abs=1e-4
    )


def test_an_absolute_error_is_met_by_the_median():
    raw = np.array([[0.4, 0.25, 0.35], [0.1, 0.2, 0.7], [0.6, 0.1, 0.3]])
    assert fitted(np.array([1, 2, 0]), raw, "mae")(raw, CLASSES).decisions.tolist() == [1, 2, 0]


@pytest.mark.parametrize(("measure", "target"), [("precision", 0.8), ("recall", 0.9)])
def test_an_operating_point_holds_on_new_items_and_gives_up_no_more_than_it_must(measure, target):
    (labels, raw), reached = drawn(20_000, seed=999), []
    for seed in range(30):
        decided = fitted(*drawn(1_500, seed=seed), **{measure: target})(raw, CLASSES).decisions == 2
        reached.append([score(labels == 2, decided) for score in (precision_score, recall_score)])
    held, other = np.mean(reached, axis=0)[:: 1 if measure == "precision" else -1]
    curve = precision_recall_curve(labels == 2, raw[:, 2])[:2][:: 1 if measure == "precision" else -1]
    assert held == pytest.approx(target, abs=0.012)
    assert other == pytest.approx(curve[1][curve[0] >= target].max(), abs=0.03)


def test_below_the_threshold_the_other_classes_keep_their_order():
    labels, raw = drawn(1_000)
    decisions = fitted(labels, raw, recall=0.2)(raw, CLASSES).decisions
    assert (raw.argmax(axis=1) == 2).sum() > (decisions == 2).sum() > 0
    assert np.array_equal(decisions[decisions != 2], raw[decisions != 2, :2].argmax(axis=1))


def test_a_point_out_of_reach_names_one_that_is_within_it():
    labels, raw = drawn(300)
    point = fitted(labels, raw, precision=0.999).point
    advised = float(point.shortfall.rpartition(" ")[2])
    assert not point.reached
    assert fitted(labels, raw, precision=advised).point.reached
    assert not fitted(labels, raw, precision=advised + 0.002).point.reached


def test_a_lucky_handful_does_not_reach_a_precision():
    labels = np.r_[[2] * 5, np.arange(295) % 3]
    scores = np.linspace(0.9, 0.1, 300)
    raw = np.column_stack([(1 - scores) / 2, (1 - scores) / 2, scores])
    assert not fitted(labels, raw, precision=0.8).point.reached


@pytest.mark.parametrize("aim", [{}, {"precision": 0.5, "recall": 0.5}])
def test_a_decision_names_one_aim(aim):
    with pytest.raises(InputError, match="either 'precision' or 'recall'"):
        DecisionSpec.parse({"class": "c", **aim}, "decision")
