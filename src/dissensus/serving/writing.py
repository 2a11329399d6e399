"""The file of answers. It appears whole or not at all."""

import json
import re
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import csv

from dissensus.corpus.readers.sources import locate_all
from dissensus.corpus.spec import CorpusSpec
from dissensus.errors import InputError, listing
from dissensus.outputs import check_output, head, is_of_kind, replacing
from dissensus.render.table import inert
from dissensus.stats.predictions import are_answers

EXPLANATION = pa.list_(pa.struct([("word", pa.string()), ("weight", pa.float64())]))
# JSON allows these inside a text, but many programs take them for the end of a line.
_LINE_BREAKS = re.compile("[\x85\u2028\u2029]")
_QUOTED_HEADER = re.compile(r'"(.*?)"\n', re.DOTALL)
_JSON = json.JSONEncoder(ensure_ascii=False, allow_nan=False)


def check_answers_file(out: Path, spec: CorpusSpec) -> None:
    if out.suffix.lower() not in _WRITERS:
        raise InputError(
            f"{out}: answers are not written in this format. End --out in one of {listing(_WRITERS)}."
        )
    files = [source.path for source in locate_all(spec)]
    inputs = [*spec.files, *files, *spec.side_files.values()]
    check_output(out, "a file of answers as predict left it", _holds_answers, inputs)
    for file in files if len(files) > len(spec.files) else ():
        if file.suffix.lower() in _WRITERS and is_of_kind(file, _holds_answers):
            raise InputError(
                f"{file}: these earlier answers would be read as texts. Name the files to score."
            )


def _holds_answers(path: Path) -> bool:
    """Answers to which a person has added a column, or that a spreadsheet has saved, are that person's."""
    if path.suffix.lower() == ".parquet":
        names = pq.read_schema(path).names
    elif path.suffix.lower() == ".csv":
        header = _QUOTED_HEADER.match(head(path))
        names = header[1].split('","') if header else []
    else:
        with path.open(encoding="utf-8") as file:
            keys = {tuple(record) if isinstance(record, dict) else () for record in map(json.loads, file)}
        names = list(keys.pop()) if len(keys) == 1 else []
    return are_answers(names, ["explanation"])


def write_answers(out: Path, chunks: Iterable[pa.Table]) -> None:
    """There must be a chunk, if only an empty one, to name the columns."""
    with replacing(out) as file:
        remaining = iter(chunks)
        first = next(remaining)
        _WRITERS[out.suffix.lower()](file, first.schema, chain([first], remaining))


def _write_csv(file: IO[bytes], schema: pa.Schema, chunks: Iterable[pa.Table]) -> None:
    names = list(map(inert, schema.names))
    for number, chunk in enumerate(chunks):
        cells = pa.table([_csv_cells(column) for column in chunk.columns], names)
        csv.write_csv(cells, file, csv.WriteOptions(include_header=number == 0))


def _csv_cells(column: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    if column.type == EXPLANATION:
        listed = (
            [f"{part['word']} ({part['weight']:.3g})" for part in parts] for parts in column.to_pylist()
        )
        column = pa.array(map(", ".join, listed), pa.string())
    if column.type not in (pa.string(), pa.large_string()):
        return column
    return pa.array([cell and inert(cell) for cell in column.to_pylist()], pa.string())


def _write_json_lines(file: IO[bytes], schema: pa.Schema, chunks: Iterable[pa.Table]) -> None:
    for chunk in chunks:
        lines = "".join(f"{_JSON.encode(row)}\n" for row in chunk.to_pylist())
        file.write(_LINE_BREAKS.sub(lambda found: f"\\u{ord(found[0]):04x}", lines).encode())


def _write_parquet(file: IO[bytes], schema: pa.Schema, chunks: Iterable[pa.Table]) -> None:
    with pq.ParquetWriter(file, schema) as writer:
        for chunk in chunks:
            writer.write_table(chunk)


_WRITERS = {
    ".csv": _write_csv,
    ".jsonl": _write_json_lines,
    ".ndjson": _write_json_lines,
    ".parquet": _write_parquet,
}
