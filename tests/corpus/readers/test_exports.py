"""The sample exports in tests/cases: each gives its known figures, at once or by following the advice."""

import json
import re
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dissensus
from dissensus import InputError
from dissensus.corpus.readers import file_digests, read_corpus
from dissensus.corpus.readers.unlabelled import read_rows
from dissensus.corpus.tally import tally
from dissensus.studies.loading import load_study
from dissensus.studies.scaffold import write_study

pytestmark = pytest.mark.usefixtures("cases")
TEXTS = [
    "The soup was warm and tasty",
    "The bus came late again",
    "My plant has a new leaf",
    "The kettle broke this morning",
]
LONG = "--annotator worker --label label"
APART = "--item comment --annotator workerId --label answer"
OWN_INSTALLS = "label_studio_own_installs --annotator annotator --label sentiment"
FOUR_ITEMS = {
    "mturk_rejected.csv": {"rejected assignments": 4},
    "mturk_rejected.csv --annotator WorkerId --label Answer.sentiment.label": {"rejected assignments": 4},
    "toloka_control_tasks.tsv": {"answers to control tasks": 3, "answers in rejected assignments": 1},
    "toloka_control_tasks.tsv --text INPUT:text --annotator ASSIGNMENT:worker_id --label OUTPUT:result": {
        "answers to control tasks": 3
    },
    "prodigy_choice.jsonl": {"ignored answers": 1},
    "prodigy_rejected.jsonl": {"rejected answers": 1},
    "prodigy_rejected.jsonl --annotator _annotator_id --label accept": {"rejected answers": 1},
    "argilla_discarded.jsonl": {"discarded responses": 1},
    "argilla_discarded.jsonl --vote-list label.value --annotator label.user_id": {"discarded responses": 1},
    "doccano": {"blank votes": 1},
    "file_per_annotator --label rating --annotator-from file": {"blank votes": 1},
    "label_studio_own_installs": {},
    "label_studio_own_installs_json": {},
    "label_studio_taxonomy.json": {},
    "sheet_per_annotator.xlsx --label label --annotator-from sheet": {},
    "same_header_per_annotator.csv --votes relevance": {},
    "survey_row_per_annotator.csv --questions 'mood*'": {},
    "qualtrics.csv": {"survey previews": 1},
    "qualtrics.csv --questions 'Q*' --annotator ResponseId": {"survey previews": 1},
    f"texts_apart/votes.csv --texts texts_apart/comments.csv {APART}": {},
    "onehot_per_vote.csv --text user --annotator annotator_id --counts 'mood.*'": {},
}


def figures(corpus):
    votes = tally(corpus.votes, corpus.items["item_id"], corpus.classes)
    return len(corpus.items), votes.totals.sum(), votes.unanimous.sum(), votes.tied.sum()


@pytest.mark.parametrize("line", FOUR_ITEMS)
def test_an_export_is_read_as_it_comes_and_again_from_its_study_file(spec_of, tmp_path, typed, line):
    corpus = typed(line)
    assert figures(corpus) == (4, 11, 2, 1)
    assert (list(corpus.items["text"]), corpus.votes["annotator"].nunique()) == (TEXTS, 3)
    assert corpus.dropped.items() >= FOUR_ITEMS[line].items()

    study = load_study(write_study(spec_of(line), tmp_path / "studies" / "s.yaml").path)
    again = read_corpus(study.corpus)
    pd.testing.assert_frame_equal(again.items, corpus.items)
    pd.testing.assert_frame_equal(again.votes, corpus.votes)


@pytest.mark.parametrize(
    ("line", "case", "expected"),
    [
        ("file_per_annotator --label rating", "each file is one", (4, 11, 2, 1)),
        ("file_per_annotator --label rating", "votes on one item", (4, 11, 2, 1)),
        ("file_per_annotator --label rating", "an item of its own", (11, 11, 0, 0)),
        (OWN_INSTALLS, "each file is one", (4, 11, 2, 1)),
        (OWN_INSTALLS, "last vote counts, which leaves out 7 of 11 votes", (4, 4, 0, 0)),
        (f"{OWN_INSTALLS} --item id", "each file is one", (4, 11, 2, 1)),
        ("sheet_per_annotator.xlsx --label label", "each sheet is one", (4, 11, 2, 1)),
        ("sheet_per_annotator.xlsx --label label", "'r3' alone", (3, 3, 0, 0)),
        (f"texts_apart {APART}", "holds the texts", (4, 11, 2, 1)),
        (f"texts_apart/comments.csv texts_apart/votes.csv {APART}", "holds the texts", (4, 11, 2, 1)),
        ("onehot_per_vote.csv --text user --label mood.happy", "names the annotator", (4, 11, 2, 1)),
        ("onehot_per_vote.csv --text user --counts 'mood.*'", "names the annotator", (4, 11, 2, 1)),
    ],
)
def test_following_the_advice_gives_the_figures(typed, line, case, expected):
    assert figures(typed(line, case)) == expected


