"""The file of answers. It appears whole or not at all."""

import json
import os
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import csv

from dissensus.errors import InputError, listing
from dissensus.render.table import inert

EXPLANATION = pa.list_(pa.struct([("word", pa.string()), ("weight", pa.float64())]))
# JSON allows these inside a text, but many programs take them for the end of a line.
_LINE_BREAKS = re.compile("[\x85\u2028\u2029]")
_JSON = json.JSONEncoder(ensure_ascii=False, allow_nan=False)


def check_output(out: Path, source: Path) -> None:
    if out.suffix.lower() not in _WRITERS:
        raise InputError(
            f"{out}: answers are not written in this format. End --out in one of {listing(_WRITERS)}."
        )
    if out.exists() and out.samefile(source):
        raise InputError(f"{out}: this is the input, which is never overwritten. Give --out another name.")
    if out.exists() and not out.is_file():
        raise InputError(f"{out}: this exists and is no ordinary file. Give --out another name.")


def write_answers(out: Path, chunks: Iterable[pa.Table]) -> None:
    """There must be a chunk, if only an empty one, to name the columns."""
    with _replacing(out) as file:
        remaining = iter(chunks)
        first = next(remaining)
        _WRITERS[out.suffix.lower()](file, first.schema, chain([first], remaining))


@contextmanager
def _replacing(out: Path) -> Iterator[IO[bytes]]:
    target = out.resolve()  # so that a link keeps pointing at the answers
    part = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.part")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        file = part.open("xb")
    except OSError as error:
        raise InputError(
            f"{out}: the file cannot be written ({error.strerror}). Give another --out."
        ) from None
    try:
        with file:
            if target.exists():
                shutil.copymode(target, part)
            yield file
            file.flush()
            os.fsync(file.fileno())
        part.replace(target)
    finally:
        part.unlink(missing_ok=True)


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
