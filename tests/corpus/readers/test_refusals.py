"""Bad or ambiguous input gets one message with the file, the place, the cause and the remedy."""

import gzip
import json
from contextlib import suppress

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dissensus import InputError, read_corpus

LABEL = {"label": "label"}
LONG = {"item": "id", "annotator": "who", "label": "label"}
COUNTS = {"counts": ["a", "b"]}
SHARE = {"share": "s", "total": "n"}
GOOD = "text,label\nsoup,a\ncake,b\n"

CASES = [
    ("", LABEL, "the file is empty"),
    ("\n \n", LABEL, "it is empty"),
    ("\n \n", {}, "it is empty"),
    ("text,label\n", LABEL, "a header but no rows"),
    (GOOD, {}, "The columns are: text, label."),
    (GOOD, {"label": "lable"}, "--label: unknown column 'lable'. Did you mean 'label'?"),
    ("Title\n\nbody;vote\nsoup, hot;a\ncake;b\n", LABEL, "Choose from: body, vote."),
    (",body,vote\n0,soup,a\n1,cake,b\n", LABEL, "Choose from: body, vote."),
    (GOOD, {"label": "text"}, "'text' is named for two of"),
    ("text,label,label\nsoup,a,b\n", LABEL, "two columns are named 'label'"),
    ("text,label\nsoup,a\ncake,A\n", LABEL, "needs two classes"),
    ("text,label\nsoup,\n", LABEL, "there are no votes"),
    ("text,label\n,a\n,b\n", LABEL, "no vote has a text"),
    (GOOD + "tea, hot,a\n", LABEL, "row 4: the header has 2 cells and this row has 3"),
    (GOOD + "tea\nhot,a\n", LABEL, "row 4: the header has 2 cells and this row has 1"),
    (GOOD + '"tea,a\njam,b\n', LABEL, "row 4: a quoted cell is not closed"),
    (GOOD + "tea,#N/A\n", LABEL, "row 4: the vote '#N/A' is a spreadsheet error"),
    (GOOD + 'tea,"[1, 2]"\n', LABEL, "--vote-list"),
    (GOOD, {**LABEL, "classes": ["a", "bb"]}, "row 3: unknown label 'b'"),
    (GOOD, {**LABEL, "classes": ["a", "b", "A"]}, "are the same"),
    (GOOD, {**LABEL, "ordinal": True}, "--ordinal needs the order of a, b"),
    (GOOD, {**LABEL, "split": "text"}, "row 2, column 'text': 'soup' is no split"),
    (GOOD, {**LABEL, "encoding": "klingon"}, "no known encoding"),
    ("text,label\nОчень хороший суп,a\nПлохо,b".encode("cp1251"), LABEL, "--encoding"),  # noqa: RUF001
    ("text,label\n" + "".join(f"t,word{n}\n" for n in range(30)), LABEL, "looks like texts or ids"),
    ("text,label\n" + "".join(f"t,word{n}\n" for n in range(201)) * 3, LABEL, "limit of 200 classes"),
    (GOOD + "x" * 1_000_001 + ",a\n", LABEL, "past the limit of 1,000,000 characters"),
    ("text,label" + ",c" * 2_000 + "\n", LABEL, "past the limit of 2,000"),
    (
        'id,text,who,label\n1,"a\nb",x,a\n\n1,"a\nb",x,b\n',
        LONG,
        "rows 2, 4: the item '1' has conflicting votes by 'x'",
    ),
    ("id,text,who,label\n1,soup,x,a\n1,cake,y,b\n", LONG, "rows 2, 3: the item '1' has two different values"),
    ("id,text,who,label\n1,soup,x,a\n,soup,y,b\n", LONG, "row 3: there is a vote but no id"),
    ("id,text,who,label\n1,soup,2.42856E+18,a\n", LONG, "lost digits"),
    ("id,text,who,label\n1,soup,x,a\n1,soup,y,b\n", {**LONG, "metadata": ["who"]}, "one value per item"),
    (
        "id,text,a,b\n1,soup,3,0\n1,soup,0,3\n",
        {**COUNTS, "item": "id"},
        "rows 2, 3: the item '1' has conflicting",
    ),
    ("text,a,b\nsoup,two,1\n", COUNTS, "row 2, column 'a': 'two' is not a number"),
    ("text,a,b\nsoup,0.5,-1\n", COUNTS, "'0.5' is no number of votes"),
    ("text;a;b\nsoup;1,000;1\n", COUNTS, "--decimal"),
    ("text,a,b\n" + "soup,2,1\n" * 4 + "Total,8,4\n", COUNTS, "row 6: the row holds the totals"),
    (
        "text,n_a,n_b,n_all\n" + "soup,2,1,3\ncake,0,4,4\n" * 3,
        {"counts": ["n_*"]},
        "the column 'n_all' is the sum of the others",
    ),
    ("text,v_ann,v_bob,v_gold\nsoup,a,b,a\n", {"votes": ["v_*"]}, "v_ann, v_bob, v_gold have none there"),
    ('text,x,y\nsoup,"[1, 2]",b\n', {"votes": ["x", "y"]}, "row 2, column 'x': '[1, 2]' holds several"),
    (
        "text,who,label\n" + "".join(f"dish {n},{who},id{n}\n" for n in range(30) for who in "xyz"),
        {"annotator": "who", "label": "label"},
        "90 votes have 30 different labels",
    ),
    ("text,label\ncrème brûlée,a\n".encode() + b"caf\xc3,b\n", LABEL, "line 3: the file is UTF-8, but"),
    (
        'text\tlabel\n"soup\ta\ncake\tb\ntea"\tb\njam\ta\n',
        LABEL,
        "row 2: a quotation mark joins 3 whole rows",
    ),
    ("text,s,n\nsoup,40,5\n", SHARE, "'40' is no share from 0 to 1"),
    ("text,s,n\nsoup,0.5,3\n", SHARE, "no whole number of the votes"),
    ("text,s,n\nsoup,0.5,\n", SHARE, "has no number of votes"),
    ("text,v,who\nsoup,a|b,x\n", {"vote_list": "v", "annotator": "who"}, "one vote per annotator"),
    (GOOD, {"layout": "jigsaw"}, "unknown column"),
]
OTHER_FORMATS = [
    ("a.json", '[{"text": "soup",\n "label": }]', "line 2, column 11: this is not valid JSON"),
    ("a.jsonl", '{"text": "a"}\n{"text": "b"}\n\n{"text"\n', "line 4"),
    ("a.json", "[]", "it is empty"),
    ("a.json", '["soup"]', "record 1: this is no object"),
    ("a.json", '{"1": {"text": "a"}, "1": {"text": "b"}}', "the key '1' occurs twice"),
    ("a.json", '[{"text": ' + "[" * 12 + "1" + "]" * 12 + "}]", "nested past the limit"),
    ("a.json", "[" * 100_000, "nested past the limit"),
    ("a.csv.gz", gzip.compress(GOOD.encode())[:-12], "cannot be read"),
    ("a.xlsx", GOOD, "cannot be read"),
    ("a.parquet", GOOD, "cannot be read"),
    ("a.docx", GOOD, "known format"),
]