def test_a_wrapped_list_is_named_from_its_records(typed):
    votes = "annotations.mood.individual_human_scores"
    corpus = typed(f"wrapped.json --text instance.response --vote-list {votes}")
    assert (figures(corpus), list(corpus.items["text"])) == ((4, 11, 2, 1), TEXTS)
    assert not corpus.has_annotators
    with pytest.raises(InputError, match=r"Did you mean 'instance\.response'"):
        typed(f"wrapped.json --text instances.instance.response --vote-list instances.{votes}")


@pytest.mark.parametrize(
    "line",
    [
        "label_studio_two_choices.csv",
        "label_studio_two_choices.csv --annotator annotator --label sentiment",
        "doccano_joined_labels.csv",
        "doccano_joined_labels.csv --annotator user --label label",
        "lewidi_two_labels.json",
    ],
)
def test_several_labels_in_a_cell_are_no_class(typed, line):
    with pytest.raises(InputError, match="multi-label task"):
        typed(line)


def test_joined_labels_can_be_left_out_or_kept(typed):
    assert typed("doccano_joined_labels.csv", "leave such votes out").classes == ("praise", "travel")
    assert len(typed("doccano_joined_labels.csv", "a class of its own").classes) == 4


def test_nan_among_numbers_is_no_vote(typed):
    corpus = typed("nan_as_text.csv --votes a,b")
    assert (figures(corpus), dissensus.audit(corpus).to_dict()["disagreed"]) == ((30, 31, 1, 0), 0)


def test_na_may_be_a_class(typed):
    cells = pd.read_csv("r_na.csv").drop(columns="text")
    corpus = typed("r_na.csv --votes 'a*'", "no vote")
    assert (corpus.classes, len(corpus.votes)) == (("ok", "toxic"), cells.notna().sum().sum())
    assert len(typed("r_na.csv --votes 'a*'", "is a class").votes) == cells.size


def test_codes_that_are_one_number_can_be_parted(typed):
    parted, merged = (typed(f"codes.csv {LONG}", case).votes["label"] for case in ("two classes", "are one"))
    assert parted.value_counts().to_dict() == {"1.1": 60, "1.10": 60, "1.2": 60}
    assert merged.value_counts().to_dict() == {"1.1": 120, "1.2": 60}


def test_a_row_of_totals_leaves_no_classes(typed, tmp_path):
    assert typed("wide-total.csv --votes 'rater_*'").classes == ("1", "2", "3")
    with pytest.raises(InputError, match="row 14: the row holds the totals"):
        typed("wide-total.csv --votes 'rater_*' --text id")


@pytest.mark.parametrize(
    "files", ["", "/batch2.csv folder_with_extra_file/train.csv folder_with_extra_file/test.csv"]
)
def test_a_file_in_no_part_is_asked_about(typed, files):
    def sizes(case):
        items = typed(f"folder_with_extra_file{files} {LONG}", case).items
        return items["split"].value_counts().to_dict() if "split" in items else len(items)

    assert sizes("in train") == {"train": 300, "test": 40}
    assert sizes("in validation") == {"train": 100, "validation": 200, "test": 40}
    assert (sizes("leave it out"), sizes("without a split")) == ({"train": 100, "test": 40}, 340)


def test_a_file_of_another_kind_beside_the_parts_is_named_and_not_read(typed, tmp_path):
    (tmp_path / "folder_with_extra_file/batch2.csv").write_text("worker,age\nw0,31\n")
    assert "Not read: batch2.csv" in typed(f"folder_with_extra_file {LONG}").describe()


def test_lewidi_gives_each_annotator_their_own_group(typed):
    corpus = typed("lewidi_group_list.json")
    assert figures(corpus) == (4, 12, 2, 0)
    assert corpus.annotators.to_numpy().tolist() == [
        ["Ann1", "group1"],
        ["Ann2", "group1"],
        ["Ann3", "group2"],
    ]


def test_lewidi_text_may_be_json_in_a_string(typed):
    corpus = typed("lewidi_text_as_json.json")
    assert (figures(corpus), corpus.reading.columns["text"]) == ((4, 8, 3, 1), ["agent", "user"])
    assert corpus.items["text"][0] == f"How was the day?\n{TEXTS[0]}"
    assert list(typed("lewidi_text_as_json.json --text user").items["text"]) == TEXTS


def test_eval_is_validation_unless_there_is_dev_too(typed, spec_of, tmp_path):
    scaffold = write_study(spec_of(f"holdout.csv.gz {LONG}"), tmp_path / "s.yaml")
    assert scaffold.corpus.items["split"].value_counts().to_dict() == {
        "train": 200,
        "validation": 50,
        "test": 50,
    }
    assert load_study(scaffold.path).split.source == "published"
    pd.read_csv("holdout.csv.gz").replace("test", "dev").to_csv("both.csv")
    assert "split" not in typed(f"both.csv {LONG}", "a new split").items


