import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from dissensus import read_corpus
from dissensus.auditing import audit_corpus
from dissensus.errors import InputError

pytestmark = pytest.mark.filterwarnings("error")

BALLOTS = ["aaa", "aa", "a", "aab", "bbc", "bcc", "bc", "abc", "aabc", "ccc"]
ballots = st.lists(
    st.dictionaries(st.sampled_from("pqrst"), st.sampled_from("abc"), min_size=1), min_size=1, max_size=40
)


def test_each_item_has_one_kind_of_agreement(make_corpus):
    audit = audit_corpus(make_corpus(BALLOTS)).to_dict()
    kinds = ("single_vote", "unanimous", "split_majority", "plurality_only", "ties")
    assert [audit[kind] for kind in kinds] == [1, 3, 3, 1, 2]
    assert (audit["items"], audit["votes"]) == (10, 27)
    assert audit["disagreement_rate"]["value"] == pytest.approx(6 / 9)
    wilson = stats.binomtest(6, 9).proportion_ci(method="wilson")
    assert (audit["disagreement_rate"]["ci_low"], audit["disagreement_rate"]["ci_high"]) == pytest.approx(
        wilson
    )


def test_boundaries_hold_items_with_exactly_two_classes(make_corpus):
    audit = audit_corpus(make_corpus(BALLOTS)).to_dict()
    assert [(row["classes"], row["items"]) for row in audit["boundaries"]] == [
        (["b", "c"], 3),
        (["a", "b"], 1),
    ]
    assert audit["boundaries"][0]["share"]["value"] == 0.5
    assert audit["three_or_more_classes"] == 2


def test_class_rates_leave_out_ties_and_single_votes(make_corpus):
    rows = audit_corpus(make_corpus(BALLOTS)).to_dict()["by_class"]
    assert [(row["items"], row["comparable"], row["disagreed"]) for row in rows] == [
        (5, 4, 2),
        (1, 1, 1),
        (2, 2, 1),
    ]


def test_chi_square_skips_unused_classes_and_has_no_continuity_correction(make_corpus):
    test = audit_corpus(make_corpus(["aaa"] * 30 + ["aab"] * 10 + ["bbb"] * 10 + ["abb"] * 30)).to_dict()[
        "chi_square"
    ]
    assert (test["statistic"], test["df"], test["cramers_v"], test["reliable"]) == (20, 1, 0.5, True)
    assert not audit_corpus(make_corpus(BALLOTS)).to_dict()["chi_square"]["reliable"]


def test_patterns_are_counted_commonest_first(make_corpus):
    audit = audit_corpus(make_corpus(["ccc", "aab", "aba", "baa", "ccc", "ab"])).to_dict()
    assert audit["patterns"] == [
        {"votes": {"a": 2, "b": 1}, "items": 3},
        {"votes": {"c": 3}, "items": 2},
        {"votes": {"a": 1, "b": 1}, "items": 1},
    ]


def test_contested_items_rank_by_evenness_then_distance_then_votes(make_corpus):
    audit = audit_corpus(make_corpus(["aaa", "aab", "ab", "aabb", "ac", "abc"], ordinal=True)).to_dict()
    assert [item["position"] for item in audit["contested"]] == [5, 4, 3, 2, 1]


def test_counts_as_weights_equal_a_row_per_vote(make_corpus):
    corpus = make_corpus(BALLOTS * 3)
    counts = corpus.votes.groupby(["item_id", "label"], as_index=False)["weight"].sum().assign(annotator=None)
    assert audit_corpus(replace(corpus, votes=counts)).to_dict() == audit_corpus(corpus).to_dict()


def test_shares_without_counts_claim_nothing_that_needs_counts(make_corpus):
    corpus = make_corpus(["a", "ab", "ab", "b"], "ab", counted=False)
    corpus = replace(corpus, votes=corpus.votes.assign(weight=[1, 0.5, 0.5, 0.2, 0.8, 1]))
    audit = audit_corpus(corpus)
    figures = audit.to_dict()
    assert [figures[key] for key in ("votes", "unanimous", "single_vote", "alpha")] == [None] * 4
    assert (figures["ties"], figures["disagreed"]) == (1, 2)
    assert "divided on 50.0%" in audit.summary()


