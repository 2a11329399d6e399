"""Every layout, in every form in which people save it, gives the same votes."""

import bz2
import csv
import gzip
import lzma
import unicodedata
import zipfile
from collections import Counter

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dissensus import read_corpus

PEOPLE = ["a1", "a2", "a3", "a4"]
ITEMS = [
    ("007", 'Soup, "hot"; fine', ["None", "None", "mild", "None"], 0.5),
    ("7", "Café was “cold”\nand slow", ["mild", "mild", "mild", "mild"], 1234.25),
    ("1234567890123456789", "NA", ["None", "mild", "mild", "None"], 2.0),
    ("1234567890123456788", "null", ["None", "None", "None", "None"], -3.5),
]
OPTIONS = {
    "long": {"annotator": "who", "label": "label"},
    "wide": {"votes": PEOPLE},
    "counts": {"counts": ["None", "mild"]},
    "share": {"share": "share", "total": "total", "classes": ["None", "mild"]},
    "list": {"vote_list": "labels", "annotator": "who"},
}


def table(layout, items=ITEMS):
    rows = []
    for item_id, text, votes, price in items:
        cells = {
            "long": [{"who": who, "label": vote} for who, vote in zip(PEOPLE, votes, strict=False)],
            "wide": [dict.fromkeys(PEOPLE, "") | dict(zip(PEOPLE, votes, strict=False))],
            "counts": [{"None": votes.count("None"), "mild": votes.count("mild")}],
            "share": [{"share": votes.count("mild") / len(votes), "total": len(votes)}],
            "list": [{"labels": ",".join(votes), "who": ",".join(PEOPLE[: len(votes)])}],
        }[layout]
        rows += [{"id": item_id, "text": text, **row, "price": price} for row in cells]
    return pd.DataFrame(rows)


def assert_reads_back(data, layout, items=ITEMS):
    corpus = read_corpus(data, item="id", **OPTIONS[layout])
    assert corpus.items[["item_id", "text", "price"]].to_numpy().tolist() == [
        [i, t, p] for i, t, _, p in items
    ]
    counts = corpus.votes.groupby(["item_id", "label"])["weight"].sum().to_dict()
    assert counts == Counter((item_id, vote) for item_id, _, votes, _ in items for vote in votes)
    assert corpus.has_annotators == (layout in ("long", "wide", "list"))


def plain(frame, **options):
    return frame.to_csv(index=False, lineterminator="\n", **options)


def shouted(frame):
    return frame.rename(columns=lambda name: name if name == "price" else f" {name.upper()} ")


FORMS = {
    "plain.csv": plain,
    "semicolons.csv": lambda frame: plain(frame, sep=";", decimal=","),
    "decimal-commas.csv": lambda frame: plain(frame, decimal=","),
    "tabs.txt": lambda frame: plain(frame, sep="\t"),
    "pipes.TSV": lambda frame: plain(frame, sep="|"),
    "bom.csv": lambda frame: plain(frame, quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
    "utf16.txt": lambda frame: plain(frame, sep="\t").encode("utf-16"),
    "windows.csv": lambda frame: plain(frame).replace("\n", "\r\n").encode("cp1252"),
    "mac.csv": lambda frame: unicodedata.normalize("NFD", plain(frame)).replace("\n", "\r"),
    "titled.csv": lambda frame: "sep=;\nVotes on the text, by id\n\n" + plain(frame, sep=";") + "\n;;;\n  \n",
    "headers.csv": lambda frame: plain(shouted(frame)),
    "joined.csv": lambda frame: plain(frame[:2]) + plain(frame[2:]),
    "index.csv": lambda frame: frame.to_csv(),
    "packed.csv.gz": lambda frame: gzip.compress(plain(frame).encode("utf-16")),
    "packed.csv.bz2": lambda frame: bz2.compress(plain(frame).encode()),
    "packed.csv.zst": lambda frame: pa.compress(plain(frame).encode(), "zstd", asbytes=True),
    "packed.parquet.xz": lambda frame: lzma.compress(frame.to_parquet()),
    "table.parquet": lambda frame: frame.to_parquet(),
    "records.json": lambda frame: frame.to_json(orient="records", indent=1),
    "columns.json": lambda frame: frame.to_json(),
    "wrapped.json": lambda frame: frame.to_json(orient="table", index=False),
    "lines.json": lambda frame: frame.to_json(orient="records", lines=True),
    "lines.jsonl": lambda frame: frame.to_json(orient="records", lines=True, force_ascii=False).encode(
        "utf-16"
    ),
}


@pytest.mark.parametrize("layout", OPTIONS)
@pytest.mark.parametrize("form", FORMS)
def test_saved_form(save, form, layout):
    assert_reads_back(save(FORMS[form](table(layout)), form), layout)


@pytest.mark.parametrize("layout", OPTIONS)
def test_workbook_with_notes_and_an_offset_table(tmp_path, layout):
    with pd.ExcelWriter(tmp_path / "votes.xlsx") as workbook:
        pd.DataFrame({"notes": ["second round"]}).to_excel(workbook, sheet_name="Notes")
        shouted(table(layout)).to_excel(workbook, sheet_name="Votes", index=False, startrow=2, startcol=1)
    assert_reads_back(tmp_path / "votes.xlsx", layout)


def test_zip_takes_the_format_of_its_member(tmp_path):
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr("export/votes.json", table("long").to_json(orient="records"))
    assert_reads_back(tmp_path / "export.zip", "long")


def test_rows_beyond_one_chunk(save, monkeypatch):
    for module in ("grid", "json_files", "parquet"):
        monkeypatch.setattr(f"dissensus.corpus.readers.formats.{module}.CHUNK_ROWS", 4)
    for form in ("plain.csv", "lines.jsonl", "table.parquet"):
        assert_reads_back(save(FORMS[form](table("long")), form), "long")


texts = st.text(st.sampled_from("ab ,;|\t\n\"'\\é汉😀"), min_size=1).map(str.strip).filter(bool)
votes = st.lists(st.sampled_from(["None", "mild"]), min_size=1, max_size=4)


@given(
    st.lists(st.tuples(texts, votes), max_size=3),
    st.sampled_from(list(OPTIONS)),
    st.sampled_from(["plain.csv", "semicolons.csv", "utf16.txt", "lines.jsonl", "table.parquet", None]),
)
def test_any_texts_and_votes_read_back(tmp_path_factory, drawn, layout, form):
    items = [ITEMS[0], *((f"0{n}", text, labels, n / 4) for n, (text, labels) in enumerate(drawn))]
    data = table(layout, items)
    if form:
        content = FORMS[form](data)
        data = tmp_path_factory.mktemp("drawn") / form
        data.write_bytes(content if isinstance(content, bytes) else content.encode())
    assert_reads_back(data, layout, items)


def test_mturk_rows_end_before_approve_and_reject(save):
    path = save(
        '"WorkerId","Input.text","Answer.taste","Approve","Reject"\n"A1","soup","good"\n"A2","soup","bad"\n'
    )
    corpus = read_corpus(path, text="Input.text", annotator="WorkerId", label="Answer.taste")
    assert list(corpus.votes["label"]) == ["good", "bad"]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_needs_no_byte_order_mark(save, encoding):
    corpus = read_corpus(save("text,label\ncrème,a\n汤,b\n".encode(encoding)), label="label")
    assert list(corpus.items["text"]) == ["crème", "汤"]
