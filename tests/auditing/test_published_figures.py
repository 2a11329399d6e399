"""HateXplain against sections 4.1 and 4.5 of "Majority Vote Silences Minority Values"."""

import pytest

from dissensus.auditing import audit_corpus
from dissensus.corpus.readers import read_corpus
from dissensus.corpus.spec import CorpusSpec

BOUNDARY = ["offensive", "hatespeech"]


@pytest.fixture(scope="module")
def audit(real_data):
    return audit_corpus(read_corpus(CorpusSpec(path=real_data / "hatexplain"))).to_dict()


def boundary_row(part):
    return next(row for row in part["boundaries"] if row["classes"] == BOUNDARY)


def test_the_whole_corpus(audit):
    assert [audit[key] for key in ("items", "votes", "unanimous", "ties")] == [20148, 60444, 9845, 919]
    assert round(audit["alpha"], 4) == 0.4597
    assert round(boundary_row(audit)["share"]["value"], 3) == 0.380
    assert [audit["duplicates"]["identical"][key] for key in ("texts", "items", "crossing")] == [23, 62, 7]


def test_where_disagreement_concentrates(audit):
    train, test = audit["splits"]["train"], audit["splits"]["test"]
    assert (train["disagreed"], train["items"], test["disagreed"], test["items"]) == (7495, 15383, 950, 1924)
    assert (boundary_row(test)["items"], round(boundary_row(test)["share"]["value"], 3)) == (405, 0.426)
    by_class = {row["class"]: (row["disagreed"], row["comparable"]) for row in test["by_class"]}
    assert by_class == {"hatespeech": (300, 594), "offensive": (372, 548), "normal": (278, 782)}
    assert (round(test["chi_square"]["statistic"], 3), test["chi_square"]["df"]) == (135.199, 2)


@pytest.mark.parametrize(
    ("pairing", "expected"),
    [("by_position", (405, 490, 0.586, 253, 0.568)), ("complete", (169, 338, 0.654, 169, 0.637))],
)
def test_mean_rationale_overlap(audit, pairing, expected):
    assert audit["rationales"]["boundary"] == BOUNDARY
    row = audit["rationales"]["splits"]["test"][pairing]
    different, same = row["different_label"], row["same_label"]
    found = (row["items"], different["pairs"], different["mean"], same["pairs"], same["mean"])
    assert found == pytest.approx(expected, abs=5e-4)


def test_the_papers_overlap_shares_and_its_one_sided_p(audit):
    row = audit["rationales"]["splits"]["test"]["by_position"]
    shares = (row["different_label"]["at_least_0.3"], row["different_label"]["at_least_0.5"])
    assert shares == pytest.approx((0.731, 0.582), abs=5e-4)
    assert (row["p_different_is_lower"], row["p_two_sided"]) == pytest.approx((0.770, 0.459), abs=5e-4)