def test_single_labels_are_neither_agreement_nor_disagreement(make_corpus):
    audit = audit_corpus(make_corpus(list("abcab")))
    assert (audit.to_dict()["unanimous"], audit.to_dict()["disagreement_rate"]["value"]) == (0, None)
    assert "cannot be measured" in audit.summary()


def test_a_split_is_audited_like_a_corpus_of_its_own(make_corpus):
    split = ["test"] * len(BALLOTS) + ["train", "train", None]
    audit = audit_corpus(make_corpus([*BALLOTS, "ab", "cc", "bb"], items={"split": split})).to_dict()
    alone = audit_corpus(make_corpus(BALLOTS)).to_dict()
    assert list(audit["splits"]) == ["train", "test"]
    assert audit["splits"]["test"] == {key: alone[key] for key in audit["splits"]["test"]}
    assert audit["outside_splits"] == 1


def test_a_named_boundary_leads_the_findings(make_corpus):
    corpus = make_corpus(BALLOTS)
    assert "50.0% (3 items) of the disagreement is between “b” and “c”" in audit_corpus(corpus).summary()
    assert "(1 item) of the disagreement is between “a” and “b”" in audit_corpus(corpus, ("b", "a")).summary()
    assert (
        "(0 items) of the disagreement is between “a” and “c”" in audit_corpus(corpus, ("a", "c")).summary()
    )


@pytest.mark.parametrize(
    ("boundary", "message"),
    [(("a", "z"), "unknown class 'z'"), (("a", "a"), "two different"), ("ab", "two different"), ((), "two")],
)
def test_a_bad_boundary_is_refused(make_corpus, boundary, message):
    with pytest.raises(InputError, match=message):
        audit_corpus(make_corpus(BALLOTS), boundary)


def test_an_empty_corpus_is_refused(make_corpus):
    with pytest.raises(InputError, match="no item"):
        audit_corpus(make_corpus([]))


def test_the_figures_hold_no_text_even_where_it_is_the_id(make_corpus):
    corpus = make_corpus(BALLOTS)
    texts = corpus.items.set_index("item_id")["text"]
    by_text = replace(
        corpus,
        items=corpus.items.assign(item_id=corpus.items["text"]),
        votes=corpus.votes.assign(item_id=corpus.votes["item_id"].map(texts)),
    )
    for audit in map(audit_corpus, (corpus, by_text)):
        assert audit.to_dict()["contested"]
        assert "sentence" not in json.dumps(audit.to_dict()) + audit.summary() + repr(audit)


def test_a_label_cannot_steer_the_terminal(make_corpus):
    corpus = make_corpus([{"p": "\x1b[2Jx", "q": "b"}], ["\x1b[2Jx", "b", "c"])
    assert "\x1b" not in audit_corpus(corpus).summary()


@given(ballots, st.booleans())
def test_any_corpus_gives_strict_json_whose_parts_add_up(make_corpus, ballots, ordinal):
    audit = audit_corpus(make_corpus(ballots, ordinal=ordinal))
    figures = audit.to_dict()
    assert json.loads(json.dumps(figures, allow_nan=False)) == figures
    assert figures["single_vote"] + figures["unanimous"] + figures["disagreed"] == len(ballots)
    assert figures["split_majority"] + figures["plurality_only"] + figures["ties"] == figures["disagreed"]
    at_boundaries = sum(row["items"] for row in figures["boundaries"])
    assert at_boundaries + figures["three_or_more_classes"] == figures["disagreed"]
    assert sum(person["votes"] for person in figures["annotators"]["each"]) == figures["votes"]
    assert audit.summary().startswith("Invented")


def test_the_order_of_rows_changes_no_figure(make_corpus):
    random = np.random.default_rng(0)
    corpus = make_corpus(["".join(random.choice(list("abc"), 3)) for _ in range(60)], ordinal=True)
    shuffled = replace(
        corpus,
        items=corpus.items.sample(frac=1, random_state=0),
        votes=corpus.votes.sample(frac=1, random_state=0),
    )
    first, second = (pd.Series(audit_corpus(c).to_dict()).drop("contested") for c in (corpus, shuffled))
    assert first.to_dict() == second.to_dict()


def test_a_boundary_is_spelled_as_freely_as_a_label():
    frame = pd.DataFrame({"text": ["soup", "cake"], "votes": ["Good,1", "1,1"]})
    corpus = read_corpus(frame, vote_list="votes")
    assert audit_corpus(corpus, ("good", "1.0")).to_dict()["boundary"] == ["1", "Good"]
