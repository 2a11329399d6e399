import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, permutation_test
from sklearn import metrics

from dissensus.stats.bootstrap import Bootstrap
from dissensus.stats.metric import Scored
from dissensus.stats.metrics import class_metric_name, metrics_for
from dissensus.stats.predictions import Predictions
from dissensus.stats.scores import paired_difference, score
from tests.stats.drawn import drawn, score_draws, scored


def by_scikit_learn(labels, probabilities, classes):
    predicted, indices = probabilities.argmax(axis=1), range(len(classes))
    scores = probabilities[:, 1] if len(classes) == 2 else probabilities
    expected = {
        "accuracy": metrics.accuracy_score(labels, predicted),
        "f1_macro": metrics.f1_score(labels, predicted, average="macro"),
        "auc": metrics.roc_auc_score(labels, scores, multi_class="ovr"),
        "auc_ovo": metrics.roc_auc_score(labels, scores, multi_class="ovo"),
        "brier": metrics.brier_score_loss(labels, probabilities, labels=indices),
        "log_loss": metrics.log_loss(labels, probabilities),
    }
    weighted = metrics.precision_recall_fscore_support(labels, predicted, average="weighted", zero_division=0)
    each = metrics.precision_recall_fscore_support(labels, predicted, zero_division=np.nan)
    for index, name in enumerate(("precision", "recall", "f1")):
        expected[f"{name}_weighted"] = weighted[index]
        expected |= {f"{name}_{label}": value for label, value in zip(classes, each[index], strict=True)}
    for index, label in enumerate(classes):
        expected[f"average_precision_{label}"] = metrics.average_precision_score(
            labels == index, probabilities[:, index]
        )
    confidence, correct = probabilities.max(axis=1), predicted == labels
    bins = np.digitize(confidence, np.linspace(0, 1, 16), right=True)
    gaps = [(bins == b).mean() * abs((confidence - correct)[bins == b].mean()) for b in set(bins)]
    return expected | {"ece": sum(gaps)}


@pytest.mark.parametrize("classes", ["ab", "abc", "abcde"])
@pytest.mark.parametrize(("ties", "groups"), [(False, None), (True, np.arange(300) // 4)])
def test_every_resample_matches_scikit_learn(classes, ties, groups):
    labels, probabilities = drawn(300, len(classes), ties=ties)
    bootstrap = Bootstrap(labels, groups, count=4)
    draws = score_draws(bootstrap, labels, probabilities, classes)
    for index, counts in enumerate(np.hstack(list(bootstrap.weights())).T):
        rows = np.repeat(np.arange(300), counts)
        ours = {name: values[index] for name, values in draws.items()}
        assert ours == pytest.approx(by_scikit_learn(labels[rows], probabilities[rows], classes), nan_ok=True)


def test_the_shortcuts_match_scikit_learn():
    labels, probabilities = drawn()
    predicted = probabilities.argmax(axis=1)
    assert metrics_for("abc")["f1_weighted"].value(scored(labels, probabilities)) == pytest.approx(
        metrics.f1_score(labels, predicted, average="weighted")
    )
    assert (scored(labels, probabilities).confusion == metrics.confusion_matrix(labels, predicted)).all()


def test_raw_probabilities_get_their_own_calibration_scores():
    (labels, calibrated), (_, raw) = drawn(), drawn(seed=1)
    both, alone = score(labels, calibrated, "abc", raw), score(labels, raw, "abc")
    for name in ("ece", "brier", "log_loss"):
        assert both[f"{name}_raw"] == pytest.approx(alone[name])
        assert both[f"{name}_raw"].low > both[name].high


def test_what_is_undefined_is_nan():
    scores = score(np.zeros(5, dtype=int), np.tile([1.0, 0.0], (5, 1)), "ab")
    assert scores["accuracy"] == pytest.approx((1, *binomtest(5, 5).proportion_ci(method="wilson")), abs=1e-4)
    assert scores["f1_macro"] == pytest.approx((1, np.nan, np.nan), nan_ok=True)
    assert np.isnan([scores[name] for name in ("auc", "auc_ovo", "precision_b", "recall_b", "f1_b")]).all()
    assert np.isnan(list(score(np.zeros(0, dtype=int), np.zeros((0, 2)), "ab").values())).all()


def test_a_score_that_no_resample_moves_is_not_taken_for_certain():
    labels = np.repeat([0, 1], [40, 10])
    scores = score(labels, np.tile([0.9, 0.1], (50, 1)), "ab")
    shares = {"recall_a": (40, 40), "recall_b": (0, 10), "precision_a": (40, 50), "accuracy": (40, 50)}
    for name, (count, size) in shares.items():
        interval = binomtest(count, size).proportion_ci(method="wilson")
        assert scores[name] == pytest.approx((count / size, *interval), abs=1e-4)
    assert scores["f1_b"] == pytest.approx((0, np.nan, np.nan), nan_ok=True)


def test_a_certain_error_has_a_finite_loss():
    probabilities = np.tile([[1.0, 0.0], [0.5, 0.5]], (10, 1))
    assert np.isfinite(score(np.repeat([0, 1], 10), probabilities, "ab")["log_loss"]).all()


@given(st.sets(st.lists(st.sampled_from(["class_", "macro", "weighted", "x"]), max_size=3).map("".join)))
def test_no_class_name_makes_two_keys_clash(classes):
    names = [class_metric_name("f1", label) for label in classes] + ["f1_macro", "f1_weighted"]
    assert len(set(names)) == len(names)


def test_many_items_are_scored_exactly_and_in_bounded_memory():
    labels, probabilities = drawn(100_000)
    tracemalloc.start()
    draws = score_draws(Bootstrap(labels, count=410), labels, probabilities, "abc")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 120e6  # all of the weights at once would take 330 MB
    assert draws["auc"][0] == pytest.approx(metrics.roc_auc_score(labels, probabilities, multi_class="ovr"))


def test_the_metrics_of_a_scale_match_scikit_learn():
    given, known = scored(*drawn(300, 5)), metrics_for("abcde", ordinal=True)
    sides = given.truth.labels, given.predictions.decisions
    assert known["mae"].value(given) == pytest.approx(metrics.mean_absolute_error(*sides))
    assert known["kappa_quadratic"].value(given) == pytest.approx(
        metrics.cohen_kappa_score(*sides, weights="quadratic")
    )
    assert "mae" not in metrics_for("abcde")


def test_a_share_near_its_limit_is_as_wide_as_wilsons_interval():
    labels = np.repeat([0, 1], [40, 12])
    decided = np.eye(2)[np.r_[np.zeros(51, int), 1]]
    found, wilson = score(labels, decided, "ab")["recall_b"], binomtest(1, 12).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx((0, wilson.high))


def test_the_paired_test_of_a_ranking_matches_scipys():
    labels, first = drawn(60, 2)
    second = (first + drawn(60, 2, seed=5)[1]) / 2
    ours = scored(labels, first)
    theirs = Scored(ours.truth, Predictions.of(second, "ab"))
    value, p = paired_difference(metrics_for("ab")["auc"], ours, theirs)

    def lead(a, b):
        return metrics.roc_auc_score(labels, a) - metrics.roc_auc_score(labels, b)

    reference = permutation_test(
        (first[:, 1], second[:, 1]), lead, permutation_type="samples", n_resamples=600, rng=0
    )
    assert value.value == pytest.approx(reference.statistic)
    assert p == pytest.approx(reference.pvalue, abs=0.06)