@pytest.mark.parametrize(("content", "options", "expected"), CASES, ids=[case[2] for case in CASES])
def test_table_is_refused(save, refusal, content, options, expected):
    path = save(content)
    message = refusal(path, **options)
    assert message.startswith(str(path)) and expected in message


@pytest.mark.parametrize(("name", "content", "expected"), OTHER_FORMATS, ids=[c[2] for c in OTHER_FORMATS])
def test_file_is_refused(save, refusal, name, content, expected):
    path = save(content, name)
    message = refusal(path, **LABEL)
    assert message.startswith(str(path)) and expected in message


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"lable": "label"}, "Did you mean 'label'?"),
        ({"layout": "hatexplian"}, "Did you mean 'hatexplain'?"),
        ({"layout": "wide"}, "needs --votes"),
        ({"label": "label", "counts": ["a"]}, "--counts does not go with --label"),
        ({"label": "label", "sample": {"a": 1}}, "--sample does not go with --label"),
    ],
)
def test_options_are_refused(save, refusal, options, expected):
    assert expected in refusal(save(GOOD), **options)


def test_paths_are_refused(save, refusal, tmp_path):
    first, _ = save(GOOD, "one.csv"), save(GOOD, "two.csv")
    assert "no such file" in refusal(tmp_path / "absent.csv", **LABEL)
    assert "4 of 4 items repeat a text" in refusal(tmp_path, **LABEL)
    assert "named twice" in refusal([first, first], **LABEL)
    assert "unknown split 'holdout'" in refusal({"holdout": first}, **LABEL)


