"""Labels, ids, repeats, splits and other columns, whatever the layout."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dissensus import read_corpus
from dissensus.corpus.readers.numbers import to_numbers

LONG = {"annotator": "who", "label": "label"}


def labelled(*labels):
    return pd.DataFrame({"text": [f"dish {n}" for n in range(len(labels))], "label": list(labels)})


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["Good", " good ", "GOOD.", "Good", "very  bad", "very bad", "very bad"], ("Good", "very bad")),
        (["1", "1.0", "10", "2", "0,5", "0.50"], ("0.5", "1", "2", "10")),
        ([1, 1.0, 2.5, None, np.nan], ("1", "2.5")),
        ([True, False], ("false", "true")),
        (["None", "mild"], ("mild", "None")),
        (["['a']", "[]", "[2]"], ("2", "a")),
        (["Yes", "Yes, mostly", "No"], ("No", "Yes", "Yes, mostly")),
        (["1", "1,5", "5", "nan"], ("1", "1.5", "5")),
    ],
)
def test_spellings_become_classes(labels, classes):
    corpus = read_corpus(labelled(*labels), label="label")
    assert corpus.classes == classes
    assert set(corpus.votes["label"]) == set(classes)


def test_declared_order_and_labels_that_are_no_vote():
    options = {"classes": ["low", "mid", "high"], "ordinal": True, "missing": ["skip"]}
    corpus = read_corpus(labelled("HIGH", "Skip", "low"), label="label", **options)
    assert (corpus.classes, corpus.ordinal) == (("low", "mid", "high"), True)
    assert list(corpus.votes["label"]) == ["high", "low"]
    assert corpus.dropped == {"votes with a label that stands for no vote": 1, "items without a vote": 1}


def test_what_identifies_an_item(save):
    path = save("id,text,who,label\n5,soup,x,a\n5,soup,y,b\n6,soup,z,b\n")
    assert list(read_corpus(path, **LONG).votes["item_id"]) == ["1", "1", "1"]
    assert list(read_corpus(path, item="text", label="label").votes["item_id"]) == ["1", "1", "1"]
    assert list(read_corpus(path, label="label").votes["item_id"]) == ["1", "2", "3"]
    assert list(read_corpus(path, item="id", label="label").votes["item_id"]) == ["5", "5", "6"]
    assert [read_corpus(path, item=item, **LONG).own_ids for item in (None, "text", "id")] == [0, 0, 1]


def test_whatever_is_left_out_is_counted(save):
    rows = "soup,x,a,1\nsoup,X,A,2\nsoup,y,b,3\ncake,x,,4\n,x,a,5\nsoup,,a,6\nsoup,,a,7\n"
    corpus = read_corpus(save("text,who,label,seconds\n" + rows), **LONG)
    assert list(corpus.votes["annotator"].fillna("?")) == ["x", "y", "?", "?"]
    assert corpus.dropped == {
        "blank votes": 1,
        "rows without a text": 1,
        "repeats of an identical vote": 1,
        "items without a vote": 1,
        "columns that vary within an item (seconds)": 1,
    }


@pytest.mark.parametrize(("rule", "label"), [("first", "a"), ("last", "b")])
def test_conflicting_repeats_can_be_settled(save, rule, label):
    corpus = read_corpus(save("text,who,label\nsoup,x,a\nsoup,x,b\ncake,x,c\n"), repeats=rule, **LONG)
    assert list(corpus.votes["label"]) == [label, "c"]
    assert corpus.dropped == {f"conflicting repeats (the {rule} vote counts)": 1}


def test_a_repeated_row_of_counts_counts_once(save):
    corpus = read_corpus(
        save("id,text,a,b\n1,soup,2,1\n1,soup,2,1\n2,cake,0,0\n"), item="id", counts=["a", "b"]
    )
    assert list(corpus.votes["weight"]) == [2, 1]


def test_slots_are_not_people(save):
    path = save("text,vote_1,vote_2,vote_3\nsoup,a,a,\ncake,,b,a\n")
    assert set(read_corpus(path, votes=["vote_*"]).votes["annotator"]) == {"vote_1", "vote_2", "vote_3"}
    slots = read_corpus(path, votes=["vote_*"], slots=True)
    assert (slots.has_annotators, len(slots.votes)) == (False, 4)


@pytest.mark.parametrize(
    ("cell", "labels"),
    [
        ("a, b,a", ["a", "b", "a"]),
        ("yes, mostly;no", ["yes, mostly", "no"]),
        ("a|b", ["a", "b"]),
        ("""['a', "it's, fine", None]""", ["a", "it's, fine"]),
        (json.dumps(["é😀", 'say "b"', None]), ["é😀", 'say "b"']),
        ("[None, mild]", ["None", "mild"]),
        ("[0 1 1]", ["0", "1", "1"]),
        ([0, 1.0, None], ["0", "1"]),
        (np.array(["None", "b"]), ["None", "b"]),
    ],
)
def test_lists_of_votes(cell, labels):
    corpus = read_corpus(pd.DataFrame({"text": ["soup"], "labels": [cell]}), vote_list="labels")
    assert list(corpus.votes["label"]) == labels


@pytest.mark.parametrize("name", ["nested.json", "nested.parquet"])
def test_nested_values_are_named_with_dots(save, name):
    votes = [{"by": 2428559182657536645, "says": "a"}, {"by": 2428559182657536646, "says": "b"}]
    records = [{"post": {"body": "soup"}, "votes": votes}]
    path = save(json.dumps(records) if name.endswith("json") else pd.DataFrame(records).to_parquet(), name)
    corpus = read_corpus(path, text="post.body", vote_list="votes.says", annotator="votes.by")
    assert list(corpus.votes["annotator"]) == ["2428559182657536645", "2428559182657536646"]


def test_half_an_emoji_in_json(save):
    path = save('[{"text": "cut \\ud83d", "label": 0}, {"text": "whole", "label": 1}]', "posts.json")
    assert list(read_corpus(path, label="label").items["text"]) == ["cut ?", "whole"]


def test_rounded_shares_and_percentages(save):
    corpus = read_corpus(save("text,rude,n\nsoup,0.33,3\ncake,75%,4\n"), share="rude", total="n")
    assert (corpus.classes, list(corpus.votes["weight"])) == (("not-rude", "rude"), [2, 1, 1, 3])


def test_metadata_and_annotator_attributes(save):
    header = "text,who,label,thread,zip,likes,topic,group,team,worker_age\n"
    rows = ["soup,x,a,t1,0123,4,food,g,red,30", "soup,y,b,t1,0123,,food,g,blue,41"]
    rows += [
        "cake,x,a,,4567,NA,,h,red,31",
        "tea,x,b,t1,4567,2,food,h,red,31.0",
        "jam,x,b,t2,1,2,food,h,red,31",
    ]
    corpus = read_corpus(save(header + "\n".join(rows)), group="thread", **LONG)
    assert corpus.items[:2].astype(object).fillna("?").to_dict("list") == {
        "item_id": ["1", "2"],
        "text": ["soup", "cake"],
        "group": ["t1", "?"],
        "zip": ["0123", "4567"],
        "likes": [4.0, "?"],
        "topic": ["food", "?"],
        "source_group": ["g", "h"],
    }
    expected = {"annotator": ["x", "y"], "team": ["red", "blue"], "worker_age": ["31", "41"]}
    assert corpus.annotators.to_dict("list") == expected


def test_splits_from_files_or_a_column(save):
    train, dev = save("text,label\nsoup,a\n", "my_train.csv"), save("LABEL;Text\nb;cake\n", "my_dev.csv")
    assert list(read_corpus([train, dev], label="label").items["split"]) == ["train", "validation"]
    assert list(read_corpus({"test": train, "train": dev}, label="label").items["split"]) == ["test", "train"]
    frame = labelled("a", "b").assign(Split=["Dev", "TEST"])
    assert list(read_corpus(frame, label="label").items["split"]) == ["validation", "test"]


def test_a_text_in_two_splits_is_two_items(save):
    corpus = read_corpus(
        save("text,who,label,split\nsoup,x,a,train\nsoup,y,a,train\nsoup,x,b,test\n"), **LONG
    )
    assert (list(corpus.votes["item_id"]), list(corpus.items["split"])) == (
        ["1", "1", "2"],
        ["train", "test"],
    )


def test_named_encoding_and_plain_quotes(save):
    path = save('text\tlabel\n"Щи" остыли\ta\n"Чай\tb\n'.encode("cp1251"), "votes.tsv")
    corpus = read_corpus(path, label="label", encoding="cp1251", quotes=False)
    assert list(corpus.items["text"]) == ['"Щи" остыли', '"Чай']


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_encoding_sample_ends_on_a_whole_character(save, monkeypatch, encoding):
    path = save(("text,label\n" + "ééééé,a\nééééé,b\n" * 3).encode(encoding))
    for size in range(24, 30):
        monkeypatch.setattr("dissensus.corpus.readers.formats.opening._ENCODING_SAMPLE_BYTES", size)
        assert set(read_corpus(path, label="label").items["text"]) == {"ééééé"}


@given(st.lists(st.integers(-(10**9), 10**9), min_size=1), st.sampled_from([",.", ".,", " ,", "'."]))
def test_numbers_in_any_convention(cents, marks):
    cells = [f"{cent / 100:,.2f}".translate(str.maketrans(",.", marks)) for cent in cents]
    assert list(to_numbers(pd.Series(cells, dtype="str"))) == [cent / 100 for cent in cents]


def test_other_cells_decide_an_ambiguous_number():
    def first(*cells, decimal=None):
        return to_numbers(pd.Series(cells, dtype="str"), decimal)[0]

    assert (first("1,234", "0,5"), first("1,234", "0.5"), first("1.234", "0,5")) == (1.234, 1234, 1234)
    assert (first("1,234", decimal=","), first("1.234", decimal=",")) == (1.234, 1234)
    assert np.isnan(first("1,234", "7"))


def test_a_star_in_votes_stands_for_a_number(save):
    path = save("text,label_gold,label_1,Label 10,label_1_note,label_maj\nsoup,a,a,b,hm,a\n")
    corpus = read_corpus(path, votes=["label_*"])
    assert list(corpus.votes["annotator"]) == ["label_1", "Label 10"]
    assert corpus.dropped == {
        "columns with no number for the * of --votes (label_gold, label_1_note, label_maj)": 3
    }
    assert len(read_corpus(path, votes=["label_*", "label_gold"]).votes) == 3


def test_files_may_have_different_annotators(save):
    files = [save("text,x,y\nsoup,a,b\n", "train.csv"), save("text,y,z\ncake,a,b\n", "test.csv")]
    assert list(read_corpus(files, votes=["x", "y", "z"]).votes["annotator"]) == list("xyyz")


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["[None, mild]", "[None, None]"], ["None", "mild", "None", "None"]),
        (["['a', None, 'b']", "[None, None]"], ["a", "b"]),
        (["[ 1. nan  0.]", "[nan nan  1.]"], ["1", "0", "1"]),
    ],
)
def test_the_whole_column_says_whether_none_in_a_list_is_a_gap(cells, labels):
    assert list(read_corpus(labelled(*cells), vote_list="label").votes["label"]) == labels


def test_blank_votes_are_counted_without_annotators(save):
    corpus = read_corpus(save("id,text,label\n1,soup,a\n1,soup,\n1,soup,b\n"), item="id", label="label")
    assert corpus.dropped == {"blank votes": 1}


def test_a_word_in_brackets_is_a_label():
    assert read_corpus(labelled("[unsure]", "good"), label="label").classes == ("[unsure]", "good")


def test_classes_may_be_booleans():
    assert read_corpus(labelled(False, True), label="label", classes=[True, False]).classes == (
        "true",
        "false",
    )
