import gzip
import json

import pandas as pd
import pytest

from dissensus import InputError, read_corpus
from dissensus.corpus.columns import as_categories
from dissensus.corpus.readers.unlabelled import read_rows
from dissensus.corpus.spec import CorpusSpec

IDS = ["007", "12345678901234567890", "007", "", "1e3"]
TEXTS = ["café, cold", "", "NA", 'two\nlines "quoted"', "text"]
FRAME = pd.DataFrame({"ID": IDS, "Text": TEXTS})
FORMS = {
    "plain.csv": lambda path: FRAME.to_csv(path, index=False),
    "windows.txt": lambda path: FRAME.to_csv(path, sep=";", encoding="cp1252", lineterminator="\r\n"),
    "wide.tsv": lambda path: FRAME.to_csv(path, sep="\t", index=False, encoding="utf-16"),
    "titled.csv.gz": lambda path: path.write_bytes(gzip.compress(f"Posts\n\n{FRAME.to_csv()},,\n".encode())),
    "list.json": lambda path: FRAME.to_json(path, orient="records"),
    "columns.json": FRAME.to_json,
    "lines.jsonl.xz": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "table.parquet": FRAME.to_parquet,
    "sheet.xlsx": lambda path: FRAME.to_excel(path, index=False),
}


@pytest.fixture
def read(tmp_path, small_chunks):
    def read(content, name="posts.csv", metadata=None, keep=(), **options):
        if content is not None:
            (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
        chunks = read_rows(CorpusSpec(path=tmp_path / name, **options), metadata or {}, keep)
        return [pd.concat(part, ignore_index=True) for part in zip(*chunks, strict=True)]

    return read


@pytest.mark.parametrize("name", FORMS)
def test_every_format_keeps_ids_and_order(read, tmp_path, name):
    FORMS[name](tmp_path / name)
    inputs, carried = read(None, name)
    assert carried.to_dict("list") == {"ID": IDS, "Text": TEXTS}
    assert list(inputs["text"]) == TEXTS


def test_the_model_gets_tidy_text_and_the_output_the_written_one(read):
    inputs, carried = read([{"id": "a ", "text": " cafe\u0301\xa0menu "}], "posts.json")
    assert list(inputs["text"]) == ["café menu"]
    assert carried.to_dict("list") == {"id": ["a "], "text": [" cafe\u0301\xa0menu "]}


def test_rows_are_numbered_across_chunks_and_a_lone_column_has_no_separator(read):
    _, carried = read('text\nsoup, cold; bad\n""\n"cake, dry"\ntext\n')
    assert carried.to_dict("list") == {
        "row": [1, 2, 3, 4],
        "text": ["soup, cold; bad", "", "cake, dry", "text"],
    }


def test_records_without_a_text_are_rows_even_if_they_fill_a_chunk(read):
    inputs, _ = read('{"text": "a"}\n{"text": null}\n{}\n{}\n{"Text": "b"}\n', "posts.jsonl")
    assert list(inputs["text"]) == ["a", "", "", "", "b"]


def test_a_cell_that_reads_text_is_no_header(read):
    with pytest.raises(InputError, match=r"--text COL\. The columns are: id, kind, body"):
        read("id,kind,body\n1,text,cold soup\n")


def test_named_and_kept_columns(read):
    content = "row,Post Body,key,label\n9,soup,k,x\nrow,Post Body,key,label\n"
    assert list(read(content, text="post_body", item="KEY")[1]) == ["key", "Post Body"]
    _, carried = read(content, text="post_body", keep=["*"])
    assert carried.iloc[0].to_dict() == {
        "row": 1,
        "Post Body": "soup",
        "source_row": "9",
        "key": "k",
        "label": "x",
    }
    assert len(carried) == 1


def test_metadata_is_typed_as_in_a_corpus(read, tmp_path):
    content = "text;Likes;label;score;vote\na;1,5;x;0.50;p\nb;NA;;NA;q\nc;40%;y;2;p\n"
    kinds = {"Likes": "number", "source_label": "category", "score": "code"}
    inputs, _ = read(content, metadata=kinds)
    items = read_corpus(tmp_path / "posts.csv", label="vote").items[list(inputs)]
    pd.testing.assert_frame_equal(inputs.apply(as_categories), items.apply(as_categories))


def test_hatexplain_is_read_as_in_a_corpus_and_without_votes(read, tmp_path):
    votes = [
        {"label": label, "annotator_id": label, "target": ["Cooks"]} for label in ("normal", "offensive")
    ]
    posts = {f"{n}_gab": {"post_tokens": ["cold", "soup", ""], "annotators": votes} for n in range(3)}
    kinds = {"platform": "category", "target_namers": "number", "targets": "category"}
    inputs, carried = read(posts, "dataset.json", kinds)
    items = read_corpus(tmp_path / "dataset.json").items
    pd.testing.assert_frame_equal(inputs, items[list(inputs)])
    assert list(carried["post_id"]) == list(items["item_id"])

    new = {"5_twitter": {"post_tokens": ["dry", "cake"]}}
    assert read(new, "new.json", {"platform": "category"})[0].to_numpy().tolist() == [["dry cake", "twitter"]]
    with pytest.raises(InputError, match="unknown column 'target_namers'"):
        read(new, "new.json", kinds)
    with pytest.raises(InputError, match=r"record 2: .* 'post_tokens' is missing"):
        read({**new, "6_gab": {}}, "new.json")


def test_jigsaw_comments_are_counted_over_the_whole_file(read):
    content = "id,comment_text,article_id\n1,a,7\n2,b,8\n3,c,7\n4,d,\n5,e,7\n"
    inputs, _ = read(content, metadata={"comment_count": "number"})
    assert list(inputs["comment_count"].fillna(0)) == [3, 1, 3, 0, 3]
    with pytest.raises(InputError, match="unknown column 'comment_count'"):
        read(content.replace("comment_text", "text"), metadata={"comment_count": "number"})


def test_label_studio_tasks_need_no_annotations(read):
    assert read([{"id": 4, "data": {"review": "soup"}}], "a.json")[1].to_dict("records") == [
        {"id": "4", "review": "soup"}
    ]
    tasks = [{"id": 4, "data": {"id": "own", "text": "soup", "likes": 2}, "annotations": []}]
    inputs, carried = read(tasks, "a.json", {"likes": "number"})
    assert (list(inputs["likes"]), list(carried["task_id"])) == ([2], ["4"])
    assert list(read(tasks, "a.json", text="data.text", item="data.id")[1]["data.id"]) == ["own"]


def test_lewidi_dialogues_are_joined(read):
    items = {"1": {"text": {"user": "hello", "agent": "", "next": "soup"}, "other_info": {"domain": "food"}}}
    inputs, carried = read(items, "a.json", {"other_info.domain": "category"})
    assert (inputs.to_numpy().tolist(), list(carried["id"])) == ([["hello\nsoup", "food"]], ["1"])


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("id,body\n1,a\n", {"text": "bod"}, "--text: unknown column 'bod'. Did you mean 'body'"),
        ("id,text\n1,a\n", {"item": "key"}, "--item: unknown column 'key'"),
        ("id,text\n1,a\n", {"keep": ["author"]}, "--keep: unknown column 'author'"),
        ("text,text\na,b\n", {}, "Give --text one of them|two columns are named 'text'"),
        ("text,like\na,1\n", {"metadata": {"likes": "number"}}, "the model needs metadata: .* 'like'"),
        ("text,n\na,1\nb,2\nc,x\n", {"metadata": {"n": "number"}}, "row 4, column 'n': 'x' is not a number"),
        ("text;n\na;1,234\n", {"metadata": {"n": "number"}}, "row 2, .* --decimal"),
        ("id,text\n1,a\n2,b\n3,c,d\n", {}, "row 4: the header has 2 cells"),
        ("\n\n", {}, "it is empty"),
    ],
)
def test_refusals_name_the_file_and_the_cause(read, content, options, message):
    with pytest.raises(InputError, match=f"posts.csv.*({message})"):
        read(content, **options)


def test_all_chunks_take_one_decimal_mark(read):
    def sizes(*cells, **options):
        content = "text;size\n" + "".join(f"post {n};{cell}\n" for n, cell in enumerate(cells))
        return read(content, metadata={"size": "number"}, **options)[0]["size"].tolist()

    assert sizes("1,5", 2, 3, 4, 5, "1.234") == [1.5, 2, 3, 4, 5, 1234]
    assert sizes("1.5", 2, 3, 4, 5, "1.234") == [1.5, 2, 3, 4, 5, 1.234]
    with pytest.raises(InputError, match="--decimal"):
        sizes("1.234", 2, 3, 4, 5, "1,5")
    assert sizes("1.234", 2, 3, 4, 5, "1,5", decimal=",") == [1234, 2, 3, 4, 5, 1.5]
