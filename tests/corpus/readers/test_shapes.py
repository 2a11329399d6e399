"""Planted votes come back from every shape, however its files were saved."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dissensus import InputError

SAVINGS = {
    "plain": {},
    "semicolons in Windows-1252": {"sep": ";", "encoding": "cp1252", "lineterminator": "\r\n"},
    "tabs in UTF-16": {"sep": "\t", "encoding": "utf-16"},
    "bars under a title": {"sep": "|", "encoding": "utf-8-sig", "title": "Votes of May\n\n"},
    "quoted under a title": {"quoting": csv.QUOTE_ALL, "title": "Export,,\nsaved on 3 May,by Zoë,\n,,\n"},
}
LONG = "--annotator who --label label"


def planted(seed):
    random = np.random.default_rng(seed)
    endings = ["", ', "truly"', "; café", " | naïve", "\nand more"]
    texts = [f"dish {n} was odd{random.choice(endings)}" for n in range(random.integers(6, 12))]
    rows = [
        (str(n), text, who, random.choice(["good", "très mauvais"]))
        for n, text in enumerate(texts)
        for who in random.choice(["ann", "bob", "cy", "dee"], random.integers(2, 5), replace=False)
    ]
    return pd.DataFrame(rows, columns=["id", "text", "who", "label"])


def by_item(votes):
    return votes.pivot(index="who", columns="text", values="label")


def with_status(votes, names, column, good, bad):
    spam = votes.drop_duplicates("id").assign(who="spam", **{column: bad})
    return {"export.csv": pd.concat([votes.assign(**{column: good}), spam]).rename(columns=names)}


def qualtrics(votes):
    wide = by_item(votes).reset_index().assign(Status="IP Address")
    names = ["ResponseId", *(f"Q{n}" for n in range(wide.shape[1] - 2)), "Status"]
    captions = pd.DataFrame([["Response ID", *wide.columns[1:]]], columns=names)
    return {"export.csv": pd.concat([captions, wide.set_axis(names, axis=1)])}


def equal_headers(votes):
    wide = votes.pivot(index="text", columns="who", values="label").reset_index()
    return {"a.csv": wide.set_axis(["text", *["mood"] * (wide.shape[1] - 1)], axis=1)}


MTURK = {"id": "HITId", "text": "Input.text", "who": "WorkerId", "label": "Answer.mood"}
TOLOKA = {"id": "ASSIGNMENT:task_id", "text": "INPUT:t", "who": "ASSIGNMENT:worker_id", "label": "OUTPUT:r"}
SHAPES = {
    "mturk": ("export.csv", lambda v: with_status(v, MTURK, "AssignmentStatus", "Approved", "Rejected")),
    "toloka": ("export.csv", lambda v: with_status(v, TOLOKA, "ASSIGNMENT:status", "APPROVED", "REJECTED")),
    "label studio": (
        "export.csv",
        lambda v: {"export.csv": v.rename(columns={"who": "annotator"}).assign(annotation_id=range(len(v)))},
    ),
    "doccano": (
        ".",
        lambda v: {f"{w}.csv": g.drop(columns="who").assign(Comments="[]") for w, g in v.groupby("who")},
    ),
    "qualtrics": ("export.csv", qualtrics),
    "files by id": (
        ". --label label --annotator-from file",
        lambda v: {f"{who}.csv": own.drop(columns="who") for who, own in v.groupby("who")},
    ),
    "files by text": (
        ". --label label --annotator-from file",
        lambda v: {f"{w}.csv": g.drop(columns="who").assign(id=range(len(g))) for w, g in v.groupby("who")},
    ),
    "a row per annotator": (
        "a.csv --questions 'dish*' --annotator who",
        lambda v: {"a.csv": by_item(v).reset_index()},
    ),
    "questions and texts": (
        "a.csv --questions 'Q*' --annotator who --texts t.csv",
        lambda v: {
            "a.csv": by_item(v.assign(text="Q" + v["id"])).reset_index(),
            "t.csv": v.assign(id="Q" + v["id"])[["id", "text"]].drop_duplicates(),
        },
    ),
    "texts apart": (
        f"a.csv --texts t.csv --item id {LONG}",
        lambda v: {
            "a.csv": v.drop(columns="text"),
            "t.csv": v[["text", "id"]].drop_duplicates()[::-1].rename(columns={"id": "key"}),
        },
    ),
    "one-hot": (
        "a.csv --annotator who --counts 'good,très mauvais'",
        lambda v: {"a.csv": pd.get_dummies(v, "", "", columns=["label"])},
    ),
    "an id of two columns": (
        f"a.csv --item page,line {LONG}",
        lambda v: {"a.csv": v.assign(page=v["id"].astype(int) // 3, line=v.pop("id").astype(int) % 3)},
    ),
    "lists of one": (f"a.csv {LONG}", lambda v: {"a.csv": v.assign(label="['" + v["label"] + "']")}),
    "equal headers": ("a.csv --votes mood", equal_headers),
}


def save(files, title="", encoding="utf-8", **options):
    for name, frame in files.items():
        Path(name).write_bytes((title + frame.to_csv(index=False, **options)).encode(encoding))


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("shape", SHAPES)
def test_planted_votes_come_back(typed, shape, saving):
    line, files = SHAPES[shape]
    votes = planted([len(shape), len(saving)])
    save(files(votes.copy()), **SAVINGS[saving])
    corpus = typed(line)
    found = corpus.votes.merge(corpus.items, on="item_id")
    people = {f"mood {n}": who for n, who in enumerate(sorted(set(votes["who"])), 1)}
    found = found[["text", "annotator", "label"]].replace(people).to_numpy().tolist()
    assert sorted(found) == sorted(votes[["text", "who", "label"]].to_numpy().tolist())
    assert len(corpus.items) == votes["id"].nunique()


@pytest.mark.parametrize("saving", SAVINGS)
def test_attributes_in_their_own_file(typed, saving):
    people = pd.DataFrame({"age": ["31", "40", "52", "9"], "name": ["BOB", "ann", "cy", "eve"], "team": "é"})
    save({"a.csv": planted(0), "people.csv": people}, **SAVINGS[saving])
    corpus = typed(f"a.csv {LONG} --annotator-file people.csv --attributes age")
    ages = corpus.annotators.set_index("annotator").fillna("?").to_dict()
    assert ages == {"age": {"ann": "40", "bob": "31", "cy": "52", "dee": "?"}}
    assert "people.csv (has 3 of 4)" in corpus.describe()


@pytest.mark.parametrize(
    ("other", "option", "message"),
    [
        ("id,text\n1,a\n1,b\n", "--texts", "the item '1' has two different values"),
        ("id,text\nx,a\n", "--texts", "no column has the votes' ids"),
        ("a,b,text\n0,1,x\n1,0,y\n", "--texts", "each of a, b could hold the ids"),
        ("who,age\nann,1\nann,2\n", "--annotator-file", "the annotator 'ann' has two different values"),
    ],
)
def test_a_file_that_does_not_join_is_refused(typed, other, option, message):
    save({"a.csv": planted(0)})
    Path("b.csv").write_text(other)
    with pytest.raises(InputError, match=message):
        typed(f"a.csv --item id {LONG} {option} b.csv")


def test_what_one_of_two_files_lacks_is_counted(typed):
    Path("a.csv").write_text("id,who,label\n1,x,a\n1,y,b\n2,x,a\n")
    Path("t.csv").write_text("id,text,split\n1.0,soup,dev\n3,cake,test\n")
    corpus = typed(f"a.csv --item id {LONG} --texts t.csv")
    assert corpus.items.to_numpy().tolist() == [["1", "soup", "validation"]]
    assert corpus.dropped == {"texts without a vote": 1, "items without a text": 1}


def test_the_parts_of_an_id_cannot_run_together(typed):
    Path("a.csv").write_text("a,b,text,label\nx|y,z,soup,p\nx,y|z,cake,q\n")
    assert len(typed("a.csv --item a,b --label label").items) == 2


def test_two_marks_in_a_row_are_multi_label(typed):
    Path("a.csv").write_text("text,who,a,b\nsoup,x,1,1\nsoup,y,0,1\n")
    with pytest.raises(InputError, match=r"row 2: .* multi-label"):
        typed("a.csv --annotator who --counts a,b")


def test_columns_of_codes_are_no_texts(typed):
    Path("a.csv").write_text("Q1,Q2\na,b\nb,b\n")
    with pytest.raises(InputError, match="--texts FILE"):
        typed("a.csv --questions 'Q*'")


def test_an_id_that_parts_conflicting_votes_is_offered(typed):
    Path("a.csv").write_text("post_id,text,who,label\n1,yes,x,a\n1,yes,y,a\n2,yes,x,b\n2,yes,y,a\n")
    assert len(typed(f"a.csv {LONG}", "tells the items apart").votes) == 4


def test_a_few_copies_among_single_labels_are_items(typed):
    texts = [f"dish {n % 95}" for n in range(100)]
    save({"a.csv": pd.DataFrame({"text": texts, "label": ["a", "b"] * 50})})
    assert list(typed("a.csv --label label").items["item_id"]) == [str(n) for n in range(1, 101)]


def test_an_annotator_s_files_may_be_split_or_in_folders(typed):
    votes = planted(1).assign(split=lambda v: np.where(v["id"] < "3", "test", "train"))
    for (who, split), own in votes.groupby(["who", "split"]):
        save({f"{who}_{split}.csv": own[["text", "label"]]})
    corpus = typed(". --label label --annotator-from file")
    assert (len(corpus.items), set(corpus.votes["annotator"])) == (votes["id"].nunique(), set(votes["who"]))


def test_advice_keeps_a_label_as_text(typed):
    Path("a.csv").write_text("text,label\na,-x#$(y) `z`\nb,-x\nc,it's\n")
    assert typed("a.csv --label label", "leave such votes out").classes == ("-x", "it's")


@pytest.mark.parametrize(
    ("document", "cases", "texts"),
    [
        ('{"label": "mood", "rows": [A, B]}', (), ["a", "b"]),
        ('{"meta": {"n": 2}, "result": {"rows": [A, B]}}', (), ["a", "b"]),
        ('{"train": [A], "test": [B]}', (), ["a", "b"]),
        ('{"may": [A, B], "june": [B, A]}', ("'june'",), ["b", "a"]),
    ],
)
def test_wrapped_lists(typed, document, cases, texts):
    records = document.replace("A", '{"text": "a", "label": 0}').replace("B", '{"text": "b", "label": 1}')
    Path("a.json").write_text(records)
    assert list(typed("a.json --label label", *cases).items["text"]) == texts


def test_the_annotator_that_is_offered_is_no_attribute(typed):
    votes = planted(2).assign(annotatorAge=lambda v: v["who"].str.len())
    save({"a.csv": votes[["text", "annotatorAge", "label"]].assign(WorkerId=votes["who"])})
    assert set(typed("a.csv --label label", "names the annotator").votes["annotator"]) == set(votes["who"])


def test_results_beside_a_split_are_not_its_validation_part(typed):
    save({"train.csv": planted(3), "test.csv": planted(4), "eval_results.csv": pd.DataFrame({"f1": [0.5]})})
    Path("README.txt").write_text("Votes of May")
    assert set(typed(f". {LONG}").items["split"]) == {"train", "test"}
    save({"eval.csv": planted(5)})
    assert set(typed(f". {LONG}").items["split"]) == {"train", "validation", "test"}


@pytest.mark.parametrize(
    ("column", "item"),
    [("aspect", ""), ("aspect_id", ""), ("aspect", "--item doc,line"), ("aspect", "--text doc,text")],
)
def test_votes_on_two_aspects_of_a_text_are_not_repeats(typed, save, column, item):
    rows = [
        f"d,{n},dish {n},{aspect},{who},{label},10:{n}{aspect}{who}"
        for n in range(3)
        for aspect, label in ((1, "good"), (2, "bad"))
        for who in (1, 2)
    ]
    save("\n".join([f"doc,line,text,{column},who,label,time", *rows]))
    corpus = typed(f"votes.csv {LONG} {item}", "tells the items apart")
    assert (len(corpus.items), len(corpus.votes)) == (6, 12)


def test_a_text_that_one_annotator_edited_is_not_a_new_item(typed, save):
    for who, edit in (("ann", ""), ("bob", " !")):
        rows = [f"{n},dish {n}{edit * (n == 2)},{n % 2}" for n in range(6)]
        save("\n".join(["id,text,label", *rows]), f"{who}.csv")
    with pytest.raises(InputError, match=r"ann.csv, row 4 and bob.csv, row 4: the item '2' has two"):
        typed("ann.csv bob.csv --label label --annotator-from file")


@pytest.mark.parametrize("both", ["good/bad", "good & bad", "good bad", "good; rude"])
def test_labels_that_were_joined_by_hand(typed, save, both):
    save(f"text,label\nsoup,good\nbus,bad\nleaf,{both}\ntoast,+\ntea,-\njam,+/-\n")
    corpus = typed("votes.csv --label label", "leave such votes out")
    assert corpus.classes == ("+", "+/-", "-", "bad", "good")
