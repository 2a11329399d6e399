from dissensus.auditing import audit_corpus

ITEMS = {
    "text": ["Good soup", "Good soup", "good soup!", "Cold tea", "Cold tea", "Dry cake", "?!", "..."],
    "split": ["train", "train", "test", "train", None, "test", "train", "test"],
    "group": ["g", None, None, "h", "h", "g", None, None],
}
BALLOTS = ["aa", "bb", "aa", "bb", "ab", "cc", "aa", "aa"]


def test_copies_are_counted_letter_for_letter_and_after_cleaning(make_corpus):
    figures = audit_corpus(make_corpus(BALLOTS, items=ITEMS)).to_dict()["duplicates"]
    assert figures["identical"] == {"texts": 2, "items": 4, "conflicting": 1, "crossing": 0}
    assert figures["after_cleaning"] == {"texts": 2, "items": 5, "conflicting": 1, "crossing": 1}
    assert figures["groups_crossing"] == 1
    assert [item["item_id"] for item in figures["examples"][0]["items"]] == ["item-0", "item-1", "item-2"]


def test_without_a_split_nothing_is_said_about_crossing_one(make_corpus):
    figures = audit_corpus(make_corpus(BALLOTS, items={"text": ITEMS["text"]})).to_dict()["duplicates"]
    assert (figures["after_cleaning"]["crossing"], figures["groups_crossing"]) == (None, None)
