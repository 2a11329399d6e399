import pytest

from dissensus.auditing import audit_corpus

pytestmark = pytest.mark.filterwarnings("error")

BALLOTS = ["bbc", "cbb", "aab", "bbb", "abc"]
MASKS = {
    "item-0": [[1, 1, 0, 0], [1, 0, 0, 0], [1, 1, 1, 1]],
    "item-1": [[1, 0], [0, 1]],
    "item-2": [[0, 0], [0, 0]],
    "item-3": [[1], [1], [1]],
    "item-4": [[1], [1], [1]],
}


def test_complete_items_are_kept_apart_from_pairing_by_position(make_corpus):
    figures = audit_corpus(make_corpus(BALLOTS, rationales=MASKS)).to_dict()["rationales"]
    complete, by_position = figures["complete"], figures["by_position"]
    assert figures["boundary"] == ["b", "c"]
    assert (complete["items"], complete["different_label"]["mean"], complete["same_label"]["mean"]) == (
        1,
        0.375,
        0.5,
    )
    assert complete["difference"]["value"] == -0.125
    assert (by_position["items"], by_position["different_label"]["mean"]) == (2, 0.25)
    assert by_position["different_label"]["histogram"] == [1, 0, 1, 0, 0, 1, 0, 0, 0, 0]


def test_two_empty_masks_are_no_pair(make_corpus):
    figures = audit_corpus(make_corpus(BALLOTS, rationales=MASKS), ("a", "b")).to_dict()["rationales"]
    assert (figures["by_position"]["items"], figures["by_position"]["same_label"]["pairs"]) == (1, 0)
    assert figures["by_position"]["p_two_sided"] is None


def test_planted_misreading_is_reported(make_corpus):
    masks = {f"item-{n}": [[1, 1, 0], [1, 1, 0], [0, n % 2, 1]] for n in range(12)}
    assert "overlap less" in audit_corpus(make_corpus(["bbc"] * 12, rationales=masks)).summary()


def test_masks_away_from_any_boundary_give_no_section(make_corpus):
    corpus = make_corpus(["bbb"], rationales={"item-0": [[1], [1], [1]]})
    assert audit_corpus(corpus).to_dict()["rationales"] is None