@pytest.mark.parametrize(
    ("header", "options", "flag"),
    [
        ("text,rater,label,a,b", {"annotator": "who", "label": "label"}, "--annotator"),
        ("text,who,label,a,c", COUNTS, "--counts"),
        ("text,who,label,c,d", {"votes": ["a", "b"]}, "--votes"),
        ("c,d,e,f,g", LABEL, "--label"),
    ],
)
def test_each_file_needs_the_columns(save, refusal, header, options, flag):
    rows = "\nsoup,x,good,1,2\ncake,y,bad,2,0\n"
    files = [save("text,who,label,a,b" + rows, "train.csv"), save(header + rows, "test.csv")]
    assert refusal(files, **options).startswith(f"{files[1]}: {flag}: unknown column")


def test_two_fitting_sheets_need_a_choice(tmp_path, refusal):
    path = tmp_path / "rounds.xlsx"
    with pd.ExcelWriter(path) as workbook:
        for name in ("One", "Two"):
            pd.DataFrame({"text": name, "label": [0, 1]}).to_excel(workbook, sheet_name=name)
    assert "One, Two all have the columns" in refusal(path, **LABEL)
    assert set(read_corpus(path, sheet="two", **LABEL).items["text"]) == {"Two"}


def test_ids_that_became_floats(refusal):
    frame = pd.DataFrame({"id": 1, "text": "soup", "who": [2428559182657536645, None], "label": ["a", "b"]})
    assert "DataFrame, position 0, column 'who'" in refusal(frame, **LONG)


def test_size_is_limited_after_unpacking(save, refusal, monkeypatch):
    monkeypatch.setattr("dissensus.corpus.readers.table.MAX_TABLE_BYTES", 2**20)
    path = save(gzip.compress((GOOD + ("x" * 1000 + ",a\n") * 2000).encode()), "a.csv.gz")
    assert "past the limit of 1 MB" in refusal(path, **LABEL)


json_values = st.recursive(
    st.sampled_from([None, True, 1, 0.5, "", "a", "a,b"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["text", "label", "data", "annotations", "annotators", "result", "post_tokens"]),
            inner,
        )
    ),
    max_leaves=12,
)
damaged = st.tuples(st.integers(0, len(GOOD)), st.binary(max_size=6)).map(
    lambda edit: ("a.csv", GOOD.encode()[: edit[0]] + edit[1] + GOOD.encode()[edit[0] + 1 :])
)


@given(
    damaged | json_values.map(lambda value: ("a.json", json.dumps(value).encode())),
    st.sampled_from([{}, LABEL, {"vote_list": "label"}, {"layout": "lewidi"}, {"layout": "label-studio"}]),
)
def test_any_content_is_read_or_refused(tmp_path_factory, file, options):
    path = tmp_path_factory.mktemp("drawn") / file[0]
    path.write_bytes(file[1])
    with suppress(InputError):
        corpus = read_corpus(path, **options)
        assert set(corpus.votes["item_id"]) == set(corpus.items["item_id"])


@pytest.mark.parametrize("name", ["a.csv.gz", "a.csv.bz2", "a.jsonl.xz", "a.csv.zst", "a.zip", "a.parquet"])
def test_a_packed_file_past_the_limit_is_refused_before_any_row_is_kept(tmp_path, refusal, monkeypatch, name):
    for module in ("formats", "formats.parquet"):
        monkeypatch.setattr(f"dissensus.corpus.readers.{module}.MAX_TABLE_BYTES", 2**20)
    monkeypatch.setattr("dissensus.corpus.readers.formats._READERS", {})  # so that reading a row fails
    frame, path = pd.DataFrame({"text": ["soup " * 100] * 3_000, "label": "a"}), tmp_path / name
    if name == "a.parquet":
        frame.to_parquet(path)
    elif name == "a.csv.zst":
        path.write_bytes(pa.compress(frame.to_csv().encode(), "zstd", asbytes=True))
    else:
        frame.to_csv(
            path, compression={"method": "zip", "archive_name": "a.csv"} if "zip" in name else "infer"
        )
    assert "past the limit of 1 MB" in refusal(path, **LABEL)
