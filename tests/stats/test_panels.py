"""Scores per annotator and of a panel, against enumeration and the LeWiDi tasks' published baselines."""

from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import wasserstein_distance

import dissensus
from dissensus.corpus.tasks import Task
from dissensus.evaluation.baseline import class_shares, habits
from dissensus.stats.calibration import Calibration
from dissensus.stats.metric import Scored
from dissensus.stats.metrics import metrics_for
from dissensus.stats.panels import Panels
from dissensus.stats.predictions import Predictions
from dissensus.stats.truth import Tally, Truth

METRICS = metrics_for((), ordinal=True)
CAST = Panels(np.array([2, 1, 3]), np.array(list("abbabc"), object), np.array([0, 2, 1, 2, 2, 0]))
COUNTS = Tally(np.array([[1.0, 0, 1], [0, 1, 0], [1, 0, 2]]))
TRUTH = Truth(tuple("xyz"), COUNTS.plurality, COUNTS, ordinal=True, panels=CAST)
MIDDLE = Predictions.of(np.tile([0.2, 0.5, 0.3], (3, 1)), "xyz")


@pytest.mark.parametrize("ordinal", [True, False])
def test_a_panels_shares_have_the_least_expected_distance(ordinal):
    random, sizes = np.random.default_rng(0), np.array([1, 4, 3, 4, 2, 4])
    chances = random.dirichlet([1, 1, 1], sizes.sum())
    panels = Panels(sizes, np.full(sizes.sum(), "a", object), np.zeros(sizes.sum(), int), chances)

    def distance(first, second):
        return (
            wasserstein_distance(range(3), range(3), first, second) if ordinal else abs(first - second).sum()
        )

    for own, found in zip(panels.by_item(chances), panels.median_shares(ordinal), strict=True):
        outcomes = {}
        for votes in product(range(3), repeat=len(own)):
            shares = tuple(np.bincount(votes, minlength=3) / len(own))
            outcomes[shares] = outcomes.get(shares, 0) + own[range(len(own)), votes].prod()
        risks = {
            given: sum(
                chance * distance(np.array(given), np.array(real)) for real, chance in outcomes.items()
            )
            for given in outcomes
        }
        assert risks[tuple(found)] == pytest.approx(min(risks.values()))


def test_each_vote_is_scored_against_the_answer_for_its_annotator_or_else_the_one_answer():
    def scores(predictions):
        return [
            METRICS[name].value(Scored(TRUTH, predictions))
            for name in ("annotator_error", "annotator_distance")
        ]

    assert scores(MIDDLE) == pytest.approx([2 / 3, 2 / 9])
    assert scores(replace(MIDDLE, views=CAST)) == [0, 0]
    # In another order, with one who did not vote, and without the last item's b and c.
    other = Panels(np.array([3, 1, 1]), np.array(list("bzaba"), object), np.array([2, 1, 0, 1, 2]))
    assert scores(replace(MIDDLE, views=other)) == pytest.approx([2 / 9, 2 / 27])


def test_answers_per_annotator_survive_a_file_and_a_choice_of_items(tmp_path):
    views = CAST.answered(np.random.default_rng(0).dirichlet([1, 1, 1], 6))
    replace(MIDDLE, views=views).to_table().assign(item_id=list("pqr")).to_parquet(tmp_path / "p.parquet")
    found = Predictions.from_table(
        pd.read_parquet(tmp_path / "p.parquet"), pd.Index(["r", "p"]), TRUTH.classes
    ).views
    assert found.annotators.tolist() == list("abcab")
    assert found.labels.tolist() == views.labels[[3, 4, 5, 0, 1]].tolist()
    assert np.array_equal(found.probabilities, views.probabilities[[3, 4, 5, 0, 1]])


def test_a_grade_that_validation_lacks_stays_possible():
    raw = np.random.default_rng(0).dirichlet([5, 5, 1], 200)
    rare = Calibration.fit(np.eye(3)[raw[:, :2].argmax(axis=1)], raw)(raw)[:, 2].mean()
    assert 1e-3 < rare < 1 / 200


read_corpus = cache(dissensus.read_corpus)


def lewidi_baselines(folder, task, split):
    corpus = read_corpus(folder)
    train, held = (
        task.truth(corpus.items[corpus.items["split"] == s], corpus.votes, corpus.classes)
        for s in ("train", split)
    )
    given = Predictions.of(np.tile(class_shares(train, True), (len(held), 1)), held.classes)
    return train, Scored(held, replace(given, views=habits(train, held.panels)))


@pytest.mark.parametrize(
    ("name", "split", "expected"),
    [
        ("csc", "test", {"annotator_distance": 0.2385, "vote_wasserstein": 1.169}),
        ("csc", "validation", {"annotator_distance": 0.2285, "vote_wasserstein": 1.123}),
        ("mp", "test", {"annotator_error": 0.3155, "vote_manhattan": 0.5175}),
        ("mp", "validation", {"annotator_error": 0.3174, "vote_manhattan": 0.5235}),
    ],
)
def test_the_text_free_baselines_of_lewidi_2025(real_data, name, split, expected):
    train, ours = lewidi_baselines(real_data / "lewidi" / name, Task(), split)
    # The published baseline breaks a draw by the order of the file, and ours by that of the classes.
    cast, counts = ours.truth.panels, defaultdict(Counter)
    for annotator, label in zip(train.panels.annotators, train.panels.labels, strict=True):
        counts[annotator][label] += 1
    usual = [(counts[who] or Counter(train.panels.labels)).most_common(1)[0][0] for who in cast.annotators]
    theirs = Scored(ours.truth, replace(ours.predictions, views=replace(cast, labels=np.array(usual))))
    for scored, tolerance in ((theirs, {"rel": 5e-4}), (ours, {"abs": 2e-3})):
        assert {m: METRICS[m].value(scored) for m in expected} == pytest.approx(expected, **tolerance)


def test_the_prior_and_the_floor_of_convabuse(real_data):
    task = Task(classes={"fine": ["0", "1"], "abusive": ["-3", "-2", "-1"]})
    _, scored = lewidi_baselines(real_data / "lewidi" / "convabuse", task, "test")
    metric = METRICS["vote_cross_entropy"]
    own = Scored(scored.truth, Predictions.of(scored.truth.votes.shares, scored.truth.classes))
    assert [metric.value(scored), metric.value(own)] == pytest.approx([0.453, 0.086], abs=5e-4)
