from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import cohen_kappa_score

from dissensus.auditing import annotators, audit_corpus
from dissensus.corpus.simulated import simulate_corpus

pytestmark = pytest.mark.filterwarnings("error")


def people(corpus):
    return {row["annotator"]: row for row in audit_corpus(corpus).to_dict()["annotators"]["each"]}


def test_two_annotators_give_cohens_kappa_and_a_paired_t_interval(make_corpus):
    random = np.random.default_rng(0)
    first = random.integers(0, 3, 80)
    second = np.clip(first + random.choice([0, 0, 1, -1, 1], 80), 0, 2)
    ballots = [{"p": "abc"[p], "q": "abc"[q]} for p, q in zip(first, second, strict=True)]
    row = people(make_corpus(ballots, ordinal=True))["q"]
    assert row["agreement"] == pytest.approx(np.mean(first == second))
    assert row["kappa"] == pytest.approx(cohen_kappa_score(first, second))
    interval = stats.ttest_rel(second, first).confidence_interval()
    assert (row["strictness"]["ci_low"], row["strictness"]["ci_high"]) == pytest.approx(interval)


def test_unordered_classes_give_a_lean_and_no_strictness(make_corpus):
    rows = people(make_corpus([{"p": "a", "q": "b", "r": "a"}, {"p": "a", "q": "c"}, {"p": "b"}, {"s": "c"}]))
    assert (rows["p"]["votes"], rows["p"]["shared"], rows["p"]["agreement"]) == (3, 2, 0.25)
    assert rows["p"]["lean"] == pytest.approx({"a": 0.75, "b": -0.25, "c": -0.5})
    assert rows["p"]["strictness"] is None
    assert (rows["s"]["agreement"], rows["s"]["lean"]) == (None, None)


def test_two_classes_have_an_order_of_their_own(make_corpus):
    rows = people(make_corpus([{"p": "b", "q": "a"}] * 25, "ab"))
    assert (rows["p"]["strictness"]["value"], rows["q"]["strictness"]["value"]) == (1, -1)
    assert rows["p"]["strictness"]["differs"]


def test_harsher_texts_do_not_make_an_annotator_strict(make_corpus):
    corpus = make_corpus([{"p": "c", "q": "c"}, {"r": "a", "q": "a"}] * 25, ordinal=True)
    assert {row["strictness"]["value"] for row in people(corpus).values()} == {0}
    assert "No annotator leans clearly more towards “c”" in audit_corpus(corpus).summary()


def test_planted_thresholds_are_found_in_order_and_by_attribute():
    figures = audit_corpus(simulate_corpus()).to_dict()["annotators"]
    by_name = sorted(figures["each"], key=lambda row: row["annotator"])  # the names rise with leniency
    strictness = [row["strictness"]["value"] for row in by_name]
    assert stats.spearmanr(strictness, range(len(strictness))).statistic < -0.95
    tempers = {row["value"]: row["strictness"] for row in figures["by_attribute"]}
    assert tempers["lenient"]["ci_high"] < 0 < tempers["strict"]["ci_low"]


def test_identical_annotators_are_not_flagged_and_their_intervals_cover_zero(make_corpus):
    random = np.random.default_rng(0)
    ballots = [
        {
            f"worker-{n}": "abc"[np.clip(truth + random.integers(-1, 2), 0, 2)]
            for n in random.choice(300, 3, False)
        }
        for truth in random.integers(0, 3, 6000)
    ]
    rows = [row["strictness"] for row in people(make_corpus(ballots, ordinal=True)).values()]
    assert not any(row["differs"] for row in rows)
    assert 0.92 <= np.mean([row["ci_low"] <= 0 <= row["ci_high"] for row in rows]) <= 0.98


def test_anonymous_votes_count_as_co_voters(make_corpus):
    figures = audit_corpus(make_corpus([{"p": "a", None: "a"}, "bb"])).to_dict()["annotators"]
    assert (figures["count"], figures["votes_without_annotator"], figures["each"][0]["agreement"]) == (
        1,
        3,
        1,
    )
    assert audit_corpus(make_corpus(["ab"])).to_dict()["annotators"] is None


def test_only_the_busiest_are_listed_but_all_are_counted(make_corpus, monkeypatch):
    monkeypatch.setattr(annotators, "MOST_LISTED", 2)
    corpus = make_corpus([{"p": "a", "q": "a", "r": "b"}, {"q": "a", "r": "a"}, {"r": "c"}])
    figures = audit_corpus(corpus).to_dict()["annotators"]
    assert [row["annotator"] for row in figures["each"]] == ["r", "q"]
    assert (figures["count"], figures["load"]["annotators_casting_half"]) == (3, 1)


def test_attributes_may_be_missing_or_constant(make_corpus):
    known = pd.DataFrame({"annotator": list("pqr"), "shift": ["day", "night", None], "site": "north"})
    corpus = make_corpus([dict(zip("pqrs", "aabb", strict=True))] * 20)
    rows = audit_corpus(replace(corpus, annotators=known)).to_dict()["annotators"]["by_attribute"]
    assert [(row["value"], row["annotators"]) for row in rows] == [("day", 1), ("night", 1)]