@pytest.mark.parametrize("more", ["", " --split split"])
def test_blank_splits_are_asked_about(typed, more):
    line = f"blanksplit.csv.gz {LONG}{more}"
    with pytest.raises(InputError, match=r"rows 362, 363, .* is blank, which leaves 180 of 300 items"):
        typed(line)
    assert typed(line, "training items").items["split"].value_counts().to_dict() == {"train": 260, "test": 40}
    assert typed(line, "leave them out").items["split"].isna().sum() == 180
    assert "split" not in typed(line, "a new split").items


def test_the_audit_says_first_what_it_read_and_scores_the_control_tasks(typed, tmp_path):
    audit = dissensus.audit(typed("toloka_control_tasks.tsv"))
    assert audit.summary().splitlines()[:6] == [
        "toloka_control_tasks: 4 items, 11 votes, 3 annotators, 2 classes",
        "  Format: Toloka, from toloka_control_tasks.tsv",
        "  Columns: text: INPUT:text; annotator: ASSIGNMENT:worker_id; votes: OUTPUT:result",
        "  Classes: cross, happy",
        "  Left out: 3 answers to control tasks",
        "  Left out: 1 answers in rejected assignments",
    ]
    scores = {row["annotator"]: row["score"]["value"] for row in audit.to_dict()["controls"]["each"]}
    assert scores == {"r1": 0, "r2": 1, "r3": 1}
    page = audit.write(tmp_path / "audit").read_text()
    assert "0 of 1" in page and "Lean towards “happy”" in page and "Strictness" not in page


def test_a_survey_s_texts_stay_out_of_the_json(typed):
    assert "soup" not in str(
        dissensus.audit(typed("survey_row_per_annotator.csv --questions 'mood*'")).to_dict()
    )


def test_doccano_s_archive_is_read_unpacked_or_not(typed, spec_of):
    shutil.make_archive("export", "zip", "doccano")
    pd.testing.assert_frame_equal(typed("export.zip").votes, typed("doccano").votes)
    assert len(file_digests(spec_of("export.zip"))) >= 3


@pytest.mark.parametrize(
    "line",
    [
        *(line for line in FOUR_ITEMS if " " not in line),
        "file_per_annotator --annotator-from file",
        "sheet_per_annotator.xlsx --annotator-from sheet",
        "survey_row_per_annotator.csv --questions 'mood*'",
        "texts_apart/votes.csv --texts texts_apart/comments.csv --item comment",
        "wrapped.json --text instance.response",
        "lewidi_text_as_json.json --text user",
    ],
)
def test_predict_gets_each_text_once(spec_of, typed, line):
    assert [text for rows in read_rows(spec_of(line), {}) for text in rows.inputs["text"]] == TEXTS


def test_predict_keeps_the_rows_of_an_export_where_columns_are_named(spec_of, typed):
    (rows,) = read_rows(spec_of("mturk_rejected.csv"), {}, keep=["WorkerId"])
    assert (len(rows.inputs), list(rows.carried)) == (15, ["row", "Input.text", "WorkerId"])
    (rows,) = read_rows(spec_of("wrapped.json --text instance.user_prompt,instance.response"), {})
    assert rows.inputs["text"][0] == f"How was the day?\n{TEXTS[0]}"


def damage(path, random):
    """Lose a column or most rows, or put something odd into cells."""
    is_lines = path.suffix == ".jsonl"
    separator = "\t" if path.suffix == ".tsv" else ","
    if is_lines:
        table = pd.DataFrame(map(json.loads, path.read_text().splitlines()), dtype=object)
    else:
        table = pd.read_csv(path, sep=separator, dtype=object, header=None)
    for _ in range(random.integers(1, 4)):
        row, column = (random.integers(size) for size in table.shape)
        odd = random.choice(["", "[", "[]", '{"choices": 1}', "NA", "inf", "1", "a, b", "Rejected", "id"])
        change = random.integers(4)
        if change == 0 and table.shape[1] > 1:
            table = table.drop(columns=table.columns[column])
        elif change == 1:
            table = table[: row + 1].copy()
        else:
            table.iloc[row if change == 2 else slice(1, None), column] = str(odd)
    if is_lines:
        table.to_json(path, orient="records", lines=True)
    else:
        table.to_csv(path, sep=separator, index=False, header=False)


@pytest.mark.parametrize("line", [line for line in FOUR_ITEMS if not re.search(r"json\b|xlsx", line)])
def test_a_damaged_export_is_read_or_refused(spec_of, typed, line):
    first = Path(line.split()[0])
    path = max(first.iterdir()) if first.is_dir() else first
    whole, random = path.read_bytes(), np.random.default_rng(len(line))
    for _ in range(3):
        path.write_bytes(whole)
        damage(path, random)
        with suppress(InputError):
            corpus = typed(line)
            assert set(corpus.votes["item_id"]) == set(corpus.items["item_id"])
        with suppress(InputError):
            list(read_rows(spec_of(line), {}))
